package main

import (
	"archive/tar"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"compress/gzip"

	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

// listing returns what a tar.gz holds, a line for each entry.
func listing(t *testing.T, archive string) (lines string) {
	entries := tar.NewReader(Must(gzip.NewReader(strings.NewReader(archive))))
	for {
		h, err := entries.Next()
		if errors.Is(err, io.EOF) {
			return lines
		}
		Check(t, err)
		lines += strings.TrimSpace(h.Name+" "+h.Linkname) + "\n"
	}
}

func TestFilesHaveTheNamesThatTheirUsersFetch(t *testing.T) {
	t.Parallel()
	github, registry := NewGitHub(t), NewRegistry(t)
	p := newProject(t, fmt.Sprintf(`
registry: %s
store: dist-store
forge: {url: %q, kind: github, title: "Demo {{.Version}}"}
checksums: {name: "demo_{{.Version}}_checksums.txt"}
platforms: linux/amd64
components:
  - {name: app, outputs: binary, platforms: [linux/amd64, windows/amd64], binary: {name: "app-{{.OS}}-{{.Arch}}"}}
  - {name: api, outputs: [binary, archive], archive: {name: "images/api-{{.Arch}}.tar.gz"}, image: {base: scratch}}
assets: [{src: go.mod, name: docs/}, {render: sums.txt.tmpl}]
`, registry.Host, github.URL)).with("GITHUB_TOKEN=" + WriteToken)
	p.write(Files{"sums.txt.tmpl": "{{range .Files}}{{.SHA256}}  {{.Name}}\n{{end}}"})
	r := &githubRig{project: p, github: github}
	r.tag("v1.0.0")
	Contains(t, p.run("plan").stdout, "app-windows-amd64.exe", "images/api-amd64.tar.gz", "docs/go.mod")
	p.run("build", "--push")

	page := r.page("v1.0.0")
	files := page.Files()
	const want = "[api_linux_amd64 app-linux-amd64 app-windows-amd64.exe demo_v1.0.0_checksums.txt docs_go.mod " +
		"images_api-amd64.tar.gz sums.txt]"
	Equal(t, "the page's files", fmt.Sprint(slices.Sorted(maps.Keys(files))), want)
	checkSums(t, withList(files, "sums.txt"), 5)
	checkSums(t, withList(files, "demo_v1.0.0_checksums.txt"), 6)
	Contains(t, p.read("dist-store/v1.0.0/demo_v1.0.0_checksums.txt"), "  docs/go.mod\n", "  linux/amd64/api\n")
	p.run("verify", "--release", "v1.0.0")

	p.run("promote", "v1.0.0", "--to", registry.Host+"/prod", "--to-store", p.path("dist-prod"))
	Contains(t, p.read("dist-prod/v1.0.0/demo_v1.0.0_checksums.txt"), "  sums.txt\n")
}

// withList returns the files with one of them as SHA256SUMS.
func withList(files Files, name string) Files {
	files = maps.Clone(files)
	files["SHA256SUMS"] = files[name]
	return files
}

func TestNamesThatClash(t *testing.T) {
	t.Parallel()
	for keys, want := range map[string]string{
		`binary: {name: app}`:                                            "app",
		`binary: {name: "../{{.Arch}}"}`:                                 "cannot name a file",
		`binary: {name: "shards/{{.Arch}}"}`:                             "uses the name shards itself",
		`binary: {name: "a{{if eq .Arch \"arm64\"}}/{{else}}_{{end}}b"}`: "would both be a_b on the release page",
		`binary: {name: "a{{if eq .Arch \"arm64\"}}/b{{end}}"}`:          "and a folder of",
	} {
		p := newProject(t, "components: [{name: app, outputs: binary, "+keys+"}]")
		Contains(t, p.exits(2, "build").stderr, want)
	}
}

func TestWhatABundleHolds(t *testing.T) {
	t.Parallel()
	p := newProject(t, `
platforms: [linux/amd64, windows/amd64]
components:
  - name: app
    outputs: bundle
    bundle:
      name: "{{.OS}}"
      format: tar.gz
      programDir: bin
      files: [lib, "lib/*.1", {dst: var/empty}]`)
	p.write(Files{"lib/libx.so.1.2": "library", "notice": "outside"})
	Check(t, os.Symlink("libx.so.1.2", p.path("lib/libx.so.1")))
	Check(t, os.Symlink("../notice", p.path("lib/notice")))
	p.run("build")
	const want = "bin/\nbin/app\nlib/\nlib/libx.so.1 libx.so.1.2\nlib/libx.so.1.2\nlib/notice\nvar/\nvar/empty/\n"
	Equal(t, "the bundle", listing(t, p.read("dist/dev/linux.tar.gz")), want)
	Contains(t, listing(t, p.read("dist/dev/windows.tar.gz")), "bin/app.exe\n", "lib/libx.so.1\n")

	p.write(Files{"lib/aux.txt": ""})
	Contains(t, p.exits(2, "build").stderr, "lib/aux.txt", "cannot be unpacked on Windows")
}

func TestASourceArchiveHoldsTheCommit(t *testing.T) {
	t.Parallel()
	p := newProject(t, `
platforms: linux/amd64
components: [{name: app, outputs: binary}]
assets: [{name: "app-{{.Version}}.tar.gz", source: true}]`)
	Contains(t, p.exits(2, "build").stderr, "this folder has none")
	p.write(Files{".gitattributes": "cmd/api export-ignore\ncmd/worker export-ignore\n"})
	Check(t, os.Symlink("go.mod", p.path("link")))
	p.commit("v1.0.0")
	other := p.elsewhere()
	p.write(Files{"untracked": "", "dist.env": "ignored"})
	p.run("build")
	archive := p.read("dist/v1.0.0/app-v1.0.0.tar.gz")
	const want = ".gitattributes .gitignore build.yaml cmd/ cmd/app/ cmd/app/main.go go.mod link go.mod"
	got := strings.ReplaceAll(listing(t, archive), "app-v1.0.0/", "")
	Equal(t, "the archive", strings.Join(strings.Fields(got), " "), want)

	other.output("git", "config", "core.autocrlf", "true")
	other.run("build")
	Equal(t, "its hash in another checkout", Sum(other.read("dist/v1.0.0/app-v1.0.0.tar.gz")), Sum(archive))
}

func TestAFileOutOfAnotherPlatformsImage(t *testing.T) {
	t.Parallel()
	registry := NewRegistry(t)
	registry.Push("tools:1", namedIndex("linux/amd64", "linux/s390x"))
	p := newProject(t, `
platforms: linux/amd64
components:
  - name: app
    image:
      base: scratch
      files: [{from: "`+registry.Host+`/tools:1", platform: linux/s390x, src: /which, dst: /which}]`)
	p.run("build", "--push", "--registry", registry.Host)
	Equal(t, "the file", Contents(t, registry.Image("app:dev", "linux/amd64"))["which"].Content, "linux/s390x")
}
