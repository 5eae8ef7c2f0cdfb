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

// GitLab's latest page is the one with the last date. So a withdrawn page is dated back, to just before the last final
// release that stands.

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
		others := slices.DeleteFunc(all, func(r gitLabRelease) bool { return r.Tag == c.page.Tag })
		return c.dateBack(ctx, append(others, restored))
	})
	if err != nil {
		return fmt.Errorf("restoring %s: %w", c.page.Address(), err)
	}
	return c.change(ctx, page, gitLabRelease{Description: restored.Description, ReleasedAt: restored.ReleasedAt})
}

// dateBack moves every withdrawn page of our module that is in the way. An earlier yank may have put its page just
// before the page that is withdrawn now.
func (c *linking) dateBack(ctx context.Context, all []gitLabRelease) error {
	var latest time.Time
	for _, r := range all {
		if c.mayBeLatest(r) && r.ReleasedAt.After(latest) {
			latest = r.ReleasedAt
		}
	}
	if latest.IsZero() {
		return nil
	}
	earlier := gitLabRelease{ReleasedAt: latest.Add(-time.Second)}
	for _, r := range all {
		if !c.isOfOurModule(r) || !r.public().IsWithdrawn() || r.ReleasedAt.Before(latest) {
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
