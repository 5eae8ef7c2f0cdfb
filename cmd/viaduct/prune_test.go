package main

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"testing"

	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

// pushCommits releases n new commits, and returns their versions.
func (r releaseRig) pushCommits(n int) (versions []string) {
	for range n {
		r.commit()
		versions = append(versions, r.push())
	}
	return versions
}

func TestPruneListsAndThenDeletes(t *testing.T) {
	t.Parallel()
	r := newReleaseRig(t, movingNames+"retention: {keepLast: 2}\n")
	r.commit("v1.0.0")
	r.push()
	builds := r.pushCommits(4)
	r.run("marker", "set", "demo.txt", builds[0])
	before := r.listed()

	out := r.run("prune").stdout
	Contains(t, out, "the marker demo.txt names it", builds[1], "would delete 1 of 5 releases", "pass --yes")
	Contains(t, r.run("prune", "--keep-for=1h", "--yes").stdout, "deleted 0 of 5")
	Equal(t, "the releases", r.listed(), before)

	stranger := emptyProject(t)
	Contains(t, stranger.exits(2, "prune", "--store", r.store, "--yes").stderr, "say what to keep")
	for _, flag := range []string{"--keep-last=0", "--keep-last=", "--keep-for=6m", "--store=dist"} {
		r.exits(2, "prune", "--yes", flag)
	}
	out = stranger.run("prune", "--store", r.store, "--keep-last=1", "--yes", "--json").stdout
	Contains(t, out, `"action": "deleted"`, `"reason": "gitTag"`)
	for _, version := range builds[1:3] {
		Lacks(t, r.listed(), version)
		Equal(t, "the tag of "+version, r.holder(version), "")
	}
	for _, version := range []string{"v1.0.0", builds[0], builds[3]} {
		r.run("verify", "--release", version)
	}
}

func TestARerunLeavesNothingOfTheRunThatFailed(t *testing.T) {
	t.Parallel()
	r := newReleaseRig(t, movingNames+`gates: {run: [sh, -c, 'test -z "$FAIL"']}`)
	r.commit("v1.0.0")
	staged := func() int { return len(Must(filepath.Glob(r.store + "/v1.0.0/.staged/*"))) }
	r.with("FAIL=yes", "MODE=other", "CGO_ENABLED=0", "GOFLAGS=-tags=other").try("build", "--push")
	Equal(t, "the failed run has left files", staged() > 0, true)
	r.push()
	Equal(t, "staged files", staged(), 0)
}

func TestPruneTakesTheReleaseThatARunIsReusing(t *testing.T) {
	t.Parallel()
	registry, store := NewRegistry(t), t.TempDir()
	proxy := NewProxy(t, registry.Host)
	p := newProject(t, fmt.Sprintf("platforms: linux/amd64\nregistry: %s\nstore: %s", proxy.Host, store)+movingNames)
	p.commit("v1.0.0")
	p.commit()
	p.run("build", "--push")
	reused := p.release().Version
	p.commit()
	slow := p.elsewhere()
	p.write(Files{"cmd/app/main.go": program("newer")})
	p.commit()

	// The slow run has found its layer. A newer release then takes the marker, and prune takes the older one.
	var once sync.Once
	overtake := make(chan struct{})
	overtaken := make(chan struct{})
	layer := layerOf(t, p.release().Components[0].Images[0])
	proxy.Set(On("^HEAD .*/blobs/"+layer.String(), func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		once.Do(func() {
			close(overtake)
			<-overtaken
		})
		next.ServeHTTP(w, r)
	}))
	result := make(chan outcome)
	go func() { result <- slow.try("build", "--push", "--reuse") }()
	select {
	case <-overtake:
	case out := <-result:
		t.Fatalf("the run never asked for the layer\n%s", out.stderr)
	}
	proxy.Set(nil)
	p.try("build", "--push").check(t)
	p.try("prune", "--keep-last=1", "--yes").check(t)
	close(overtaken)

	out := <-result
	out.check(t)
	Contains(t, out.stderr, "reused")
	_, err := os.Stat(filepath.Join(store, reused))
	Equal(t, "the reused release has gone", os.IsNotExist(err), true)
	slow.run("verify", "--release", slow.release().Version, "--rebuild")
}
