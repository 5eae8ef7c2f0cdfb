package forge

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/sys/network"
)

// Asset is a file on a page.
type Asset struct {
	ID      int64
	Name    string
	Size    int64
	State   string    // GitHub's
	Digest  string    // GitHub's, for newer ones
	UUID    string    // Gitea's
	URL     string    `json:"-"` // GitLab's
	Created time.Time `json:"created_at"`
}

const (
	unknownSize    = -1
	withoutAddress = "without its address" // a State
)

// IsBroken reports whether it cannot be downloaded. On GitHub, its upload has failed or is still going.
func (a Asset) IsBroken() bool { return a.State != "" && a.State != "uploaded" }

// LacksOnlyAddress reports whether it is a link on GitLab that people can follow, but that has no lasting address.
func (a Asset) LacksOnlyAddress() bool { return a.State == withoutAddress }

// Assets is the files on a page. On Gitea several may have one name.
type Assets []Asset

// For returns those that have a file's name.
func (all Assets) For(f record.File) Assets {
	return slices.DeleteFunc(slices.Clone(all), func(a Asset) bool { return a.Name != f.PageName })
}

// Assets lists the files on a page.
func (c *drafting) Assets(ctx context.Context, page *Release) (all Assets, err error) {
	err = c.retry(ctx, func() (err error) {
		all, err = c.assets(ctx, page)
		return err
	})
	return all, err
}

func (c *drafting) assets(ctx context.Context, page *Release) (Assets, error) {
	const pages = 40
	return list[Asset](ctx, c.connection, page.path()+"/assets", pages)
}

// Holds reports whether an asset is the file. It downloads one whose hash the forge does not tell.
func (c *drafting) Holds(ctx context.Context, a Asset, f record.File) (same bool, err error) {
	err = c.retry(ctx, func() (err error) {
		same, err = c.holds(ctx, a, f)
		return err
	})
	return same, err
}

func (c *drafting) holds(ctx context.Context, a Asset, f record.File) (bool, error) {
	if a.IsBroken() || a.Size != f.Size {
		return false, nil
	}
	hash, known := strings.CutPrefix(a.Digest, "sha256:")
	if !known {
		hash, known = c.hashes.Peek(a.ID)
	}
	if known {
		return hash == f.SHA256, nil
	}
	hash, err := c.download(ctx, a)
	if err != nil {
		return false, fmt.Errorf("reading %s back: %w", a.Name, err)
	}
	_, _ = c.hashes.Get(a.ID, func() (string, error) { return hash, nil })
	return hash == f.SHA256, nil
}

func (c *drafting) download(ctx context.Context, a Asset) (hash string, err error) {
	address := c.driver.DownloadURL(a.ID, a.UUID)
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return "", err
	}
	request.Header.Set("Accept", "application/octet-stream")
	response, err := c.send(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	sum := sha256.New()
	_, err = io.Copy(sum, io.LimitReader(response.Body, a.Size+1))
	return hex.EncodeToString(sum.Sum(nil)), err
}

// Opener reads a file's content from the start.
type Opener = func() (io.ReadCloser, error)

// Put leaves exactly one intact copy of a file on a page, which had the listed assets. It uploads only if it must.
func (c *drafting) Put(
	ctx context.Context, page *Release, listed Assets, f record.File, open Opener,
) (uploaded bool, err error) {
	var tried, hasBrokenOff bool
	err = c.retry(ctx, func() (err error) {
		if tried {
			listed, err = c.assets(ctx, page)
		}
		tried = true
		if err == nil && !hasBrokenOff { // what our own failure has left needs no waiting for
			listed, err = c.awaitUpload(ctx, page, listed, f)
		}
		if err != nil {
			return err
		}
		if kept, err := c.keepOne(ctx, page, listed.For(f), f); err != nil || kept {
			return err
		}
		uploaded = true
		err = c.upload(ctx, page, f, open)
		hasBrokenOff = !errors.Is(err, errTwinUploads)
		return err
	})
	if err != nil {
		return false, fmt.Errorf("uploading %s to %s: %w", f.PageName, c.page.Address(), err)
	}
	return uploaded, nil
}

// keepOne keeps the first asset that has the file's content, and deletes the others of that name.
func (c *drafting) keepOne(ctx context.Context, page *Release, namesakes Assets, f record.File) (kept bool, err error) {
	slices.SortFunc(namesakes, func(a, b Asset) int { return cmp.Compare(a.ID, b.ID) }) // so that twin runs agree
	for _, a := range namesakes {
		if !kept {
			kept, err = c.servesAs(ctx, page, a, f)
			if err != nil {
				return false, err
			}
			if kept {
				continue
			}
		}
		if err := c.remove(ctx, c.driver.AssetPath(page.ID, a.ID)); err != nil {
			return false, err
		}
	}
	return kept, nil
}

func (c *drafting) upload(ctx context.Context, page *Release, f record.File, open Opener) error {
	address, name := c.driver.UploadURL(page.ID, page.UploadURL), f.PageName
	to, err := url.Parse(address)
	if err != nil {
		return err
	}
	if !c.trusts(to) {
		return fmt.Errorf("the forge wants uploads at %s, which is not its own host", to.Host)
	}
	request, err := newUpload(ctx, http.MethodPost, address+"?name="+url.QueryEscape(name), f, open)
	if err != nil {
		return err
	}
	a, _, err := decode[Asset](c.connection, request)
	if hasStatus(err, http.StatusUnprocessableEntity) && strings.Contains(err.Error(), "already_exists") {
		return &network.TransientError{Err: errTwinUploads}
	}
	if err != nil {
		return err
	}
	if a.Name != name {
		return fmt.Errorf("the forge has renamed it to %q", a.Name)
	}
	if same, err := c.holds(ctx, a, f); err != nil || same {
		return err
	}
	return &network.TransientError{Err: errors.New("it does not read back")}
}

func newUpload(ctx context.Context, method, address string, f record.File, open Opener) (*http.Request, error) {
	request, err := http.NewRequestWithContext(ctx, method, address, http.NoBody)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/octet-stream")
	if f.Size > 0 { // with a body, a length of zero would mean that it is not known
		request.ContentLength = f.Size
		request.GetBody = open
		request.Body, err = open()
	}
	return request, err
}

// SeemToHold reports whether the page has the file, judged by its size and any hash that the forge tells. It downloads
// nothing. An attestation may differ, since it may be an earlier run's.
func (all Assets) SeemToHold(f record.File) bool {
	return slices.ContainsFunc(all.For(f), func(a Asset) bool {
		hash, known := strings.CutPrefix(a.Digest, "sha256:")
		isSame := (a.Size == f.Size || a.Size == unknownSize) && (!known || hash == f.SHA256)
		return !a.IsBroken() && (isSame || f.Attestation)
	})
}
