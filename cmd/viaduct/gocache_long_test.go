//go:build long || integration

package main

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

// A shared cache stands in for the user's own, so each run that misses it compiles the runtime. These tests have few.

func TestGoCacheInARegistry(t *testing.T) {
	t.Parallel()
	registry := NewRegistry(t)
	proxy := NewProxy(t, registry.Host)
	store := "oci://" + proxy.Host + "/store"
	p := newProject(t, `
registry: `+registry.Host+`
store: `+store+`
goCache: {to: "`+store+`"}
platforms: linux/amd64
attest: {provenance: true}
components: [{name: app, go: {ldflags: "-X main.version={{.Version}}"}}]`)
	p.commit("v1.0.0")
	Contains(t, p.run("plan").stdout, "a miss: nothing has been written there")

	// The packs have arrived, and no index names them.
	p.killThrough(proxy, []string{"build", "--push"}, func(_ int, r *http.Request) bool {
		return r.Method == http.MethodPut && strings.Contains(r.URL.Path, "manifests/go-cache__packs")
	})
	proxy.Set(nil)
	p.write(Files{"cmd/app/main.go": program("edited")})
	p.commit("v1.1.0")
	Lacks(t, p.run("build", "--push").stderr, "warning")
	Equal(t, "packs of a run that compiled it all", len(p.release().Packs), 0)

	p.write(Files{"cmd/app/main.go": program("edited again")})
	p.commit("v1.2.0")
	fresh := p.elsewhere()
	Contains(t, fresh.run("plan").stdout, "to fetch, in 2 packs")
	log := fresh.run("build", "--push").stderr
	Contains(t, log, " from the cache, 1 compiled;")
	Lacks(t, log, "warning")
	p.run("build", "--no-cache", "--dist", "dist")
	Equal(t, "digests against those of Go's own cache", fresh.digests(), p.digests())
	packs := fresh.release().Packs
	Equal(t, "packs in the record", len(packs), 1)
	Contains(t, fresh.read("dist/attestations/app.provenance.json"), `"go-cache"`, packs[0].Hex)
	fresh.checkWhole("v1.2.0")

	proxy.Set(nil)
	Contains(t, fresh.run("build", "--version", "v1.3.0").stderr, " 0 compiled; 0 B fetched, 0 B sent")
	Equal(t, "packs of a run that fetched none", len(fresh.release().Packs), 1)

	cacheWrites := func(who *project, args ...string) int {
		proxy.Set(nil)
		who.run(args...)
		return len(proxy.Requests("^PUT .*go-cache"))
	}
	fresh.write(Files{"cmd/app/main.go": program("uncommitted")})
	Equal(t, "writes of a dirty tree", cacheWrites(fresh, "build", "--push"), 0)
	fresh.commit()
	Equal(t, "writes of a local build", cacheWrites(fresh, "build"), 0)
	pullRequest := fresh.with("GITHUB_ACTIONS=true", "GITHUB_REF=refs/pull/1/merge", "GITHUB_EVENT_NAME=pull_request")
	Equal(t, "writes of a pull request", cacheWrites(pullRequest, "build", "--push", "--version", "v1.4.0-pr.1"), 0)
	cached := []string{"build", "--go-cache-to", store, "--version", "v1.4.0"}
	Equal(t, "writes with the flag, of a binary that is cached", cacheWrites(fresh, cached...), 2)

	proxy.Set(On("^GET .*/store/blobs/", func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		_, _ = w.Write([]byte("other bytes"))
	}))
	Contains(t, fresh.run(cached...).stderr, "it is damaged")
	Equal(t, "indexes written in place of a damaged one", len(proxy.Requests("^PUT .*go-cache__indexes")), 1)
	proxy.Set(nil)

	Contains(t, p.run("cache", "prune", "--go-cache", store).stdout, "0 packs", "2 in use")
}

func TestGoCacheInTheCheckout(t *testing.T) {
	t.Parallel()
	p := newProject(t, `
platforms: linux/amd64
goCache: {from: .cache/go}
components: [{name: app, image: {files: [{src: ., dst: /src}]}}]`)
	p.run("build", "--no-cache")
	want := p.digests()
	Lacks(t, p.elsewhere().run("plan").stdout, "to fetch")

	writer := p.elsewhere()
	runAction(writer, map[string]string{"go-cache-to": ".cache/go", "version": "dev"}).succeeded(t)
	Equal(t, "digests of the run that wrote it", writer.digests(), want)
	reader := writer.elsewhere()
	inputs := map[string]string{"go-cache-from": "missing\n.cache/go\n", "version": "dev"}
	Contains(t, runAction(reader, inputs).succeeded(t).log, " 0 compiled;")
	Equal(t, "digests of the run that read it", reader.digests(), want)

	damaged := writer.elsewhere()
	for _, pack := range Must(filepath.Glob(damaged.path(".cache/go/go-cache/packs/*"))) {
		Check(t, os.Truncate(pack, Must(os.Stat(pack)).Size()/2))
	}
	log := damaged.run("build").stderr
	Equal(t, "warnings of cut packs", strings.Count(log, "warning"), 1)
	Contains(t, log, " 0 from the cache,")
	Equal(t, "digests after cut packs", damaged.digests(), want)
}
