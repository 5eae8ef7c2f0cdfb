package main

import (
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

func TestTagsOfOthers(t *testing.T) {
	t.Parallel()
	r := newFaultRig(t)
	r.registry.Push("t0/app:latest", Shell("linux/amd64"))
	r.registry.Push("t0/api:v2.0.0", Shell("linux/amd64"))
	Contains(t, r.exits(1, r.push("v2.0.0")...).stderr, "api:v2.0.0 names v2.0.0 already")
	Equal(t, "another component's tag", r.registry.Digest("t0/app:v2.0.0"), "")
	r.run(r.push("v2.0.1")...)
	Equal(t, "a tag with no version", r.registry.Digest("t0/app:latest"), mustDigest(t, r.registry, "t0/app:v2.0.1"))
}

func TestHashesGoByCommitTime(t *testing.T) {
	t.Parallel()
	r := newFaultRig(t)
	r.commit()
	late := r.elsewhere()
	late.with("GIT_COMMITTER_DATE=2024-06-01T00:00:00Z").commit()
	late.run(r.push("")...)
	want := nonEmpty(t, "the marker", marker(r.store(), "latest-ci.txt"))
	Contains(t, r.run(r.push("")...).stderr, "app:latest alone", "left latest-ci.txt alone")
	Equal(t, "marker", marker(r.store(), "latest-ci.txt"), want)
}

func TestMarkerNeedsItsVersionTags(t *testing.T) {
	t.Parallel()
	registry := NewRegistry(t)
	store := t.TempDir()
	p := newProject(t, `
tags: ['{{.Version}}', '{{.Version | trimPrefix "v"}}-slim', latest]
components: app`)
	push := []string{"build", "--push", "--registry", registry.Host, "--store", store, "--version", "v1.0.0"}
	p.run(push...)
	registry.Push("app:latest", Image("linux/amd64"))
	p.run("wait", "latest-ci.txt", "--store", store, "--timeout=0")

	registry.Push("app:v1.0.0", Image("linux/amd64"))
	for _, args := range [][]string{
		{"wait", "latest-ci.txt", "--timeout=0"},
		{"marker", "show"},
		{"marker", "set", "green.txt", "v1.0.0"},
	} {
		out := p.exits(3, append(args, "--store", store)...)
		Contains(t, out.stderr, "/app:v1.0.0 is gone, or names another image")
	}
	p.run(append(push, "--force")...)
	p.run("marker", "show", "--store", store)
	registry.Push("app:1.0.0-slim", Image("linux/amd64"))
	p.exits(3, "marker", "show", "--store", store)
	p.run("build", "--push", "--registry", registry.Host, "--version", "v1.0.1", "--tag", "1.0.0-slim")
	p.exits(3, "marker", "show", "--store", store)

	// The tag of a whole line of releases moves on.
	p.run(append(push, "--version", "v2.0")...)
	p.run("build", "--push", "--registry", registry.Host, "--version", "v2.0.1", "--tag", "2.0-slim", "--force")
	Equal(t, "it moved", mustDigest(t, registry, "app:2.0-slim") != mustDigest(t, registry, "app:v2.0"), true)
	p.run("marker", "show", "--store", store)
}

func TestFilesAsWindowsSavesThem(t *testing.T) {
	t.Parallel()
	registry := NewRegistry(t)
	store := t.TempDir()
	p := newProject(t, "components: app")
	utf16 := func(text string) string {
		encoder := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder()
		return Must(encoder.String(strings.ReplaceAll(text, "\n", "\r\n")))
	}
	push := []string{"build", "--push", "--registry", registry.Host, "--store", store, "--json", "--version"}
	p.write(Files{"saved.json": utf16(p.run(append(push, "v2.0.0")...).stdout)})
	want := nonEmpty(t, "the rendering", p.run("render", "--format=env").stdout)
	Equal(t, "a saved record", p.run("render", "--format=env", "--record=saved.json").stdout, want)

	Write(t, store, Files{"latest-ci.txt": utf16("v2.0.0\n")})
	Contains(t, p.run(append(push, "v1.0.0")...).stderr, "left latest-ci.txt alone: it names v2.0.0")
}
