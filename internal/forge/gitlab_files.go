package forge

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/viaduct-build/viaduct/internal/forge/gitlab"
	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/sys/network"
)

// link is a file on a page of GitLab.
type link struct {
	ID         int64  `json:"id,omitempty"`
	Name       string `json:"name"`
	URL        string `json:"url"`
	DirectPath string `json:"direct_asset_path,omitempty"`
	DirectURL  string `json:"direct_asset_url,omitempty"` // in answers; the URL itself for a link with no path
}

func (c *linking) linkTo(f record.File) link {
	return link{Name: f.PageName, URL: c.project.FileURL(c.page.Tag, f), DirectPath: "/" + f.PageName}
}

// asset gives a link no size. Only one of ours tells its hash.
func (l link) asset() Asset {
	a := Asset{ID: l.ID, Name: l.Name, Size: unknownSize, URL: l.URL}
	if parts := strings.Split(l.URL, "/"); len(parts) > 1 && len(parts[len(parts)-2]) == 2*sha256.Size {
		a.Digest = "sha256:" + parts[len(parts)-2]
	}
	if l.DirectURL != "" && !strings.HasSuffix(l.DirectURL, "/downloads/"+l.Name) {
		a.State = withoutAddress
	}
	return a
}

func (c *linking) Assets(ctx context.Context, page *Release) (all Assets, err error) {
	if page.Draft {
		return nil, nil
	}
	err = c.retry(ctx, func() (err error) {
		all, err = c.assets(ctx)
		return err
	})
	return all, err
}

func (c *linking) assets(ctx context.Context) (all Assets, err error) {
	found, err := get[gitLabRelease](ctx, c.connection, c.path())
	for _, l := range found.Assets.Links {
		all = append(all, l.asset())
	}
	return all, err
}

// Holds takes the word of one of our links. If its package has been deleted, Put uploads the file again.
func (c *linking) Holds(ctx context.Context, a Asset, f record.File) (same bool, err error) {
	if a.Digest != "" {
		return a.Digest == "sha256:"+f.SHA256, nil
	}
	err = c.retry(ctx, func() (err error) {
		same, err = c.serves(ctx, a.URL, f)
		return err
	})
	return same, err
}

// serves downloads what an address has, unless this run has already found the file there.
func (c *linking) serves(ctx context.Context, address string, f record.File) (bool, error) {
	if _, isKnown := c.found.Peek(address + f.SHA256); isKnown {
		return true, nil
	}
	sum := sha256.New()
	err := c.stream(ctx, address, func(r io.Reader) error {
		_, err := io.Copy(sum, io.LimitReader(r, f.Size+1))
		return err
	})
	if hasStatus(err, http.StatusNotFound) {
		return false, nil
	}
	if err != nil || hex.EncodeToString(sum.Sum(nil)) != f.SHA256 {
		return false, err
	}
	return c.found.Get(address+f.SHA256, func() (bool, error) { return true, nil })
}

// Download follows the link itself, since the page's own address for a file takes no token.
func (c *linking) Download(ctx context.Context, listed Assets, f record.File, read func(io.Reader) error) error {
	links := slices.DeleteFunc(listed.For(f), Asset.IsBroken)
	if len(links) == 0 {
		return fmt.Errorf("%w: the page has no such link", fs.ErrNotExist)
	}
	err := c.retry(ctx, func() error { return c.stream(ctx, links[0].URL, read) })
	if hasStatus(err, http.StatusNotFound) {
		return fmt.Errorf("%w: %w", fs.ErrNotExist, err)
	}
	return err
}

func (c *linking) Put(
	ctx context.Context, page *Release, listed Assets, f record.File, open Opener,
) (uploaded bool, err error) {
	ours, isLinked := c.linkTo(f), false
	err = c.retry(ctx, func() (err error) {
		for _, a := range slices.DeleteFunc(listed.For(f), Asset.IsBroken) {
			isLinked, err = c.serves(ctx, a.URL, f)
			if err != nil || isLinked {
				return err
			}
		}
		if isThere, err := c.serves(ctx, ours.URL, f); err != nil || isThere {
			return err
		}
		uploaded = true
		return c.upload(ctx, ours.URL, f, open)
	})
	switch {
	case err != nil || isLinked:
	case !page.Draft:
		uploaded = true
		err = c.retry(ctx, func() error { return c.setLink(ctx, ours) })
	case !slices.Contains(c.staged, ours):
		c.staged = append(c.staged, ours)
	}
	if err != nil {
		return false, fmt.Errorf("uploading %s to %s: %w", f.PageName, c.page.Address(), c.explainDenial(err))
	}
	return uploaded, nil
}

func (c *linking) upload(ctx context.Context, address string, f record.File, open Opener) error {
	request, err := newUpload(ctx, http.MethodPut, address+"?status=hidden", f, open)
	if err != nil {
		return err
	}
	response, refused := c.send(request)
	if refused == nil {
		response.Body.Close()
	} else if !hasStatus(refused, http.StatusBadRequest, http.StatusConflict) {
		return refused
	}
	// A group may forbid a second file of one name, and another run may have sent the first.
	if isThere, err := c.serves(ctx, address, f); err != nil || isThere {
		return err
	}
	if refused != nil {
		return refused
	}
	return &network.TransientError{Err: errors.New("it does not read back")}
}

// setLink gives a public page a link, in place of any of that name.
func (c *linking) setLink(ctx context.Context, l link) error {
	assets, err := c.assets(ctx)
	if err != nil {
		return err
	}
	method, below := http.MethodPost, c.path()+"/assets/links"
	for _, a := range assets.For(record.File{PageName: l.Name}) {
		method, below = http.MethodPut, fmt.Sprint(below, "/", a.ID)
	}
	_, _, err = call[link](ctx, c.connection, method, below, &l)
	return err
}

// DeleteFiles deletes the links, and then every package that a run has staged for the tag.
func (c *linking) DeleteFiles(ctx context.Context, _ *Release, files []record.File) error {
	return c.retry(ctx, func() error {
		found, err := c.read(ctx)
		if err != nil {
			return err
		}
		for _, l := range cmp.Or(found, &gitLabRelease{}).Assets.Links {
			if !slices.ContainsFunc(files, func(f record.File) bool { return f.PageName == l.Name }) {
				continue
			}
			if err := c.remove(ctx, fmt.Sprint(c.path(), "/assets/links/", l.ID)); err != nil {
				return err
			}
		}
		return c.deletePackages(ctx)
	})
}

func (c *linking) deletePackages(ctx context.Context) error {
	type hidden struct {
		ID   int64
		Name string
	}
	const pages = 40
	name := gitlab.Package(c.page.Tag)
	filter := url.Values{"package_type": {"generic"}, "package_name": {name}, "status": {"hidden"}}
	packages, err := list[hidden](ctx, c.connection, "/packages?"+filter.Encode(), pages)
	if err != nil {
		return err
	}
	for _, p := range packages {
		if p.Name != name { // the search also finds longer names
			continue
		}
		if err := c.remove(ctx, fmt.Sprint("/packages/", p.ID)); err != nil {
			return err
		}
	}
	return nil
}
