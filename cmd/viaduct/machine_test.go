package main

import (
	"os"
	"testing"

	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

// block puts a folder that cannot be replaced where a file is to go. A full disk fails the same write.
func (p *project) block(name string) {
	Check(p.t, os.RemoveAll(p.path(name)))
	p.write(Files{name + "/in-the-way": ""})
}

func TestTheLocalCopyDoesNotDecideARelease(t *testing.T) {
	t.Parallel()
	registry := NewRegistry(t)
	store := t.TempDir()
	p := newProject(t, `
platforms: linux/amd64
components: app
attest: {sbom: true}
gates: {run: [sh, -c, 'grep -q complete "$VIADUCT_RECORD" && $SPOIL']}`).with("SPOIL=true")
	push := func(p *project, version string, more ...string) string {
		args := []string{"build", "--push", "--registry", registry.Host, "--store", store, "--version", version}
		return p.run(append(args, more...)...).stderr
	}

	out := push(p.with("SPOIL=mkdir -p dist/release.json/in-the-way"), "v1.0.0")
	Contains(t, out, "the release is published, but")
	p.checkWhole("v1.0.0", "--store", store)

	Check(t, os.RemoveAll(p.path("dist")))
	p.block("dist/.viaduct/candidate.json")
	p.write(Files{"dist/attestations": "a file"})
	Contains(t, push(p, "v1.1.0"), "gets no copy of the attestations")
	p.checkWhole("v1.1.0", "--store", store)

	Contains(t, push(p, "v1.2.0", "--dist", "go.mod/dist"), "cannot be used, so it gets no copy")
	p.checkWhole("v1.2.0", "--store", store)
	push(p, "v1.3.0", "--dist", "go.mod/dist", "--shard")
	p.run("publish", "--wait", "0s", "--store", store, "--version", "v1.3.0", "--dist", "go.mod/dist")
	p.checkWhole("v1.3.0", "--store", store)

	p.exits(1, "build", "--dist", "go.mod/dist")
}

func TestAnUnusableCacheIsAWarning(t *testing.T) {
	t.Parallel()
	temp := t.TempDir()
	p := newProject(t, "platforms: linux/amd64\ncomponents: app").with("TMPDIR=" + temp)
	p.run("build")
	want := p.digests()
	p.write(Files{"spoilt/notes": "a file"})
	for _, env := range [][]string{
		{"VIADUCT_CACHE=" + p.path("go.mod")},
		{"VIADUCT_CACHE=" + p.path("spoilt")},
		{"VIADUCT_CACHE=", "HOME="},
	} {
		Contains(t, p.with(env...).run("build").stderr, "going on without the cache")
		Equal(t, "digests", p.digests(), want)
		Contains(t, p.with(env...).run("verify", "oci:dist/oci").stderr, "going on without the cache")
	}
	readOnlyHome := p.with("VIADUCT_CACHE=", "GOCACHE=", "XDG_CACHE_HOME="+p.path("go.mod"))
	Contains(t, readOnlyHome.run("plan").stderr, "going on without Go's build cache")
	Equal(t, "temporary folders left", len(Must(os.ReadDir(temp))), 0)
}
