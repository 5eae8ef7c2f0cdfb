package main

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"

	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

func TestBasePerPlatform(t *testing.T) {
	t.Parallel()
	registry := NewRegistry(t)
	registry.Push("base:latest-amd64", named("linux/amd64"))
	p := newProject(t, `
components:
  - name: app
    image: {base: "docker.io/acme/base:latest-{{.Arch}}"}
    overrides: [{platforms: linux/aarch64, image: {base: "oci:bases:arm"}}]`)
	bases := Must(layout.Write(p.path("bases"), empty.Index))
	asArm := layout.WithAnnotations(map[string]string{"org.opencontainers.image.ref.name": "arm"})
	Check(t, bases.AppendIndex(namedIndex("linux/arm64"), asArm))
	p.run("build", "--push", "--registry", registry.Host, "--mirror", "docker.io/acme="+registry.Host)
	for _, platform := range []string{"linux/amd64", "linux/arm64"} {
		Equal(t, "base", Contents(t, registry.Image("app:dev", platform))["which"].Content, platform)
	}
	pinned := "docker.io/acme/base:latest-amd64@" + mustDigest(t, registry, "base:latest-amd64")
	Equal(t, "recorded base", p.release().Components[0].Images[0].Base, pinned)
}

func TestBaseTraffic(t *testing.T) {
	t.Parallel()
	registry := NewRegistry(t)
	proxy := NewProxy(t, registry.Host)
	base := named("linux/amd64")
	registry.Push("base:1", Index(base))
	layer := Must(Must(base.Layers())[0].Digest()).Hex
	const config = `
platforms: linux/amd64
defaults: {image: {base: %s/base:1, trustBase: %t}}
components: [app, api, worker]`

	p := newProject(t, fmt.Sprintf(config, proxy.Host, false))
	p.run("build")
	Equal(t, "look-ups of the tag", len(proxy.Requests("^GET /v2/base/manifests/1")), 1)
	// The registry in memory shares blobs among repositories, so hide this one from them.
	proxy.Set(On("^HEAD /v2/out/.*"+layer, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		repo, _, _ := strings.Cut(r.URL.Path, "/blobs/")
		if len(proxy.Requests("^POST "+repo+".*mount=")) == 0 {
			http.NotFound(w, r)
			return
		}
		next.ServeHTTP(w, r)
	}))
	p.run("build", "--push", "--registry", proxy.Host+"/out")
	Equal(t, "second downloads", len(proxy.Requests("^GET .*"+layer)), 0)
	Equal(t, "mounts", len(proxy.Requests("^POST .*from=base&mount=sha256%3A"+layer)), 3)

	proxy.Set(nil)
	newProject(t, fmt.Sprintf(config, proxy.Host, true)).run("build", "--push", "--registry", proxy.Host+"/out")
	Equal(t, "downloads of a trusted base", len(proxy.Requests("^GET .*"+layer)), 0)
}
