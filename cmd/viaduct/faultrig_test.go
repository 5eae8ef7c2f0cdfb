package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/v1/validate"

	"github.com/viaduct-build/viaduct/internal/record"
	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

var components = []string{"app", "api", "worker"}

// faultRig releases three components through a proxy. Each trial has repositories and a store of its own.
type faultRig struct {
	*project
	registry *Registry
	proxy    *Proxy
	trial    int
}

func newFaultRig(t *testing.T) *faultRig {
	registry := NewRegistry(t)
	p := newProject(t, `
tags: ['{{.Version}}', latest]
defaults: {go: {ldflags: -s -w}}
components: [app, api, {name: worker, outputs: [image, binary]}]`)
	return &faultRig{project: p, registry: registry, proxy: NewProxy(t, registry.Host)}
}

func (r *faultRig) store() string { return r.path(fmt.Sprint("store", r.trial)) }

func (r *faultRig) push(version string, more ...string) []string {
	registry := fmt.Sprintf("%s/t%d", r.proxy.Host, r.trial)
	args := []string{"build", "--push", "--registry", registry, "--store", r.store(), "--version", version}
	return append(args, more...)
}

// stored returns a version's record in the trial's store.
func (r *faultRig) stored(version string) *record.Release {
	text := Must(os.ReadFile(filepath.Join(r.store(), version, "release.json")))
	return decodeRelease(string(text))
}

// next starts a trial in which an older release, without the layers of the new one, holds "latest" and the marker.
func (r *faultRig) next() {
	r.trial++
	r.proxy.Set(nil)
	r.run(r.push("v1.0.0", "-f", "old.yaml")...)
}

// checkPromises asserts that no tag names an incomplete index, and that the marker names a whole release.
func (r *faultRig) checkPromises() {
	r.t.Helper()
	path := func(component, ref string) string { return fmt.Sprintf("t%d/%s%s", r.trial, component, ref) }
	tagged := 0
	for _, c := range components {
		for _, tag := range []string{":v2.0.0", ":latest"} {
			if r.registry.Get(path(c, tag)) == nil {
				continue
			}
			index := r.registry.Index(path(c, tag))
			Check(r.t, validate.Index(index, validate.Fast))
			if Must(index.IndexManifest()).Annotations["org.opencontainers.image.version"] == "v2.0.0" {
				tagged++
				Equal(r.t, "platforms", platformsOf(index), "linux/amd64 linux/arm64")
			}
		}
	}
	version := strings.TrimSpace(marker(r.store(), "latest-ci.txt"))
	release := r.stored(version)
	Equal(r.t, "the marked release is complete", release.Complete, true)
	for _, c := range release.Components {
		Equal(r.t, "the marked release's tag", r.registry.Digest(path(c.Name, ":"+version)), c.Digest.String())
	}
	for _, f := range release.Files {
		Equal(r.t, f.Name, Must(os.Stat(filepath.Join(r.store(), version, f.Name))).Size(), f.Size)
	}
	if tagged > 0 { // one tag means that every component is there
		for _, c := range r.stored("v2.0.0").Components {
			Check(r.t, validate.Index(r.registry.Index(path(c.Name, "@"+c.Digest.String())), validate.Fast))
		}
	}
}

func (r *faultRig) finish(want string) {
	r.t.Helper()
	r.checkPromises()
	r.proxy.Set(nil)
	r.run(r.push("v2.0.0")...)
	Equal(r.t, "digests after the rerun", r.digests(), want)
	Equal(r.t, "marker after the rerun", marker(r.store(), "latest-ci.txt"), "v2.0.0\n")
	for _, c := range r.release().Components {
		Equal(r.t, "latest", r.registry.Digest(fmt.Sprintf("t%d/%s:latest", r.trial, c.Name)), c.Digest.String())
	}
}

// clean returns the digests and the number of requests of a release with no fault.
func (r *faultRig) clean() (digests string, requests int) {
	r.write(Files{"old.yaml": `
tags: ['{{.Version}}', latest]
platforms: linux/amd64
defaults:
  image: {base: scratch}
  go: {ldflags: -s -w, path: /old}
components: [app, api, worker]`})
	r.run("build") // so that this run too is without the check that comes before a compile
	r.next()
	r.proxy.Set(nil)
	r.run(r.push("v2.0.0")...)
	return r.digests(), len(r.proxy.Requests(""))
}
