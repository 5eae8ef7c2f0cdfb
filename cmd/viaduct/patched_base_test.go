package main

import (
	"testing"

	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

func TestARerunOnAPatchedBase(t *testing.T) {
	t.Parallel()
	registry := NewRegistry(t)
	mirror := NewProxy(t, registry.Host)
	registry.Push("base:1", namedIndex("linux/amd64", "linux/arm64"))
	p := newProject(t, `{platforms: linux/amd64, components: [{name: app, image: {base: "bases.test/base:1"}}]}`)
	through := "--mirror=bases.test=" + mirror.Host
	places := []string{"--registry", registry.Host, "--store", t.TempDir(), through}
	push := append([]string{"build", "--push", "--version=v1.0.0"}, places...)
	p.run(push...)
	want := p.digests()

	// Only a platform that the release lacks is patched.
	registry.Push("base:1", Index(named("linux/amd64"), Shell("linux/arm64")))
	Lacks(t, p.run(push...).stderr, "has moved")
	locked := p.elsewhere()
	locked.run("lock", through)
	locked.run(push...)

	registry.Push("base:1", Index(Shell("linux/amd64"), Shell("linux/arm64")))
	said := p.run(push...).stderr
	Contains(t, said, "warning: base bases.test/base:1 has moved", "app linux/amd64: kept on its earlier base")
	Equal(t, "digests", p.digests(), want)

	mirror.Set(Refuse("/manifests/1$", 503, "UNAVAILABLE"))
	Contains(t, p.run(push...).stderr, "whether they have moved is not known")
	mirror.Set(nil)

	p.run("lock", through)
	refusal := p.exits(3, push...).stderr
	Contains(t, refusal, "build.lock pins another image of bases.test/base:1", "a version of its own")
	p.run(append(push, "--force")...)
	Lacks(t, p.digests(), want)
}
