package forge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"

	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/version"
)

// A withdrawn page starts with a notice between these comments.
const (
	noticeStart = "<!-- viaduct: withdrawn -->"
	noticeEnd   = "<!-- viaduct: end of notice -->"
)

func withNotice(body, reason string) string {
	reason = asText(fmt.Sprintf("%.300s", strings.Join(strings.Fields(reason), " ")))
	notice := noticeStart + "\n\n> **This release is withdrawn.** " + reason + "\n\n" + noticeEnd
	return strings.TrimSpace(notice + "\n\n" + withoutNotice(body))
}

func withoutNotice(body string) string {
	before, rest, hasStart := strings.Cut(body, noticeStart)
	_, after, hasEnd := strings.Cut(rest, noticeEnd)
	if !hasStart || !hasEnd {
		return body
	}
	return before + strings.TrimLeft(after, "\r\n")
}

// IsWithdrawn reports whether the page has the notice of a yank.
func (r *Release) IsWithdrawn() bool { return withoutNotice(r.Body) != r.Body }

// Withdraw puts a notice above the page's notes. It also marks the page as a prerelease, which no forge calls its
// latest.
func (c *drafting) Withdraw(ctx context.Context, page *Release, reason string) error {
	body := withNotice(page.Body, reason)
	if page.Prerelease && page.Body == body {
		return nil
	}
	return c.retry(ctx, func() error {
		// This comes first, because afterwards a rerun could not tell that the page had been the latest.
		if err := c.passLatestOn(ctx, page); err != nil {
			return err
		}
		return c.change(ctx, page, changes{Body: body, Prerelease: new(true), MakeLatest: "false"})
	})
}

// passLatestOn makes the highest other final release the latest, if the page is that now.
func (c *drafting) passLatestOn(ctx context.Context, page *Release) error {
	latest, err := get[Release](ctx, c.connection, "/releases/latest")
	if hasStatus(err, http.StatusNotFound) || err == nil && latest.ID != page.ID || c.driver.PicksLatestByDate() {
		return nil
	}
	if err != nil {
		return err
	}
	others, err := list[Release](ctx, c.connection, "/releases", pagesToSearch)
	if err != nil {
		return err
	}
	prefix, _, _ := split(page.Tag)
	var heir *Release
	var highest version.Version
	for _, r := range others {
		theirPrefix, v, isProper := split(r.Tag)
		isEligible := isProper && theirPrefix == prefix && r.ID != page.ID && !r.Draft && !r.Prerelease
		if isEligible && (heir == nil || v.Compare(highest) > 0) {
			heir, highest = &r, v
		}
	}
	if heir == nil {
		return nil
	}
	return c.change(ctx, heir, changes{MakeLatest: "true"})
}

// Restore undoes Withdraw, if the page is withdrawn. The page becomes the latest again unless a higher one is public.
func (c *drafting) Restore(ctx context.Context, page *Release) error {
	if !page.IsWithdrawn() {
		return nil
	}
	body := cmp.Or(withoutNotice(page.Body), " ") // an empty body would mean "no change"
	return c.retry(ctx, func() error {
		higher, err := c.higherRelease(ctx)
		if err != nil {
			return err
		}
		isFinal := !isPrerelease(page.Tag)
		isLatest := isFinal && higher == "" && !page.Draft
		restored := changes{Body: body, Prerelease: new(!isFinal), MakeLatest: strconv.FormatBool(isLatest)}
		return c.change(ctx, page, restored)
	})
}

// DeleteFiles deletes a release's files from its page, which may be nil. Any other file there stays.
func (c *drafting) DeleteFiles(ctx context.Context, page *Release, files []record.File) error {
	if page == nil {
		return nil
	}
	return c.retry(ctx, func() error {
		assets, err := c.assets(ctx, page)
		if err != nil {
			return err
		}
		for _, f := range files {
			for _, a := range assets.For(f) {
				if err := c.remove(ctx, c.driver.AssetPath(page.ID, a.ID)); err != nil {
					return err
				}
			}
		}
		return nil
	})
}

// IsRefusal reports whether the forge has answered no, so that trying again would not help.
func IsRefusal(err error) bool { return errors.As(err, new(*refusal)) }
