package main

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

// newPageRig releases nothing but bundles, and needs no registry.
func newPageRig(t *testing.T, forgeKeys string) *githubRig {
	r := &githubRig{github: NewGitHub(t)}
	r.project = newProject(t, `
forge: {url: "`+r.github.URL+`", kind: github`+forgeKeys+`}
platforms: linux/amd64
components: [{name: app, outputs: bundle, go: {ldflags: "-s -w -X main.version={{.Env.STAMP}}"}}]
`).with("GITHUB_TOKEN="+WriteToken, "STAMP=1")
	return r
}

func TestLatestAndPrerelease(t *testing.T) {
	t.Parallel()
	r := newPageRig(t, "")
	r.github.With(func(s *GitHubState) { s.Immutable = true })
	for _, tag := range []string{"v2.0.0", "v1.9.1", "v3.0.0-rc.1"} {
		r.tag(tag)
		r.run("build", "--push")
		r.github.With(func(s *GitHubState) { Equal(t, "the latest after "+tag, s.Latest, "v2.0.0") })
		Equal(t, tag+" is a prerelease", r.page(tag).Prerelease, tag == "v3.0.0-rc.1")
	}
	r.run("build", "--push")
	Contains(t, r.with("STAMP=2").exits(1, "build", "--push", "--force").stderr, "is immutable")
}

func TestAPageThatAPersonMade(t *testing.T) {
	t.Parallel()
	r := newPageRig(t, "")
	for tag, isDraft := range map[string]bool{"v1.0.0": true, "v1.1.0-rc.1": false} {
		r.tag(tag)
		r.github.Add(GitHubRelease{Tag: tag, Body: "my notes", Draft: isDraft})
		r.run("build", "--push")
		page := r.page(tag)
		Equal(t, "the notes", page.Body, "my notes")
		Equal(t, "it is a draft", page.Draft, false)
		Equal(t, "it is a prerelease", page.Prerelease, !isDraft)
		checkSums(t, page.Files(), 1)
	}
	Contains(t, r.with("STAMP=2").exits(1, "build", "--push").stderr, "is public already, with other content")
	r.with("STAMP=2").run("build", "--push", "--force")
	version := r.release().Version
	Equal(t, "what is forced", r.page(version).Files()["SHA256SUMS"], r.read("dist/"+version+"/SHA256SUMS"))
}

func TestARerunFinishesTheSameDraft(t *testing.T) {
	t.Parallel()
	r := newPageRig(t, ", draft: true")
	r.tag("v1.0.0")
	r.run("build", "--push")
	first := r.page("v1.0.0")
	Equal(t, "it is a draft", first.Draft, true)
	r.github.Add(GitHubRelease{Tag: "v1.0.0", Body: first.Body, Draft: true}) // as a racing run's
	r.github.With(func(s *GitHubState) {                                      // as an upload that failed an hour ago
		s.Releases[0].Assets[0].State = "starter"
		s.Releases[0].Assets[0].Created = time.Now().Add(-time.Hour)
	})

	var limited atomic.Bool
	r.github.Proxy.Set(On("^POST /api/uploads", func(w http.ResponseWriter, req *http.Request, next http.Handler) {
		if limited.Swap(true) {
			next.ServeHTTP(w, req)
			return
		}
		w.Header().Set("Retry-After", "1")
		http.Error(w, "You have exceeded a secondary rate limit", http.StatusForbidden)
	}))
	Contains(t, r.run("build", "--push").stderr, "retrying in 1")
	Equal(t, "the draft that stays", r.page("v1.0.0").ID, first.ID)
	Equal(t, "uploads, with the one that was refused", len(r.github.Proxy.Requests("^POST /api/uploads")), 2)
	checkSums(t, r.page("v1.0.0").Files(), 1)

	r.github.With(func(s *GitHubState) { s.Releases[0].Assets[0].Name = "old.txt" })
	Contains(t, r.run("build", "--push").stderr, `"old.txt", which is no part of this release`)
}

func TestLostRepliesLeaveOnePage(t *testing.T) {
	t.Parallel()
	r := newPageRig(t, "")
	r.tag("v1.0.0")
	var writes atomic.Int32
	r.github.Proxy.Set(On(Writes, func(w http.ResponseWriter, req *http.Request, next http.Handler) {
		if req.ContentLength > int64(len("{}")) && writes.Add(1) <= 4 { // the draft, two files, and its publishing
			LoseReply(w, req, next)
		} else {
			next.ServeHTTP(w, req)
		}
	}))
	r.run("build", "--push")
	Equal(t, "it is a draft", r.page("v1.0.0").Draft, false)
	checkSums(t, r.page("v1.0.0").Files(), 1)
}

func TestADraftHoldsBackTheMovingNames(t *testing.T) {
	t.Parallel()
	g := NewGitHub(t)
	r := newReleaseRig(t, "forge: {url: '"+g.URL+"', kind: github, draft: true}"+movingNames)
	r.project = r.with("GITHUB_TOKEN=" + WriteToken)
	for i, finish := range []string{"build --push", "publish --version v1.1.0"} {
		tag := fmt.Sprintf("v1.%d.0", i)
		r.commit(tag)
		commit := r.head()
		g.With(func(s *GitHubState) { s.Tags[tag] = commit })
		Contains(t, r.run("build", "--push").stderr, "as a draft")
		r.run(strings.Fields(finish)...) // too early
		Equal(t, "the version tag", r.holder(tag), tag)
		Lacks(t, r.holder("latest")+r.marked(), tag)
		Contains(t, r.listed(), tag+" draft [] []")

		g.With(func(s *GitHubState) { s.Releases[len(s.Releases)-1].Draft = false })
		r.run(strings.Fields(finish)...)
		Equal(t, "latest and the marker", r.holder("latest")+" "+r.marked(), tag+" "+tag)
	}
}

func TestGeneratedNotesFollowAForcedRelease(t *testing.T) {
	t.Parallel()
	g := NewGitHub(t)
	r := newReleaseRig(t, "forge: {url: '"+g.URL+"', kind: github}"+movingNames)
	r.project = r.with("GITHUB_TOKEN=" + WriteToken)
	r.commit("v1.0.0")
	commit := r.head()
	g.With(func(s *GitHubState) { s.Tags["v1.0.0"] = commit })
	r.push()
	r.with("MODE=2").run("build", "--push", "--force")
	Contains(t, g.Pages("v1.0.0")[0].Body, mustDigest(t, r.registry, "app:v1.0.0"))

	g.With(func(s *GitHubState) { s.Releases[0].Body = "Mind this.\n" + s.Releases[0].Body })
	r.with("MODE=3").run("build", "--push", "--force")
	Contains(t, g.Pages("v1.0.0")[0].Body, "Mind this.")
}
