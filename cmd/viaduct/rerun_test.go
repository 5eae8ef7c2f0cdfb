package main

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

func TestRerunWritesNothing(t *testing.T) {
	t.Parallel()
	r := newFaultRig(t)
	r.run(r.push("v2.0.0")...)
	stamps := func() (all string) {
		Check(t, filepath.Walk(r.store(), func(path string, info os.FileInfo, err error) error {
			all += fmt.Sprintln(path, info.ModTime())
			return err
		}))
		return all
	}
	before := stamps()
	r.proxy.Set(nil)
	r.run(r.push("v2.0.0")...)
	r.elsewhere().run(r.push("v2.0.0")...)
	Equal(t, "writes", fmt.Sprint(r.proxy.Requests(Writes)), "[]")
	Equal(t, "the store", stamps(), before)
}

func TestRerunMendsDeletions(t *testing.T) {
	t.Parallel()
	r := newFaultRig(t)
	r.run(r.push("v2.0.0")...)
	images := r.release().Components[0].Images
	r.registry.Delete("t0/app", "blobs", layerOf(t, images[0]))
	r.registry.Delete("t0/app", "manifests", images[1].Digest)
	r.exits(3, "marker", "show", "--store", r.store())
	r.run(r.push("v2.0.0")...)
	r.run("marker", "show", "--store", r.store())
}

func TestTheRecordPinsTheBase(t *testing.T) {
	t.Parallel()
	r := newFaultRig(t)
	base := r.registry.Push("base:1", namedIndex("linux/amd64", "linux/arm64"))
	r.write(Files{"build.yaml": "components: [{name: app, image: {base: " + base + "}}]"})
	r.run("build", "--version", "v2.0.0")
	want := r.digests()
	r.proxy.Set(Refuse("^PUT .*/manifests/v2.0.0", 503, "UNAVAILABLE"))
	Contains(t, r.exits(1, r.push("v2.0.0", "--retry-for=0")...).stderr, "run the same command again")
	r.proxy.Set(nil)
	r.registry.Push("base:1", Index(Shell("linux/amd64"), Shell("linux/arm64")))
	other := r.elsewhere()
	other.run(r.push("v2.0.0")...)
	Equal(t, "digests after the base moved", other.digests(), want)
	other.run(r.push("v2.0.0", "--force")...)
	Lacks(t, other.digests(), want)
}

func TestTaggedImagesPinTheBase(t *testing.T) {
	t.Parallel()
	registry := NewRegistry(t)
	proxy := NewProxy(t, registry.Host)
	base := registry.Push("base:1", namedIndex("linux/amd64", "linux/arm64"))
	p := newProject(t, `
tags: [latest, "{{.Version}}", "{{.Version}}-full"]
defaults: {image: {base: "`+base+`"}}
attest: {sbom: true, provenance: true}
components: [app, api]`)
	p.commit("v1.0.0")
	push := []string{"build", "--push", "--registry", proxy.Host, "--retry-for=0"}
	p.run("build")
	want, appDigest := p.digests(), p.release().Components[0].Digest.String()

	proxy.Set(Refuse("^PUT .*/manifests/v1.0.0$", 503, "UNAVAILABLE"))
	p.exits(1, push...)
	Equal(t, "tags that came before the first", fmt.Sprint(proxy.Requests("^PUT .*-full$")), "[]")

	// As if the run had stopped between the two components' tags.
	registry.Push("app:v1.0.0", registry.Index("app@"+appDigest))
	proxy.Set(nil)
	registry.Push("base:1", Index(Shell("linux/amd64"), Shell("linux/arm64")))

	fresh := p.elsewhere()
	Contains(t, fresh.run(push...).stderr, "has moved")
	Equal(t, "digests after the base moved", fresh.digests(), want)
	Contains(t, want, mustDigest(t, registry, "api:latest"))
	Lacks(t, fresh.read("dist/release.json"), mustDigest(t, registry, "base:1"))
	fresh.run(push...)
	Equal(t, "digests by that run's record", fresh.digests(), want)

	forced := p.elsewhere()
	forced.run(append(push, "--force")...)
	Lacks(t, forced.digests(), want)
}

func TestAPreviewsImagesPinNoBase(t *testing.T) {
	t.Parallel()
	registry := NewRegistry(t)
	base := registry.Push("base:1", named("linux/amd64"))
	p := newProject(t, `{platforms: linux/amd64, components: [{name: app, image: {base: "`+base+`"}}]}`)
	p.commit("v1.0.0")
	p.commit()
	push := []string{"build", "--push", "--registry", registry.Host, "--store", t.TempDir()}
	p.with("GITHUB_ACTIONS=true", "GITHUB_EVENT_NAME=pull_request", "GITHUB_REF=refs/pull/1/merge").run(push...)
	Equal(t, "the first run is a preview", p.release().IsPreview(), true)
	registry.Push("base:1", Shell("linux/amd64"))
	p.run(push...)
	Contains(t, p.release().Components[0].Images[0].Base, mustDigest(t, registry, "base:1"))
}
