package forge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/viaduct-build/viaduct/internal/sys/network"
	"github.com/viaduct-build/viaduct/internal/version"
)

// Release is a page as the forge has it.
type Release struct {
	ID         int64
	Tag        string `json:"tag_name"`
	Body       string
	Draft      bool
	Prerelease bool
	Immutable  bool
	UploadURL  string `json:"upload_url"`
}

func (r *Release) path() string { return fmt.Sprint("/releases/", r.ID) }

// changes are the fields of a release that a request sets.
type changes struct {
	Tag        string `json:"tag_name,omitempty"`
	Name       string `json:"name,omitempty"`
	Body       string `json:"body,omitempty"`
	Draft      *bool  `json:"draft,omitempty"`
	Prerelease *bool  `json:"prerelease,omitempty"`
	MakeLatest string `json:"make_latest,omitempty"`
}

// Only a listing shows drafts, and it has the newest first.
const pagesToSearch = 3

// Find returns the page, public or not, or nil.
func (c *drafting) Find(ctx context.Context) (found *Release, err error) {
	err = c.retry(ctx, func() (err error) {
		found, _, err = c.find(ctx)
		return err
	})
	return found, err
}

// find prefers a public page, and then the oldest draft, so that racing runs agree. spare are our other drafts.
func (c *drafting) find(ctx context.Context) (found *Release, spare []Release, err error) {
	all, err := list[Release](ctx, c.connection, "/releases", pagesToSearch)
	if err != nil {
		return nil, nil, err
	}
	all = slices.DeleteFunc(all, func(r Release) bool { return r.Tag != c.page.Tag })
	slices.SortFunc(all, func(a, b Release) int { return cmp.Compare(a.ID, b.ID) })
	switch byTag, err := get[Release](ctx, c.connection, "/releases/tags/"+url.PathEscape(c.page.Tag)); {
	case err == nil:
		found = &byTag
	case !hasStatus(err, http.StatusNotFound):
		return nil, nil, err
	case len(all) == 0:
		return nil, nil, nil
	default:
		found = &all[0]
	}
	for _, r := range all {
		if r.ID != found.ID && r.Draft && isUnedited(r.Body) {
			spare = append(spare, r)
		}
	}
	return found, spare, nil
}

// Open returns the page, which it makes as a draft if there is none. Notes that a person has written stay.
func (c *drafting) Open(ctx context.Context, notes string) (page *Release, err error) {
	notes = signed(notes)
	err = c.retry(ctx, func() (err error) {
		page, err = c.findOrCreate(ctx, notes)
		if err != nil || !page.Draft || page.Body == notes {
			return err
		}
		if strings.TrimSpace(page.Body) == "" || isUnedited(page.Body) {
			return c.change(ctx, page, changes{Body: notes})
		}
		return nil
	})
	return page, c.explainDenial(err)
}

// ReplaceNotes gives a public page new notes, unless a person has edited the old ones.
func (c *drafting) ReplaceNotes(ctx context.Context, page *Release, notes string) error {
	notes = signed(notes)
	if page.Body == notes || !isUnedited(page.Body) {
		return nil
	}
	return c.retry(ctx, func() error { return c.change(ctx, page, changes{Body: notes}) })
}

func (c *drafting) findOrCreate(ctx context.Context, notes string) (*Release, error) {
	page, spare, err := c.find(ctx)
	if err == nil && page == nil {
		page, spare, err = c.create(ctx, notes)
	}
	if err != nil {
		return nil, err
	}
	for _, r := range spare {
		if err := c.remove(ctx, r.path()); err != nil {
			return nil, err
		}
	}
	return page, nil
}

func (c *drafting) create(ctx context.Context, notes string) (page *Release, spare []Release, err error) {
	tag := c.page.Tag
	title := cmp.Or(c.page.Title, tag)
	draft := changes{Tag: tag, Name: title, Body: notes, Draft: new(true), Prerelease: new(isPrerelease(tag))}
	made, _, err := call[Release](ctx, c.connection, http.MethodPost, "/releases", &draft)
	if hasStatus(err, http.StatusConflict) { // Gitea's answer to the second of two runs
		return nil, nil, &network.TransientError{Err: errors.New(err.Error())}
	}
	if err != nil {
		return nil, nil, err
	}
	page, spare, err = c.find(ctx)
	return cmp.Or(page, &made), spare, err // a listing may lag
}

func (c *drafting) change(ctx context.Context, page *Release, to changes) error {
	to.Tag = page.Tag // without it, GitHub takes a draft's tag away
	changed, _, err := call[Release](ctx, c.connection, http.MethodPatch, page.path(), &to)
	if err == nil {
		*page = changed
	}
	return err
}

// MarkPrerelease marks the page as a prerelease if its version is one. A page that a person made may lack the mark.
func (c *drafting) MarkPrerelease(ctx context.Context, page *Release) error {
	if page.Prerelease || !isPrerelease(c.page.Tag) {
		return nil
	}
	return c.retry(ctx, func() error { return c.change(ctx, page, changes{Prerelease: new(true)}) })
}

// Publish makes a draft public. displaced is a higher version that the forge no longer calls its latest.
func (c *drafting) Publish(ctx context.Context, page *Release) (displaced string, err error) {
	var higher string
	err = c.retry(ctx, func() (err error) {
		higher, err = c.higherRelease(ctx)
		if err != nil {
			return err
		}
		isLatest := higher == "" && !page.Prerelease
		return c.change(ctx, page, changes{Draft: new(false), MakeLatest: strconv.FormatBool(isLatest)})
	})
	if err == nil && page.Draft {
		err = fmt.Errorf("%s is still a draft after it was published", c.page.Address())
	}
	if err != nil || higher == "" || !c.driver.PicksLatestByDate() {
		return "", err
	}
	latest, _ := get[Release](ctx, c.connection, "/releases/latest") // only a warning hangs on it
	if latest.ID == page.ID {
		return higher, nil
	}
	return "", nil
}

// higherRelease returns the tag of a final, public release that outranks ours, or "".
func (c *drafting) higherRelease(ctx context.Context) (string, error) {
	others, err := list[Release](ctx, c.connection, "/releases", pagesToSearch)
	if err != nil {
		return "", err
	}
	latest, err := get[Release](ctx, c.connection, "/releases/latest")
	if err != nil && !hasStatus(err, http.StatusNotFound) {
		return "", err
	}
	prefix, ours, proper := split(c.page.Tag)
	for _, r := range append(others, latest) {
		theirPrefix, theirs, ok := split(r.Tag)
		if proper && ok && prefix == theirPrefix && !r.Draft && !r.Prerelease && theirs.Compare(ours) > 0 {
			return r.Tag, nil
		}
	}
	return "", nil
}

// split returns what stands before a tag's version, as in a repository with several modules.
func split(tag string) (prefix string, v version.Version, proper bool) {
	for i := range tag {
		if v, ok := version.Parse(tag[i:]); ok {
			return tag[:i], v, true
		}
	}
	return tag, v, false
}

func isPrerelease(tag string) bool {
	_, v, proper := split(tag)
	return proper && v.Prerelease != ""
}
