package forge

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"
)

// GitLab's latest page is the one with the last date. So a withdrawn page and a prerelease are dated back, to just
// before the last final release that stands.

// dateOfNewPage returns the zero time for a page that may have today's date.
func (c *linking) dateOfNewPage(ctx context.Context) (time.Time, error) {
	if !isPrerelease(c.page.Tag) {
		return time.Time{}, nil
	}
	all, err := list[gitLabRelease](ctx, c.connection, "/releases", pagesToSearch)
	latest := c.lastFinal(all)
	if err != nil || latest.IsZero() {
		return time.Time{}, err
	}
	return latest.Add(-time.Second), nil
}

// lastFinal returns the date of the last final release of our module that stands.
func (c *linking) lastFinal(all []gitLabRelease) (latest time.Time) {
	for _, r := range all {
		if c.mayBeLatest(r) && r.ReleasedAt.After(latest) {
			latest = r.ReleasedAt
		}
	}
	return latest
}

func (c *linking) Withdraw(ctx context.Context, page *Release, reason string) error {
	if body := withNotice(page.Body, reason); body != page.Body {
		if err := c.change(ctx, page, gitLabRelease{Description: body}); err != nil {
			return err
		}
	}
	return c.retry(ctx, func() error {
		all, err := list[gitLabRelease](ctx, c.connection, "/releases", pagesToSearch)
		if err != nil {
			return err
		}
		return c.dateBack(ctx, all)
	})
}

// Restore changes the page itself last, since a rerun does nothing for a page without a notice.
func (c *linking) Restore(ctx context.Context, page *Release) error {
	if !page.IsWithdrawn() {
		return nil
	}
	var restored gitLabRelease
	err := c.retry(ctx, func() error {
		ours, err := get[gitLabRelease](ctx, c.connection, c.path())
		if err != nil {
			return err
		}
		all, err := list[gitLabRelease](ctx, c.connection, "/releases", pagesToSearch)
		if err != nil {
			return err
		}
		body := cmp.Or(strings.TrimSpace(withoutNotice(ours.Description)), " ") // an empty one would mean "no change"
		restored = gitLabRelease{Tag: c.page.Tag, Description: body, ReleasedAt: ours.CreatedAt}
		if isPrerelease(c.page.Tag) {
			restored.ReleasedAt = ours.ReleasedAt
		}
		others := slices.DeleteFunc(all, func(r gitLabRelease) bool { return r.Tag == c.page.Tag })
		return c.dateBack(ctx, append(others, restored))
	})
	if err != nil {
		return fmt.Errorf("restoring %s: %w", c.page.Address(), err)
	}
	return c.change(ctx, page, gitLabRelease{Description: restored.Description, ReleasedAt: restored.ReleasedAt})
}

// dateBack moves every such page of our module that is in the way. It may have been put just before the page that is
// withdrawn now. A prerelease that has the date of its making is someone else's, and keeps that.
func (c *linking) dateBack(ctx context.Context, all []gitLabRelease) error {
	latest := c.lastFinal(all)
	if latest.IsZero() {
		return nil
	}
	earlier := gitLabRelease{ReleasedAt: latest.Add(-time.Second)}
	for _, r := range all {
		isDatedBack := r.public().IsWithdrawn() || isPrerelease(r.Tag) && r.ReleasedAt.Before(r.CreatedAt)
		if !c.isOfOurModule(r) || !isDatedBack || r.ReleasedAt.Before(latest) {
			continue
		}
		if _, _, err := call[gitLabRelease](ctx, c.connection, http.MethodPut, pathOf(r.Tag), &earlier); err != nil {
			return err
		}
	}
	return nil
}

func (c *linking) isOfOurModule(r gitLabRelease) bool {
	ours, _, _ := split(c.page.Tag)
	theirs, _, isProper := split(r.Tag)
	return isProper && theirs == ours
}

// mayBeLatest reports whether a page is that of a final release of our module, and is not withdrawn.
func (c *linking) mayBeLatest(r gitLabRelease) bool {
	return c.isOfOurModule(r) && !isPrerelease(r.Tag) && !r.public().IsWithdrawn()
}
