package forge

import (
	"encoding/json"
	"net/url"
	"strings"

	"github.com/viaduct-build/viaduct/internal/forge/gitea"
	"github.com/viaduct-build/viaduct/internal/forge/github"

	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/sys/process"
)

// driver is one repository, with all that differs between kinds of forge. Each kind has a package below this one,
// which documents the methods.
type driver interface {
	API() string
	Origins() []string
	DownloadsPath(tag string) string
	TaggedCommit(tag string, get func(path string) (json.RawMessage, error)) (string, error)
	UploadURL(page int64, offered string) string
	DownloadURL(asset int64, uuid string) string
	AssetPath(page, asset int64) string
	PicksLatestByDate() bool
	HowToAllowWrites() string
}

// kind is a kind of forge.
type kind struct {
	tokenVariables []string
	locate         func(repository *url.URL) (driver, bool)
}

// The kinds of forge, as build.yaml and the records name them.
const (
	KindGitHub = "github"
	KindGitea  = "gitea"
)

func kinds() map[string]kind {
	return map[string]kind{
		KindGitHub: {
			tokenVariables: github.TokenVariables(),
			locate:         func(repository *url.URL) (driver, bool) { return github.Locate(repository) },
		},
		KindGitea: {
			tokenVariables: gitea.TokenVariables(),
			locate:         func(repository *url.URL) (driver, bool) { return gitea.Locate(repository) },
		},
	}
}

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
	for _, k := range kinds() {
		names = append(names, k.tokenVariables...)
	}
	return names
}

// TokenFor returns the token that the environment has for a kind of forge, or "".
func TokenFor(kind string, environ []string) string {
	for _, name := range kinds()[kind].tokenVariables {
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
	return page.Repository + c.driver.DownloadsPath(page.Tag), nil
}
