// Package forge reads and writes a release's page on GitHub, GitLab, Gitea or Forgejo.
package forge

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"

	"github.com/viaduct-build/viaduct/internal/oci/registry"
	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/sys/network"
)

// GitHub's limits, less room for our own lines and files.
const (
	LongestNotes = 124_000
	MostFiles    = 995
	LargestFile  = 2<<30 - 1
)

// Options say how to reach a forge.
type Options struct {
	Policy   network.Policy
	Token    string
	Insecure []string // hosts that may have the token over plain HTTP
	Environ  []string // in which a CI job describes itself
}

// Client serves one page.
type Client struct {
	*connection
	pages
}

// pages is a way to keep files out of sight until a page goes public. GitHub and Gitea have drafts for that, and
// GitLab has hidden packages. The type drafting documents the methods.
type pages interface {
	CheckWrite(ctx context.Context) error
	CheckTag(ctx context.Context, commit string) error
	CheckChange(ctx context.Context, page *Release, lacked record.File, open Opener) error
	NoteLeftovers(ctx context.Context) error

	Find(ctx context.Context) (*Release, error)
	Assets(ctx context.Context, page *Release) (Assets, error)
	Holds(ctx context.Context, a Asset, f record.File) (bool, error)
	Download(ctx context.Context, listed Assets, f record.File, read func(io.Reader) error) error

	Open(ctx context.Context, notes string) (*Release, error)
	Put(ctx context.Context, page *Release, listed Assets, f record.File, open Opener) (uploaded bool, err error)
	ReplaceNotes(ctx context.Context, page *Release, notes string) error
	MarkPrerelease(ctx context.Context, page *Release) error
	Publish(ctx context.Context, page *Release) (displaced string, err error)

	Withdraw(ctx context.Context, page *Release, reason string) error
	Restore(ctx context.Context, page *Release) error
	DeleteFiles(ctx context.Context, page *Release, files []record.File) error
}

// New returns a Client, and reaches nothing yet.
func New(page record.Page, o Options) (*Client, error) {
	u, err := url.Parse(page.Repository)
	if err != nil {
		return nil, err
	}
	k, isKnown := kinds()[page.Kind]
	if !isKnown {
		const rule = `"forge.kind" must be github, gitlab or gitea, unless the host is github.com or gitlab.com`
		return nil, errors.New(rule)
	}
	c, isRepository := k.open(u, page, o)
	if !isRepository {
		return nil, fmt.Errorf("%s is no repository, such as https://github.com/acme/server", page.Repository)
	}
	if u.Scheme != "https" && c.HasToken() && !registry.AllowsPlainHTTP(u, o.Insecure) {
		const cure = "use https, or allow that with --insecure-registry"
		return nil, fmt.Errorf("the token would go to %s in plain HTTP; %s", u.Host, cure)
	}
	return c, nil
}
