package forge

import (
	"cmp"
	"context"
	"crypto/rand"
	"net/http"
	"net/url"
	"time"

	"github.com/viaduct-build/viaduct/internal/forge/gitlab"
	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/sys/parallel"
)

// linking serves a page on GitLab, which has no drafts. Each file is a hidden package, and a page only links to those.
// So a draft exists only in this run, and one request makes the page with all its links.
type linking struct {
	*connection
	project gitlab.Project
	staged  []link                      // the links of the draft
	found   parallel.Memo[string, bool] // the addresses that have been read back, each with its hash
}

func onGitLab(repository *url.URL, page record.Page, o Options) (*Client, bool) {
	project, isProject := gitlab.Locate(repository, o.Environ)
	if !project.Takes(o.Token) {
		o.Token = ""
	}
	c := connect(page, o, project)
	return &Client{connection: c, pages: &linking{connection: c, project: project}}, isProject
}

// gitLabRelease is a page in requests and in answers.
type gitLabRelease struct {
	Tag         string    `json:"tag_name,omitempty"`
	Name        string    `json:"name,omitempty"`
	Description string    `json:"description,omitempty"`
	ReleasedAt  time.Time `json:"released_at,omitzero"` // the page with the last one is the latest
	CreatedAt   time.Time `json:"created_at,omitzero"`
	Assets      struct {
		Links []link `json:"links"`
	} `json:"assets,omitzero"`
}

func (r gitLabRelease) public() *Release { return &Release{Tag: r.Tag, Body: r.Description} }

func pathOf(tag string) string { return "/releases/" + record.EscapeSegment(tag) }

func (c *linking) path() string { return pathOf(c.page.Tag) }

// CheckWrite asks for a page of a tag that does not exist. GitLab checks the token's rights before it finds that out.
// The name starts with the real tag, so that a rule for protected tags such as "v*" treats both alike.
func (c *linking) CheckWrite(ctx context.Context) error {
	if !c.HasToken() {
		return ErrNoToken
	}
	probe := &gitLabRelease{Tag: c.page.Tag + "-viaduct-probe-" + rand.Text()}
	err := c.retry(ctx, func() error {
		_, _, err := call[gitLabRelease](ctx, c.connection, http.MethodPost, "/releases", probe)
		return err
	})
	if hasStatus(err, http.StatusUnprocessableEntity, http.StatusBadRequest) {
		return nil
	}
	return c.explainDenial(err)
}

func (c *linking) CheckTag(ctx context.Context, commit string) error {
	theirs := c.project.JobsCommit(c.page.Tag)
	if theirs != "" {
		return c.compareTag(theirs, commit, nil)
	}
	type tag struct {
		Name   string
		Commit struct{ ID string }
	}
	err := c.retry(ctx, func() error {
		found, err := get[tag](ctx, c.connection, "/repository/tags/"+record.EscapeSegment(c.page.Tag))
		theirs = found.Commit.ID
		if !hasStatus(err, http.StatusUnauthorized, http.StatusForbidden, http.StatusNotFound) {
			return err
		}
		// An older GitLab lets a job's token only list them.
		listed, _ := get[[]tag](ctx, c.connection, "/repository/tags?search="+url.QueryEscape("^"+c.page.Tag+"$"))
		for _, t := range listed {
			if t.Name == c.page.Tag {
				theirs, err = t.Commit.ID, nil
			}
		}
		return err
	})
	return c.compareTag(theirs, commit, err)
}

// CheckChange stages the file, since CheckWrite tells nothing about the package registry.
func (c *linking) CheckChange(ctx context.Context, _ *Release, lacked record.File, open Opener) error {
	_, err := c.Put(ctx, &Release{Draft: true}, nil, lacked, open)
	return err
}

// NoteLeftovers has nothing to note: no run sees another's draft.
func (*linking) NoteLeftovers(context.Context) error { return nil }

// read returns nil if there is no page.
func (c *linking) read(ctx context.Context) (*gitLabRelease, error) {
	found, err := get[gitLabRelease](ctx, c.connection, c.path())
	// Either status can mean that the tag has no page, or that the token cannot see the project.
	if hasStatus(err, http.StatusNotFound, http.StatusForbidden) {
		_, err = get[[]gitLabRelease](ctx, c.connection, "/releases?per_page=1")
		return nil, err
	}
	return &found, err
}

func (c *linking) Find(ctx context.Context) (page *Release, err error) {
	err = c.retry(ctx, func() error {
		found, err := c.read(ctx)
		if err == nil && found != nil {
			page = found.public()
		}
		return err
	})
	return page, err
}

func (c *linking) Open(ctx context.Context, notes string) (*Release, error) {
	page, err := c.Find(ctx)
	return cmp.Or(page, &Release{Tag: c.page.Tag, Body: signed(notes), Draft: true}), err
}

func (c *linking) change(ctx context.Context, page *Release, to gitLabRelease) error {
	return c.retry(ctx, func() error {
		changed, _, err := call[gitLabRelease](ctx, c.connection, http.MethodPut, c.path(), &to)
		if err == nil {
			*page = *changed.public()
		}
		return err
	})
}

func (c *linking) ReplaceNotes(ctx context.Context, page *Release, notes string) error {
	notes = signed(notes)
	if page.Body == notes || !isUnedited(page.Body) {
		return nil
	}
	return c.change(ctx, page, gitLabRelease{Description: notes})
}

// MarkPrerelease has nothing to do: GitLab has no such mark.
func (*linking) MarkPrerelease(context.Context, *Release) error { return nil }

// Publish names no commit, so GitLab can never make the tag. It refuses if another run has made the page meanwhile.
func (c *linking) Publish(ctx context.Context, page *Release) (displaced string, err error) {
	whole := gitLabRelease{Tag: c.page.Tag, Name: cmp.Or(c.page.Title, c.page.Tag), Description: page.Body}
	whole.Assets.Links = c.staged
	err = c.retry(ctx, func() (err error) {
		whole.ReleasedAt, err = c.dateOfNewPage(ctx)
		if err != nil {
			return err
		}
		made, _, err := call[gitLabRelease](ctx, c.connection, http.MethodPost, "/releases", &whole)
		if err == nil {
			*page = *made.public()
		}
		return err
	})
	if err != nil {
		return "", c.explainDenial(err)
	}
	_, ours, isProper := split(c.page.Tag)
	if isPrerelease(c.page.Tag) {
		return "", nil
	}
	all, _ := list[gitLabRelease](ctx, c.connection, "/releases", pagesToSearch) // only a warning hangs on it
	for _, r := range all {
		if _, theirs, _ := split(r.Tag); isProper && c.mayBeLatest(r) && theirs.Compare(ours) > 0 {
			return r.Tag, nil
		}
	}
	return "", nil
}
