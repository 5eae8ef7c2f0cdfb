//go:build integration

package main

import (
	"io"
	"math/rand/v2"
	"net/http"
	"sync"
	"testing"
	"time"

	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

// twinsProject has a file that takes several requests to send, and provenance that differs from run to run.
func twinsProject(t *testing.T, keys string) *project {
	p := newProject(t, keys+`
platforms: linux/amd64
components: [{name: app, outputs: binary}]
attest: {provenance: true}
assets: large
`)
	large := Must(io.ReadAll(io.LimitReader(rand.NewChaCha8([32]byte{}), 17<<20)))
	p.write(Files{"large": string(large)})
	p.commit("v1.0.0")
	return p
}

// raceTwins releases one commit from two machines at once. Both must succeed.
func (p *project) raceTwins(store string, environ ...string) {
	var twins sync.WaitGroup
	for _, run := range []string{"branch", "tag"} {
		twin := p.elsewhere().with(environ...).with("CI_PIPELINE_URL=https://example.com/" + run)
		twins.Go(func() { twin.try("build", "--push", "--store", store).check(p.t) })
	}
	twins.Wait()
	p.with(environ...).run("verify", "--release", "v1.0.0", "--store", store)
}

// together holds the first request that matches until a second one comes, so that the runs are sure to overlap.
func together(pattern string) Hook {
	meet, met := make(chan struct{}), make(chan struct{})
	var once sync.Once
	return On(pattern, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		select {
		case meet <- struct{}{}:
			once.Do(func() { close(met) })
		case <-meet:
		case <-met:
		case <-time.After(20 * time.Second):
		}
		next.ServeHTTP(w, r)
	})
}

func TestTwinsOnEveryStore(t *testing.T) {
	t.Parallel()
	t.Run("a folder", func(t *testing.T) { twinsProject(t, "").raceTwins(t.TempDir()) })
	t.Run("oci", func(t *testing.T) { twinsProject(t, "").raceTwins("oci://" + NewRegistry(t).Host + "/store") })
	for name, start := range map[string]func(testing.TB) Bucket{"S3": S3, "GCS": GCS, "Azure": Azure} {
		t.Run(name, func(t *testing.T) {
			bucket := start(t)
			proxy := Acting(t, bucket.Host, together(`^PUT .*comp=blocklist|^POST .*(uploadId=|resumable)`))
			query, environ := bucket.Settings(proxy.Host, Secret)
			twinsProject(t, "").raceTwins(bucket.Scheme+"://releases/ci"+query, environ...)
		})
	}
}

func TestTwinsOnEveryForge(t *testing.T) {
	t.Parallel()
	t.Run("GitHub", func(t *testing.T) {
		g := NewGitHub(t)
		p := twinsProject(t, "forge: {kind: github, url: '"+g.URL+"'}")
		commit := p.head()
		g.With(func(s *GitHubState) { s.Tags["v1.0.0"], s.Immutable, s.UploadTime = commit, true, time.Second/3 })
		g.Proxy.Set(together("^POST /api/uploads"))
		p.raceTwins(t.TempDir(), "GITHUB_TOKEN="+WriteToken)
		Equal(t, "pages", len(g.Pages("v1.0.0")), 1)
	})
	t.Run("GitLab", func(t *testing.T) {
		g := NewGitLab(t)
		p := twinsProject(t, "forge: {kind: gitlab, url: '"+g.URL+"'}")
		commit := p.head()
		g.With(func(s *GitLabState) { s.Tags["v1.0.0"], s.NoDuplicates = commit, true })
		g.Proxy.Set(together("^PUT .*/large"))
		p.raceTwins(t.TempDir(), "GITLAB_TOKEN="+WriteToken)
	})
	t.Run("Gitea", func(t *testing.T) {
		r := newGiteaRig(t, "")
		r.tag("v1.0.0")
		var twins sync.WaitGroup
		for range 2 {
			twin := *r.project
			twins.Go(func() { twin.try("build", "--push", "--dist", t.TempDir()).check(t) })
		}
		twins.Wait()
		r.run("verify", "--release", "v1.0.0")
	})
}
