//go:build long || integration

package main

import (
	"fmt"
	"os"
	"testing"

	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

func TestReuse(t *testing.T) {
	t.Parallel()
	registry := NewRegistry(t)
	store := t.TempDir()
	proxy := NewProxy(t, registry.Host)
	config := func(api string) string {
		return fmt.Sprintf(`
registry: %s
store: %s
components:
  - {name: app, outputs: [image, binary]}
  - %s
  - {name: worker, outputs: binary}`, proxy.Host, store, api)
	}
	p := newProject(t, config("api"))
	Contains(t, p.run("build", "--push", "--reuse", "--version", "v1.0.0").stderr, "nothing to reuse")
	release := func(version string) (stderr string) {
		fresh := p.elsewhere()
		proxy.Set(nil)
		stderr = fresh.run("build", "--push", "--reuse", "--version", version).stderr
		p.run("build", "--no-cache", "--version", version)
		Equal(t, "digests against a full build's", fresh.digests(), p.digests())
		return stderr
	}
	layer := layerOf(t, p.release().Components[1].Images[0])
	Contains(t, p.elsewhere().run("plan", "--reuse").stdout, "reused")
	Lacks(t, release("v1.1.0"), "compiling")
	Equal(t, "transfers of a reused layer", len(proxy.Requests("^(GET|PUT|POST) .*"+layer.Hex)), 0)

	p.write(Files{"cmd/app/main.go": program("edited")})
	log := release("v1.2.0")
	Contains(t, log, "compiling app for linux/amd64", "api linux/amd64: reused", "worker linux/arm64: reused")

	registry.Delete("api", "blobs", layer)
	Check(t, os.WriteFile(store+"/v1.2.0/linux/arm64/worker", []byte("damaged"), 0o644))
	log = release("v1.3.0")
	Contains(t, log, "compiling api for linux/amd64", "compiling worker for linux/arm64", "api linux/arm64: reused")

	p.write(Files{"build.yaml": config("{name: api, go: {path: /moved}}")})
	Lacks(t, release("v1.4.0"), "compiling")
}
