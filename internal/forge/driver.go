package forge

import (
	"cmp"
	"encoding/json"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/viaduct-build/viaduct/internal/forge/gitea"
	"github.com/viaduct-build/viaduct/internal/forge/github"
	"github.com/viaduct-build/viaduct/internal/forge/gitlab"

	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/sys/parallel"
	"github.com/viaduct-build/viaduct/internal/sys/process"
)

// site is where one repository is on a forge. Each kind of forge has a package below this one, which documents the
// methods.
type site interface {
	API() string
	Origins() []string
	TokenHeader(token string) (name, value string)
	RateLimitWait() time.Duration
	DownloadsPath(tag string) string
	CheckFile(f record.File) error
	HowToAllowWrites() string
}

// driver has all else that differs between the forges that have drafts.
type driver interface {
	site
	TaggedCommit(tag string, get func(path string) (json.RawMessage, error)) (string, error)
	UploadURL(page int64, offered string) string
	DownloadURL(asset int64, uuid string) string
	AssetPath(page, asset int64) string
	PicksLatestByDate() bool
}

// drafting keeps a page as a draft until it has all its files.
type drafting struct {
	*connection
	driver driver
	hashes parallel.Memo[int64, string]

	leftovers   map[int64]bool // the files that were on the page when this run began; nil if that is not known
	hasReplaced bool           // this run has found a file there with other content
}

func withDrafts(page record.Page, o Options, d driver) *Client {
	c := connect(page, o, d)
	return &Client{connection: c, pages: &drafting{connection: c, driver: d}}
}

// kind is a kind of forge.
type kind struct {
	tokenVariables []string
	serverVariable string // in which its CI names the forge
	publicServer   string
	open           func(repository *url.URL, page record.Page, o Options) (_ *Client, isRepository bool)
}

// The kinds of forge, as build.yaml and the records name them.
const (
	KindGitHub = "github"
	KindGitea  = "gitea"
	KindGitLab = record.GitLab
)

func kinds() map[string]kind {
	return map[string]kind{
		KindGitHub: {
			tokenVariables: github.TokenVariables(),
			serverVariable: "GITHUB_SERVER_URL",
			publicServer:   "https://github.com",
			open: func(repository *url.URL, page record.Page, o Options) (*Client, bool) {
				d, ok := github.Locate(repository)
				return withDrafts(page, o, d), ok
			},
		},
		KindGitea: {
			tokenVariables: gitea.TokenVariables(),
			serverVariable: "GITHUB_SERVER_URL",
			open: func(repository *url.URL, page record.Page, o Options) (*Client, bool) {
				d, ok := gitea.Locate(repository)
				return withDrafts(page, o, d), ok
			},
		},
		KindGitLab: {
			tokenVariables: gitlab.TokenVariables(),
			serverVariable: gitlab.ServerVariable,
			publicServer:   "https://gitlab.com",
			open:           onGitLab,
		},
	}
}

var ofGitHub = regexp.MustCompile(`^https://(github\.com|[^/.]+\.ghe\.com)/`)

// KindOf returns the kind that build.yaml means, given the key "kind" and the repository's address.
func KindOf(written, repository string) string {
	switch kind := strings.ToLower(written); {
	case kind == "forgejo":
		return KindGitea
	case kind == "" && ofGitHub.MatchString(repository):
		return KindGitHub
	case kind == "" && strings.HasPrefix(repository, "https://gitlab.com/"):
		return KindGitLab
	default:
		return kind
	}
}

// IsOwn reports whether the environment's token is meant for a page's host, and names the variable that decides it.
func IsOwn(page record.Page, environ []string) (_ bool, variable string) {
	k := kinds()[page.Kind]
	own, err := url.Parse(cmp.Or(process.Getenv(environ, k.serverVariable), k.publicServer))
	isKnown := err == nil && own.Host != ""
	return isKnown && strings.HasPrefix(page.Repository, own.Scheme+"://"+own.Host+"/"), k.serverVariable
}

// CheckFile fails for a file that a page cannot have.
func CheckFile(page record.Page, f record.File) error {
	c, err := New(page, Options{})
	if err != nil {
		return err
	}
	return c.site.CheckFile(f)
}

// TokenVariables lists the environment variables that hold a token of any kind of forge. A GitLab job's own token is
// not among them, since builds need that one to fetch private modules.
func TokenVariables() (names []string) {
	for _, k := range kinds() {
		names = append(names, k.tokenVariables...)
	}
	return slices.DeleteFunc(names, func(name string) bool { return name == gitlab.JobTokenVariable })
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
	return page.Repository + c.site.DownloadsPath(page.Tag), nil
}
