package forge

import (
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

	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/sys/network"
)

// Asset is a file on a page.
type Asset struct {
	ID     int64
	Name   string
	Size   int64
	State  string // GitHub's
	Digest string // GitHub's, for newer ones
	UUID   string // Gitea's
}

// IsBroken reports whether it is what a failed upload has left.
func (a Asset) IsBroken() bool { return a.State != "" && a.State != "uploaded" }

// Assets is the files on a page. On Gitea several may have one name.
type Assets []Asset

// For returns those that have a file's name.
func (all Assets) For(f record.File) Assets {
	return slices.DeleteFunc(slices.Clone(all), func(a Asset) bool { return a.Name != f.PageName })
}

// Assets lists the files on a page.
func (c *Client) Assets(ctx context.Context, page *Release) (all Assets, err error) {
	err = c.retry(ctx, func() (err error) {
		all, err = c.assets(ctx, page)
		return err
	})
	return all, err
}

func (c *Client) assets(ctx context.Context, page *Release) (Assets, error) {
	const pages = 40
	return list[Asset](ctx, c, page.path()+"/assets", pages)
}

// Holds reports whether an asset is the file. It downloads one whose hash the forge does not tell.
func (c *Client) Holds(ctx context.Context, a Asset, f record.File) (same bool, err error) {
	err = c.retry(ctx, func() (err error) {
		same, err = c.holds(ctx, a, f)
		return err
	})
	return same, err
}

func (c *Client) holds(ctx context.Context, a Asset, f record.File) (bool, error) {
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

func (c *Client) download(ctx context.Context, a Asset) (hash string, err error) {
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
func (c *Client) Put(
	ctx context.Context, page *Release, listed Assets, f record.File, open Opener,
) (uploaded bool, err error) {
	tried := false
	err = c.retry(ctx, func() (err error) {
		if tried {
			listed, err = c.assets(ctx, page)
			if err != nil {
				return err
			}
		}
		tried = true
		if kept, err := c.keepOne(ctx, page, listed.For(f), f); err != nil || kept {
			return err
		}
		uploaded = true
		return c.upload(ctx, page, f, open)
	})
	if err != nil {
		return false, fmt.Errorf("uploading %s to %s: %w", f.PageName, c.page.Address(), err)
	}
	return uploaded, nil
}

// keepOne keeps the first asset that has the file's content, and deletes the others of that name.
func (c *Client) keepOne(ctx context.Context, page *Release, namesakes Assets, f record.File) (kept bool, err error) {
	for _, a := range namesakes {
		if !kept {
			kept, err = c.holds(ctx, a, f)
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

func (c *Client) upload(ctx context.Context, page *Release, f record.File, open Opener) error {
	address, name := c.driver.UploadURL(page.ID, page.UploadURL), f.PageName
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address+"?name="+url.QueryEscape(name), nil)
	if err != nil {
		return err
	}
	if !c.trusts(request.URL) {
		return fmt.Errorf("the forge wants uploads at %s, which is not its own host", request.URL.Host)
	}
	request.Header.Set("Content-Type", "application/octet-stream")
	request.ContentLength = f.Size
	request.GetBody = open
	request.Body, err = open()
	if err != nil {
		return err
	}
	a, _, err := decode[Asset](c, request)
	if hasStatus(err, http.StatusUnprocessableEntity) && strings.Contains(err.Error(), "already_exists") {
		return &network.TransientError{Err: errors.New("another run is uploading it too")}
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

// SeemToHold reports whether the page has the file, judged by its size and any hash that the forge tells. It downloads
// nothing. An attestation may differ, since it may be an earlier run's.
func (all Assets) SeemToHold(f record.File) bool {
	return slices.ContainsFunc(all.For(f), func(a Asset) bool {
		hash, known := strings.CutPrefix(a.Digest, "sha256:")
		isSame := a.Size == f.Size && (!known || hash == f.SHA256)
		return !a.IsBroken() && (isSame || f.Attestation)
	})
}
