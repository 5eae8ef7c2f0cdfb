package forge

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	"github.com/viaduct-build/viaduct/internal/record"
)

// ErrNoToken means that a run must write a page, and has no token.
var ErrNoToken = errors.New("the release page needs a token: set GITHUB_TOKEN or GH_TOKEN, " +
	"for GitLab GITLAB_TOKEN, or for Gitea GITEA_TOKEN")

// CheckWrite asks for a release with no tag, which a forge calls invalid only if the token may make releases.
// The permissions that GitHub lists for a repository do not hold for a workflow's token. No manual promises that
// answer, so this only saves a build: a page's first real write also comes before any tag moves.
func (c *drafting) CheckWrite(ctx context.Context) error {
	if !c.HasToken() {
		return ErrNoToken
	}
	err := c.retry(ctx, func() error {
		repository, err := get[struct{ Archived bool }](ctx, c.connection, "")
		if err != nil {
			return err
		}
		if repository.Archived {
			return fmt.Errorf("%s is archived, and takes no release; unarchive it first", c.page.Repository)
		}
		_, _, err = call[Release](ctx, c.connection, http.MethodPost, "/releases", &changes{})
		return err
	})
	if hasStatus(err, http.StatusUnprocessableEntity, http.StatusBadRequest) {
		return nil
	}
	return c.explainDenial(err)
}

// CheckChange proves that the token may add a file to a public page, by a change that changes nothing.
func (c *drafting) CheckChange(ctx context.Context, page *Release, _ record.File, _ Opener) error {
	return c.explainDenial(c.retry(ctx, func() error { return c.change(ctx, page, changes{}) }))
}

// explainDenial adds the cure to a forge's answer that the token lacks a right.
func (c *connection) explainDenial(err error) error {
	if !hasStatus(err, http.StatusUnauthorized, http.StatusForbidden, http.StatusNotFound) {
		return err
	}
	cure := c.site.HowToAllowWrites()
	return fmt.Errorf("the token cannot write releases of %s: %w\n  %s", c.page.Repository, err, cure)
}

// CheckTag fails unless the forge has the page's tag on a commit. It would make a missing one, on its default branch.
func (c *drafting) CheckTag(ctx context.Context, commit string) error {
	var theirs string
	read := func(path string) (json.RawMessage, error) { return get[json.RawMessage](ctx, c.connection, path) }
	err := c.retry(ctx, func() (err error) {
		theirs, err = c.driver.TaggedCommit(c.page.Tag, read)
		return err
	})
	return c.compareTag(theirs, commit, err)
}

// compareTag takes the commit that the forge has for the page's tag, or the error of asking for it.
func (c *connection) compareTag(theirs, commit string, err error) error {
	where, tag := c.page.Repository, c.page.Tag
	switch {
	case hasStatus(err, http.StatusNotFound):
		return fmt.Errorf("%s has no tag %s, or the token cannot see it; run git push origin %[2]s", where, tag)
	case err != nil:
		return fmt.Errorf("reading the tag %s of %s: %w", tag, where, err)
	case theirs != commit:
		return fmt.Errorf("%s has the tag %s on %.7s, and this build is of %.7s", where, tag, theirs, commit)
	}
	return nil
}
