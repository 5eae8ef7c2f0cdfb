package testenv

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"
)

// The tokens of a GitHub stand-in.
const (
	WriteToken = "ghs_mayWrite"
	ReadToken  = "ghs_mayOnlyRead"
)

// GitHub stands in for the releases of one repository on GitHub Enterprise, as its documentation has them.
type GitHub struct {
	Proxy *Proxy // before it
	URL   string // of the repository

	mu       sync.Mutex
	state    GitHubState
	lastID   int64
	storage  string // another host, which downloads are sent to
	contents map[string]string
}

// GitHubState is all that the stand-in holds.
type GitHubState struct {
	Tags       map[string]string // the commit of each; all are annotated
	Releases   []*GitHubRelease  // oldest first
	Latest     string
	Immutable  bool // a release becomes so when it is published
	Archived   bool
	NoDigests  bool
	UploadTime time.Duration // for which a file is in the state "starter"
	Leaked     bool          // the token has reached the storage host
}

// GitHubRelease is one of its pages.
type GitHubRelease struct {
	ID         int64          `json:"id"`
	Tag        string         `json:"tag_name"`
	Body       string         `json:"body"`
	Draft      bool           `json:"draft"`
	Prerelease bool           `json:"prerelease"`
	Immutable  bool           `json:"immutable"`
	UploadURL  string         `json:"upload_url"`
	MakeLatest string         `json:"make_latest,omitempty"`
	Assets     []*GitHubAsset `json:"-"`
}

// GitHubAsset is a file on a page.
type GitHubAsset struct {
	ID      int64     `json:"id"`
	Name    string    `json:"name"`
	Size    int       `json:"size"`
	State   string    `json:"state"`
	Digest  string    `json:"digest,omitempty"`
	Created time.Time `json:"created_at"`
	Content string    `json:"-"`
}

// NewGitHub starts one for acme/demo.
func NewGitHub(t testing.TB) *GitHub {
	g := &GitHub{state: GitHubState{Tags: map[string]string{}}, contents: map[string]string{}}
	storage := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		g.With(func(s *GitHubState) {
			s.Leaked = s.Leaked || r.Header.Get("Authorization") != ""
			_, _ = io.WriteString(w, g.contents[r.URL.Path])
		})
	}))
	server := httptest.NewServer(g.routes())
	t.Cleanup(storage.Close)
	t.Cleanup(server.Close)
	g.storage = storage.URL
	g.Proxy = NewProxy(t, server.Listener.Addr().String())
	g.URL = "http://" + g.Proxy.Host + "/acme/demo"
	return g
}

// With lets a test read or change the state.
func (g *GitHub) With(f func(*GitHubState)) {
	g.mu.Lock()
	defer g.mu.Unlock()
	f(&g.state)
}

// Add makes a page as a person would.
func (g *GitHub) Add(r GitHubRelease) {
	g.With(func(*GitHubState) { g.add(&r) })
}

func (g *GitHub) add(r *GitHubRelease) {
	g.lastID++
	r.ID = g.lastID
	r.UploadURL = fmt.Sprintf("http://%s/api/uploads/%d{?name,label}", g.Proxy.Host, r.ID)
	g.state.Releases = append(g.state.Releases, r)
	g.publish(r)
}

func (g *GitHub) publish(r *GitHubRelease) {
	r.Immutable = !r.Draft && g.state.Immutable
	if !r.Draft && !r.Prerelease && r.MakeLatest != "false" {
		g.state.Latest = r.Tag
	}
}

// Pages returns copies of those of a tag.
func (g *GitHub) Pages(tag string) (pages []GitHubRelease) {
	g.With(func(s *GitHubState) {
		for _, r := range s.Releases {
			if r.Tag == tag {
				pages = append(pages, *r)
			}
		}
	})
	return pages
}

// Files returns the page's, by name.
func (r GitHubRelease) Files() Files {
	files := Files{}
	for _, a := range r.Assets {
		files[a.Name] = a.Content
	}
	return files
}

// exchange is one request, with the release that it names, if any.
type exchange struct {
	http.ResponseWriter
	*http.Request
	release *GitHubRelease
}

func answer[T any](e exchange, value T) { _ = json.NewEncoder(e.ResponseWriter).Encode(value) }

func (e exchange) fail(status int, code string) {
	http.Error(e.ResponseWriter, fmt.Sprintf(`{"errors": [{"code": %q}]}`, code), status)
}

func (e exchange) mayWrite() bool {
	return e.Request.Header.Get("Authorization") == "Bearer "+WriteToken
}

func (g *GitHub) routes() http.Handler {
	const repo = " /api/v3/repos/acme/demo"
	mux := http.NewServeMux()
	for pattern, handle := range map[string]func(exchange){
		"GET" + repo:                                 g.describe,
		"GET" + repo + "/git/ref/tags/{tag...}":      g.getRef,
		"GET" + repo + "/git/tags/{tag}":             g.getTag,
		"GET" + repo + "/releases":                   g.listReleases,
		"POST" + repo + "/releases":                  g.createRelease,
		"GET" + repo + "/releases/latest":            func(e exchange) { g.getPublic(e, g.state.Latest) },
		"GET" + repo + "/releases/{first}/{second}":  g.getBelow,
		"PATCH" + repo + "/releases/{id}":            g.changeRelease,
		"DELETE" + repo + "/releases/{id}":           g.deleteRelease,
		"DELETE" + repo + "/releases/assets/{asset}": g.deleteAsset,
		"POST /api/uploads/{id}":                     g.upload,

		"GET /acme/demo/releases/download/{tag}/{name}": g.download,
	} {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			g.mu.Lock()
			defer g.mu.Unlock()
			e := exchange{ResponseWriter: w, Request: r, release: g.byID(r.PathValue("id"))}
			switch {
			case r.Method != http.MethodGet && !e.mayWrite():
				e.fail(http.StatusForbidden, "Resource not accessible by integration")
			case r.PathValue("id") != "" && e.release == nil:
				e.fail(http.StatusNotFound, "missing")
			default:
				handle(e)
			}
		})
	}
	return mux
}

func (g *GitHub) byID(id string) *GitHubRelease {
	for _, r := range g.state.Releases {
		if fmt.Sprint(r.ID) == id {
			return r
		}
	}
	return nil
}

func (g *GitHub) getRef(e exchange) {
	if commit, ok := g.state.Tags[e.PathValue("tag")]; ok {
		answer(e, map[string]map[string]string{"object": {"type": "tag", "sha": "of-" + commit}})
	} else {
		e.fail(http.StatusNotFound, "missing")
	}
}

func (g *GitHub) getTag(e exchange) {
	commit := strings.TrimPrefix(e.PathValue("tag"), "of-")
	answer(e, map[string]map[string]string{"object": {"type": "commit", "sha": commit}})
}

func (g *GitHub) listReleases(e exchange) {
	visible := []*GitHubRelease{}
	for _, r := range slices.Backward(g.state.Releases) {
		if !r.Draft || e.mayWrite() {
			visible = append(visible, r)
		}
	}
	answer(e, visible)
}

func (g *GitHub) getPublic(e exchange, tag string) {
	for _, r := range g.state.Releases {
		if r.Tag == tag && !r.Draft {
			answer(e, r)
			return
		}
	}
	e.fail(http.StatusNotFound, "missing")
}

func (g *GitHub) getBelow(e exchange) {
	switch first, second := e.PathValue("first"), e.PathValue("second"); {
	case first == "tags":
		g.getPublic(e, second)
	case first == "assets":
		http.Redirect(e.ResponseWriter, e.Request, g.storage+"/"+second, http.StatusFound)
	case g.byID(first) == nil:
		e.fail(http.StatusNotFound, "missing")
	default: // a few at a time, so that a client must turn the pages
		const perPage = 4
		assets := g.byID(first).Assets
		page, _ := strconv.Atoi(e.URL.Query().Get("page"))
		if page*perPage < len(assets) {
			e.ResponseWriter.Header().Set("Link", `<next>; rel="next"`)
		}
		answer(e, assets[min(max(page-1, 0)*perPage, len(assets)):min(page*perPage, len(assets))])
	}
}

func (g *GitHub) download(e exchange) {
	for _, r := range g.state.Releases {
		for _, a := range r.Assets {
			if r.Tag == e.PathValue("tag") && !r.Draft && a.Name == e.PathValue("name") {
				http.Redirect(e.ResponseWriter, e.Request, fmt.Sprint(g.storage, "/", a.ID), http.StatusFound)
				return
			}
		}
	}
	e.fail(http.StatusNotFound, "missing")
}

func (g *GitHub) createRelease(e exchange) {
	var r GitHubRelease
	if json.NewDecoder(e.Body).Decode(&r) != nil || r.Tag == "" {
		e.fail(http.StatusUnprocessableEntity, "missing_field")
		return
	}
	g.add(&r)
	answer(e, r)
}

func (g *GitHub) changeRelease(e exchange) {
	wasDraft := e.release.Draft
	if json.NewDecoder(e.Body).Decode(e.release) != nil {
		e.fail(http.StatusBadRequest, "invalid")
		return
	}
	if wasDraft {
		g.publish(e.release)
	}
	g.updateLatest(e.release)
	answer(e, e.release)
}

// updateLatest follows make_latest. A prerelease is never the latest.
func (g *GitHub) updateLatest(r *GitHubRelease) {
	if r.MakeLatest == "true" && !r.Draft && !r.Prerelease {
		g.state.Latest = r.Tag
	}
	if r.Prerelease && g.state.Latest == r.Tag {
		g.state.Latest = ""
	}
	r.MakeLatest = ""
}

func (g *GitHub) deleteRelease(e exchange) {
	g.state.Releases = slices.DeleteFunc(g.state.Releases, func(r *GitHubRelease) bool { return r == e.release })
	e.WriteHeader(http.StatusNoContent)
}

func (g *GitHub) deleteAsset(e exchange) {
	isIt := func(a *GitHubAsset) bool { return fmt.Sprint(a.ID) == e.PathValue("asset") }
	for _, r := range g.state.Releases {
		if r.Immutable && slices.ContainsFunc(r.Assets, isIt) {
			e.fail(http.StatusUnprocessableEntity, "immutable")
			return
		}
		r.Assets = slices.DeleteFunc(r.Assets, isIt)
	}
	e.WriteHeader(http.StatusNoContent)
}

var unsafeInAsset = regexp.MustCompile(`[^A-Za-z0-9._+-]+`)

// upload lists a file while it arrives, and refuses an empty one, as GitHub's users report.
func (g *GitHub) upload(e exchange) {
	name := unsafeInAsset.ReplaceAllString(e.URL.Query().Get("name"), ".")
	content, err := io.ReadAll(e.Body)
	_, taken := e.release.Files()[name]
	switch {
	case err != nil || e.release.Immutable:
		e.fail(http.StatusUnprocessableEntity, "immutable")
		return
	case taken:
		e.fail(http.StatusUnprocessableEntity, "already_exists")
		return
	case len(content) == 0:
		e.fail(http.StatusUnprocessableEntity, "size must be greater than or equal to 1")
		return
	}
	g.lastID++
	a := &GitHubAsset{ID: g.lastID, Name: name, Size: len(content), State: "starter", Created: time.Now()}
	e.release.Assets = append(e.release.Assets, a)
	takes := g.state.UploadTime
	g.mu.Unlock()
	time.Sleep(takes)
	g.mu.Lock()
	if !slices.Contains(e.release.Assets, a) {
		e.fail(http.StatusNotFound, "missing")
		return
	}
	a.State, a.Content = "uploaded", string(content)
	if !g.state.NoDigests {
		a.Digest = "sha256:" + Sum(a.Content)
	}
	g.contents[fmt.Sprint("/", a.ID)] = a.Content
	answer(e, a)
}

func (g *GitHub) describe(e exchange) { answer(e, map[string]bool{"archived": g.state.Archived}) }
