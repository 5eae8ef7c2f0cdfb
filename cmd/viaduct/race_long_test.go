//go:build long || integration

package main

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

// race has sixteen publishers push at once, with the registry's writes slowed at random.
func race(t *testing.T, p *project, store string) {
	registry := NewRegistry(t)
	proxy := NewProxy(t, registry.Host)
	proxy.Set(func(n int, w http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.Method == http.MethodPut && !strings.Contains(r.URL.String(), "sha256") {
			random := rand.New(rand.NewPCG(uint64(n), 0))
			time.Sleep(time.Duration(random.IntN(400)) * time.Millisecond)
		}
		next.ServeHTTP(w, r)
	})
	store = strings.ReplaceAll(store, "HOST", proxy.Host)
	p.write(Files{"build.yaml": "platforms: linux/amd64\ntags: ['{{.Version}}', latest]\ncomponents: [app, api]"})
	push := func(version string, more ...string) []string {
		args := []string{"build", "--push", "--registry", proxy.Host, "--store", store, "--version", version}
		return append(args, more...)
	}
	marked := func() string { return p.run("wait", "latest-ci.txt", "--store", store, "--timeout=0").stdout }
	p.run(push("v0.1.0")...)
	var publishers sync.WaitGroup
	for _, n := range rand.New(rand.NewPCG(1, 2)).Perm(16) {
		publishers.Go(func() {
			version := fmt.Sprintf("v1.%d.0", n)
			p.try(push(version, "--dist", fmt.Sprint("dist", n))...).check(t)
		})
	}
	publishers.Wait()
	Equal(t, "marker", marked(), "v1.15.0\n")
	for _, c := range []string{"app", "api"} {
		Equal(t, "latest", registry.Digest(c+":latest"), mustDigest(t, registry, c+":v1.15.0"))
	}

	// A rollback holds against the claims that the race has left.
	p.run("marker", "set", "latest-ci.txt", "v1.3.0", "--force", "--store", store)
	p.run(push("v1.3.1")...)
	Equal(t, "marker after a rollback", marked(), "v1.3.1\n")
}

func TestRaceInFolder(t *testing.T) {
	t.Parallel()
	race(t, newProject(t, ""), "store")
}

func TestRaceInRepository(t *testing.T) {
	t.Parallel()
	race(t, newProject(t, ""), "oci://HOST/store")
}

func TestLateTagIsPutBack(t *testing.T) {
	t.Parallel()
	r := newFaultRig(t)
	var once sync.Once
	overtaking := r.elsewhere()
	overtaken := make(chan struct{})
	r.proxy.Set(On("^PUT .*/manifests/latest", func(w http.ResponseWriter, req *http.Request, next http.Handler) {
		once.Do(func() { // the newer release runs from start to end while the older one's first write is under way
			r.proxy.Set(nil)
			overtaking.try(r.push("v3.0.0")...).check(t)
			close(overtaken)
		})
		<-overtaken
		next.ServeHTTP(w, req)
	}))
	Contains(t, r.run(r.push("v2.0.0")...).stderr, "back to v3.0.0", "left latest-ci.txt alone")
	for _, c := range components {
		Equal(t, "latest", r.registry.Digest("t0/"+c+":latest"), mustDigest(t, r.registry, "t0/"+c+":v3.0.0"))
	}
}

func TestRunsShareTheCache(t *testing.T) {
	t.Parallel()
	// A flag that is not tracked makes every run use the linker's folder.
	p := newProject(t, `
platforms: linux/amd64
components:
  - name: app
    outputs: binary
    go: {flags: -toolexec=env, ldflags: '-X main.version={{.Version}}'}`)
	stamp := func(n int) string { return fmt.Sprint("stamp-of-run-", n) }
	var runs sync.WaitGroup
	for n := range 6 {
		runs.Go(func() { p.try("build", "--version", stamp(n), "--dist", fmt.Sprint("dist", n)).check(t) })
	}
	runs.Wait()
	for n := range 6 {
		binary := p.read(fmt.Sprintf("dist%d/%s/linux/amd64/app", n, stamp(n)))
		Equal(t, "own stamp", strings.Contains(binary, stamp(n)), true)
	}
}
