package testenv

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

// JobToken is that of a job on the GitLab stand-in. WriteToken and ReadToken are personal tokens there.
const JobToken = "glcbt-ofTheJob"

// GitLab stands in for one private project in a nested group. It follows GitLab's source: lib/api/releases.rb,
// release/links.rb, generic_packages.rb and project_packages.rb, and app/services/releases/create_service.rb. A job's
// token can do what doc/ci/jobs/ci_job_token.md lists for versions before 18.8.
type GitLab struct {
	Proxy *Proxy // before it
	URL   string // of the project

	mu     sync.Mutex
	state  GitLabState
	lastID int64
}

// GitLabState is all that the stand-in holds.
type GitLabState struct {
	Tags         map[string]string // the commit of each
	Releases     []*GitLabRelease
	Packages     []*GitLabPackage
	NoDuplicates bool   // the group refuses a second file of one name
	Protected    string // the start of the tags that no token may create, as with the rule "v*"
}

// GitLabRelease is one of its pages.
type GitLabRelease struct {
	Tag         string    `json:"tag_name"`
	Name        string    `json:"name"`
	Description string    `json:"description"`
	ReleasedAt  time.Time `json:"released_at"`
	CreatedAt   time.Time `json:"created_at"`
	Assets      struct {
		Links []*GitLabLink `json:"links"`
	} `json:"assets"`
}

// GitLabLink is a file on a page.
type GitLabLink struct {
	ID        int64  `json:"id"`
	Name      string `json:"name"`
	URL       string `json:"url"`
	Path      string `json:"direct_asset_path,omitempty"`
	DirectURL string `json:"direct_asset_url"`
}

// GitLabPackage is a generic package. Of two files with one name, it serves the later.
type GitLabPackage struct {
	ID      int64  `json:"id"`
	Name    string `json:"name"`
	Version string `json:"version"`
	Status  string `json:"status"`
	Files   Files  `json:"-"`
}

// NewGitLab starts one for acme/tools/demo.
func NewGitLab(t testing.TB) *GitLab {
	g := &GitLab{state: GitLabState{Tags: map[string]string{}}}
	server := httptest.NewServer(g.routes())
	t.Cleanup(server.Close)
	g.Proxy = NewProxy(t, server.Listener.Addr().String())
	g.URL = "http://" + g.Proxy.Host + "/acme/tools/demo"
	return g
}

// With lets a test read or change the state.
func (g *GitLab) With(f func(*GitLabState)) {
	g.mu.Lock()
	defer g.mu.Unlock()
	f(&g.state)
}

// Page returns a tag's page, or nil.
func (s *GitLabState) Page(tag string) *GitLabRelease {
	for _, r := range s.Releases {
		if r.Tag == tag {
			return r
		}
	}
	return nil
}

// ByDate returns the pages, the latest first.
func (s *GitLabState) ByDate() []*GitLabRelease {
	laterFirst := func(a, b *GitLabRelease) int { return b.ReleasedAt.Compare(a.ReleasedAt) }
	return slices.SortedFunc(slices.Values(s.Releases), laterFirst)
}

func (g *GitLab) routes() http.Handler {
	const (
		api   = " /api/v4/projects/{project}"
		links = api + "/releases/{page}/assets/links"
		file  = api + "/packages/generic/{name}/{version}/{file}"
	)
	mux := http.NewServeMux()
	for pattern, handle := range map[string]func(exchange){
		"GET" + api + "/repository/tags":       g.listTags,
		"GET" + api + "/repository/tags/{tag}": g.getTag,
		"GET" + api + "/releases":              func(e exchange) { answer(e, g.state.ByDate()) },
		"POST" + api + "/releases":             g.createRelease,
		"GET" + api + "/releases/{page}":       func(e exchange) { answer(e, g.page(e)) },
		"PUT" + api + "/releases/{page}":       g.changeRelease,
		"POST" + links:                         g.setLink,
		"PUT" + links + "/{link}":              g.setLink,
		"DELETE" + links + "/{link}":           g.deleteLink,
		"GET" + file:                           g.download,
		"PUT" + file:                           g.upload,
		"GET" + api + "/packages":              g.listPackages,
		"DELETE" + api + "/packages/{id}":      g.deletePackage,

		"GET /acme/tools/demo/-/releases/{page}/downloads/{path}": g.followLink,
	} {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			g.mu.Lock()
			defer g.mu.Unlock()
			e := exchange{ResponseWriter: w, Request: r}
			personal := r.Header.Get("Private-Token")
			mayWrite := personal == WriteToken || r.Header.Get("Job-Token") == JobToken
			switch project := cmp.Or(r.PathValue("project"), "acme/tools/demo"); {
			case !mayWrite && personal != ReadToken, project != "acme/tools/demo":
				e.fail(http.StatusNotFound, "404 Project Not Found")
			case !mayWrite && r.Method != http.MethodGet:
				e.fail(http.StatusForbidden, "403 Forbidden")
			case r.PathValue("page") != "" && g.page(e) == nil:
				e.fail(http.StatusNotFound, "404 Not Found")
			default:
				handle(e)
			}
		})
	}
	return mux
}

func (g *GitLab) page(e exchange) *GitLabRelease { return g.state.Page(e.PathValue("page")) }

type gitLabTag struct {
	Name   string            `json:"name"`
	Commit map[string]string `json:"commit"`
}

func (g *GitLab) listTags(e exchange) {
	tags := []gitLabTag{}
	for name, commit := range g.state.Tags {
		if strings.Contains("^"+name+"$", e.URL.Query().Get("search")) {
			tags = append(tags, gitLabTag{Name: name, Commit: map[string]string{"id": commit}})
		}
	}
	answer(e, tags)
}

func (g *GitLab) getTag(e exchange) {
	commit, has := g.state.Tags[e.PathValue("tag")]
	if !has || e.Request.Header.Get("Job-Token") != "" {
		e.fail(http.StatusNotFound, "404 Not Found")
		return
	}
	answer(e, gitLabTag{Name: e.PathValue("tag"), Commit: map[string]string{"id": commit}})
}

func (g *GitLab) createRelease(e exchange) {
	var r GitLabRelease
	err := json.NewDecoder(e.Body).Decode(&r)
	switch {
	case g.state.Protected != "" && strings.HasPrefix(r.Tag, g.state.Protected):
		e.fail(http.StatusForbidden, "You are not allowed to create this tag as it is protected.")
	case g.state.Page(r.Tag) != nil:
		e.fail(http.StatusConflict, "Release already exists")
	case err != nil || g.state.Tags[r.Tag] == "":
		e.fail(http.StatusUnprocessableEntity, "Ref is not specified")
	case slices.ContainsFunc(r.Assets.Links, func(l *GitLabLink) bool { return !g.completeLink(&r, l) }):
		e.fail(http.StatusBadRequest, "Validation failed")
	default:
		r.CreatedAt = time.Date(2026, 1, 1, len(g.state.Releases), 0, 0, 0, time.UTC)
		r.ReleasedAt = cmp.Or(r.ReleasedAt, r.CreatedAt)
		g.state.Releases = append(g.state.Releases, &r)
		answer(e, r)
	}
}

func (g *GitLab) changeRelease(e exchange) {
	if json.NewDecoder(e.Body).Decode(g.page(e)) != nil {
		e.fail(http.StatusBadRequest, "invalid")
		return
	}
	answer(e, g.page(e))
}

// linkPath follows app/models/releases/link.rb.
var linkPath = regexp.MustCompile(`^/[\w.-]{2,126}[A-Za-z0-9]$`)

// completeLink reports whether a link is valid on a page.
func (g *GitLab) completeLink(r *GitLabRelease, l *GitLabLink) bool {
	g.lastID++
	l.ID = cmp.Or(l.ID, g.lastID)
	l.DirectURL = l.URL
	if l.Path != "" {
		l.DirectURL = g.URL + "/-/releases/" + r.Tag + "/downloads" + l.Path
	}
	clashes := func(other *GitLabLink) bool { return other != l && (other.Name == l.Name || other.URL == l.URL) }
	return (l.Path == "" || linkPath.MatchString(l.Path)) && !slices.ContainsFunc(r.Assets.Links, clashes)
}

func isLink(e exchange) func(*GitLabLink) bool {
	return func(l *GitLabLink) bool { return fmt.Sprint(l.ID) == e.PathValue("link") }
}

func (g *GitLab) setLink(e exchange) {
	r, l := g.page(e), &GitLabLink{}
	i := slices.IndexFunc(r.Assets.Links, isLink(e))
	if i >= 0 {
		l = r.Assets.Links[i]
	}
	if json.NewDecoder(e.Body).Decode(l) != nil || !g.completeLink(r, l) {
		e.fail(http.StatusBadRequest, "has already been taken")
		return
	}
	if i < 0 {
		r.Assets.Links = append(r.Assets.Links, l)
	}
	answer(e, l)
}

func (g *GitLab) deleteLink(e exchange) {
	g.page(e).Assets.Links = slices.DeleteFunc(g.page(e).Assets.Links, isLink(e))
	answer(e, struct{}{})
}

func (g *GitLab) followLink(e exchange) {
	for _, l := range g.page(e).Assets.Links {
		if l.Path == "/"+e.PathValue("path") {
			http.Redirect(e.ResponseWriter, e.Request, l.URL, http.StatusFound)
			return
		}
	}
	e.fail(http.StatusNotFound, "404 Not Found")
}

func (g *GitLab) packageOf(e exchange) *GitLabPackage {
	for _, p := range g.state.Packages {
		if p.Name == e.PathValue("name") && p.Version == e.PathValue("version") {
			return p
		}
	}
	return &GitLabPackage{Name: e.PathValue("name"), Version: e.PathValue("version"), Files: Files{}}
}

func (g *GitLab) download(e exchange) {
	content, has := g.packageOf(e).Files[e.PathValue("file")]
	if !has {
		e.fail(http.StatusNotFound, "404 Not Found")
		return
	}
	_, _ = io.WriteString(e.ResponseWriter, content)
}

func (g *GitLab) upload(e exchange) {
	p := g.packageOf(e)
	content, err := io.ReadAll(e.Body)
	if _, has := p.Files[e.PathValue("file")]; err != nil || has && g.state.NoDuplicates {
		e.fail(http.StatusBadRequest, "Duplicate package is not allowed")
		return
	}
	if p.ID == 0 {
		g.lastID++
		p.ID = g.lastID
		g.state.Packages = append(g.state.Packages, p)
	}
	p.Status = cmp.Or(e.URL.Query().Get("status"), "default")
	p.Files[e.PathValue("file")] = string(content)
	e.WriteHeader(http.StatusCreated)
}

func (g *GitLab) listPackages(e exchange) {
	query := e.URL.Query()
	answer(e, slices.DeleteFunc(slices.Clone(g.state.Packages), func(p *GitLabPackage) bool {
		status := cmp.Or(query.Get("status"), "default")
		return !strings.Contains(p.Name, query.Get("package_name")) || p.Status != status
	}))
}

func (g *GitLab) deletePackage(e exchange) {
	isIt := func(p *GitLabPackage) bool { return fmt.Sprint(p.ID) == e.PathValue("id") }
	g.state.Packages = slices.DeleteFunc(g.state.Packages, isIt)
	e.WriteHeader(http.StatusNoContent)
}
