package forge

import (
	"context"
	"fmt"
	"net/url"
	"strings"

	"github.com/viaduct-build/viaduct/internal/process"
	"github.com/viaduct-build/viaduct/internal/record"
)

// driver is all that differs between kinds of forge.
type driver interface {
	// tokenVariables lists the environment variables that may hold its token. The first that is set counts.
	tokenVariables() []string
	// locate returns where a repository's API is, given the repository's address on the web.
	locate(repository *url.URL) (endpoints, error)
	// downloadsPath returns the path, below the repository's address, at which a page's files are served.
	downloadsPath(tag string) string
	// taggedCommit returns the commit that the forge has a tag on.
	taggedCommit(ctx context.Context, c *Client, tag string) (string, error)
	// uploadURL returns the address that takes a page's new files.
	uploadURL(at endpoints, page *Release) string
	// downloadURL returns the address of a file's content. It works with the token while the page is a draft.
	downloadURL(at endpoints, a Asset) string
	// assetPath returns a file's path below the repository's API.
	assetPath(page *Release, a Asset) string
	// picksLatestByDate reports whether the forge calls its newest page the latest, whatever it is told.
	picksLatestByDate() bool
}

// endpoints are the addresses of one repository.
type endpoints struct {
	site    string   // of the forge itself
	api     string   // of the repository's API
	trusted []string // the origins that get the token
}

// The kinds of forge, as build.yaml and the records name them.
const (
	KindGitHub = "github"
	KindGitea  = "gitea"
)

func drivers() map[string]driver { return map[string]driver{KindGitHub: github{}, KindGitea: gitea{}} }

// KindOf returns the kind that build.yaml means, given the key "kind" and the repository's address.
func KindOf(written, repository string) string {
	switch kind := strings.ToLower(written); {
	case kind == "forgejo":
		return KindGitea
	case kind == "" && strings.HasPrefix(repository, "https://github.com/"):
		return KindGitHub
	default:
		return kind
	}
}

// TokenVariables lists the environment variables that hold a token of any kind of forge.
func TokenVariables() (names []string) {
	for _, d := range drivers() {
		names = append(names, d.tokenVariables()...)
	}
	return names
}

// TokenFor returns the token that the environment has for a kind of forge, or "".
func TokenFor(kind string, environ []string) string {
	d, isKnown := drivers()[kind]
	if !isKnown {
		return ""
	}
	for _, name := range d.tokenVariables() {
		if token := strings.TrimSpace(process.Getenv(environ, name)); token != "" {
			return token
		}
	}
	return ""
}

// DownloadsURL returns the address of the folder from which a page's files are served.
// It fails for a page that no forge can have.
func DownloadsURL(page record.Page) (string, error) {
	c, err := New(page, Options{})
	if err != nil {
		return "", err
	}
	return page.Repository + c.driver.downloadsPath(page.Tag), nil
}

func noRepository(address *url.URL) error {
	return fmt.Errorf("%s is no repository, such as https://github.com/acme/server", address)
}

func pathParts(address *url.URL) []string { return strings.Split(strings.Trim(address.Path, "/"), "/") }
