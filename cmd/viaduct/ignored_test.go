package main

import (
	"bytes"
	"compress/gzip"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

const embeddingProgram = `package main

import "embed"

//go:embed all:web
var web embed.FS

func main() { _, _ = web.ReadFile("web/index.html") }
`

// shippedText returns all that a local build has made, unpacked.
func (p *project) shippedText() string {
	var all strings.Builder
	Check(p.t, filepath.WalkDir(p.path("dist"), func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content := Must(os.ReadFile(name))
		if unpacked, err := gzip.NewReader(bytes.NewReader(content)); err == nil {
			content = Must(io.ReadAll(unpacked))
		}
		all.Write(content)
		return nil
	}))
	return all.String()
}

// Each of these ships the folder cmd/app/web. OPTION stands for the key "ignored".
var itemsOfEachKind = map[string]string{
	"image":    "components: [{name: api, image: {base: scratch, files: [{src: cmd/app/web, dst: /w, OPTION}]}}]",
	"bundle":   "components: [{name: api, outputs: bundle, bundle: {files: [{src: cmd/app/web, OPTION}]}}]",
	"chart":    "components: [{name: api, outputs: binary}]\ncharts: [{dir: cmd/app/web, OPTION}]",
	"copied":   "components: [{name: api, outputs: binary}]\nassets: [{src: cmd/app/web/*, OPTION}]",
	"rendered": "components: [{name: api, outputs: binary}]\nassets: [{name: all.yaml, render: cmd/app/web, OPTION}]",
	"embedded": "components: [{name: app, outputs: binary, go: {OPTION}}]",
}

func TestFilesThatMustNotShip(t *testing.T) {
	t.Parallel()
	for kind, item := range itemsOfEachKind {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			p := newProject(t, "")
			configure := func(option string) {
				const common = "platforms: linux/amd64\n" +
					"profiles: {signed: {attest: {sign: {key: cmd/app/web/key.yaml}}}}\n"
				p.write(Files{"build.yaml": common + strings.Replace(item, "OPTION", option, 1)})
			}
			p.write(Files{
				".gitignore":              "dist\nsecret.yaml\n",
				"cmd/app/main.go":         embeddingProgram,
				"cmd/app/web/public.yaml": "a: PUBLIC",
				"cmd/app/web/key.yaml":    "a: SIGNING-KEY",
			})
			if kind == "chart" {
				p.write(Files{"cmd/app/web/Chart.yaml": "apiVersion: v2\nname: web\nversion: 0.0.0\n"})
			}
			configure("")
			p.commit("v1.0.0")
			p.write(Files{".git/info/exclude": "mine.yaml\n", "cmd/app/web/mine.yaml": "a: ONLY-MINE"})
			Contains(t, p.run("build").stderr, "cmd/app/web/key.yaml is left out")
			Contains(t, p.shippedText(), "PUBLIC")
			Equal(t, "the key ships", strings.Contains(p.shippedText(), "SIGNING-KEY"), false)
			Equal(t, "the user's own file ships", strings.Contains(p.shippedText(), "ONLY-MINE"), false)
			Equal(t, "the build is dirty", p.release().IsDirty(), false)

			p.write(Files{"cmd/app/web/secret.yaml": "a: IGNORED"})
			refusal := p.exits(2, "plan").stderr
			Contains(t, refusal, "files that git ignores", "cmd/app/web/secret.yaml", `"ignored: ship"`)
			if kind != "embedded" {
				configure("ignored: skip")
				p.run("build")
				Equal(t, "a skipped file ships", strings.Contains(p.shippedText(), "IGNORED"), false)
			}
			configure("ignored: ship")
			p.run("build")
			Equal(t, "a shipped file ships", strings.Contains(p.shippedText(), "IGNORED"), true)

			const pointer = "version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\nsize 12345\n"
			p.write(Files{"cmd/app/web/public.yaml": pointer})
			Contains(t, p.exits(2, "build").stderr, "public.yaml is a Git LFS pointer")
		})
	}
}

func TestGeneratedFilesShip(t *testing.T) {
	t.Parallel()
	r := newReleaseRig(t, `
components: [{name: app, image: {base: scratch, files: [{src: cmd/app/web, dst: /w}]}}]
charts: chart`)
	r.write(Files{
		".gitignore":           "dist\ncmd/app/web/*\n!.gitkeep\nChart.lock\n.env\n",
		"cmd/app/main.go":      embeddingProgram,
		"cmd/app/web/.gitkeep": "",
		"chart/Chart.yaml":     "apiVersion: v2\nname: c\nversion: 0.0.0\ndependencies: [{name: sub, version: 1.0.0}]",
		"chart/.helmignore":    ".env\n",
	})
	r.commit("v1.0.0")
	subchart := Layer(Entry{Name: "sub/Chart.yaml", Content: "{apiVersion: v2, name: sub, version: 1.0.0}"})
	packed := string(Must(io.ReadAll(Must(subchart.Compressed()))))
	r.write(Files{
		"cmd/app/web/index.html":     "made",
		"chart/.env":                 "Helm leaves this out",
		"chart/Chart.lock":           "dependencies: [{name: sub, version: 1.0.0}]",
		"chart/charts/sub-1.0.0.tgz": packed,
	})
	r.push()
	Equal(t, "the file", Contents(t, r.registry.Image("app:v1.0.0", "linux/amd64"))["w/index.html"].Content, "made")
	r.write(Files{"chart/charts/other/Chart.yaml": "{apiVersion: v2, name: other, version: 1.0.0}"})
	Contains(t, r.exits(3, "plan", "--push").stderr, "chart/charts/other/Chart.yaml: not committed")
}

func TestADockerfileMustNotCopyGit(t *testing.T) {
	t.Parallel()
	r := newReleaseRig(t, "components: [{name: app, dockerfile: .}]")
	r.write(Files{"Dockerfile": "FROM scratch\nCOPY . /app\n"})
	r.commit("v1.0.0")
	Contains(t, r.exits(2, "plan").stderr, "Dockerfile:2:1:", ".git/ (", ".dockerignore")
	r.write(Files{".dockerignore": ".git\n"})
	r.commit("v1.0.1")
	r.run("plan")
	r.write(Files{"stray.txt": ""})
	Contains(t, r.exits(3, "build", "--push").stderr, "stray.txt: not committed")
}

func TestBeforeMayMendAStaleFile(t *testing.T) {
	t.Parallel()
	p := newProject(t, `
platforms: linux/amd64
before: [{run: [sh, -c, "echo 'image: viaduct://app' > made.yaml"]}]
components: [{name: app, image: {base: scratch}}]
assets: [{render: made.yaml}]`)
	p.write(Files{"made.yaml": "image: viaduct://renamed"})
	Contains(t, p.run("plan").stderr, "renamed", `"before" has yet to run`)
	p.run("build")
	Contains(t, p.read("dist/dev/made.yaml"), "app:dev@sha256:")
}
