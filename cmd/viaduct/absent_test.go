package main

import (
	"os"
	"strings"
	"testing"

	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

// Each of these takes the folder cmd/app/web/theme, and not the folder docs.
var itemsWithATheme = map[string]string{
	"folder":     "components: [{name: api, image: {base: scratch, files: [{src: cmd/app/web, dst: /w}]}}]",
	"glob":       "components: [{name: api, outputs: bundle, bundle: {files: [{src: 'cmd/*/web/**'}]}}]",
	"chart":      "components: [{name: api, outputs: binary}]\ncharts: cmd/app/web",
	"rendered":   "components: [{name: api, outputs: binary}]\nassets: [{name: all.yaml, render: cmd/app/web}]",
	"embedded":   "components: [{name: app, outputs: binary}]",
	"Dockerfile": "components: [{name: app, dockerfile: .}]",
}

func newThemedRig(t *testing.T, item string) releaseRig {
	r := newReleaseRig(t, item)
	r.write(Files{
		"Dockerfile":               "FROM scratch\nCOPY . /app\n",
		".dockerignore":            "**/.git\ndocs\n",
		"docs/index.md":            "",
		"cmd/app/main.go":          embeddingProgram,
		"cmd/app/web/values.yaml":  "a: b",
		"cmd/app/web/theme/a.yaml": "a: b",
	})
	if strings.Contains(item, "charts") {
		r.write(Files{"cmd/app/web/Chart.yaml": "apiVersion: v2\nname: web\nversion: 0.0.0\n"})
	}
	return r
}

func TestASparseCheckoutMustHoldWhatShips(t *testing.T) {
	t.Parallel()
	for kind, item := range itemsWithATheme {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			r := newThemedRig(t, item)
			r.commit("v1.0.0")
			r.output("git", "sparse-checkout", "set", "--no-cone", "/*", "!/docs/")
			Equal(t, "docs is missed", strings.Contains(r.try("plan", "--push").stderr, "not checked out"), false)
			r.output("git", "sparse-checkout", "add", "!/cmd/app/web/theme/")
			Contains(t, r.exits(3, "plan", "--push").stderr, "cmd/app/web/theme/a.yaml: not checked out")
		})
	}
}

func TestASubmoduleThatShipsMustBeCheckedOut(t *testing.T) {
	t.Parallel()
	for kind, item := range itemsWithATheme {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			r := newThemedRig(t, item)
			Check(t, os.Remove(r.path("cmd/app/web/theme/a.yaml")))
			r.commit()
			submodule := "160000," + strings.Repeat("1", 40) + ",cmd/app/web/theme"
			r.output("git", "update-index", "--add", "--cacheinfo", submodule)
			r.commit("v1.0.0")
			Contains(t, r.exits(2, "plan").stderr, "cmd/app/web/theme is a submodule that is not checked out")
		})
	}
}

func TestAReleaseMustNotLackAGoFileOfItsCommit(t *testing.T) {
	t.Parallel()
	r := newReleaseRig(t, "components: [{name: app, outputs: binary}]")
	r.write(Files{"cmd/app/more.go": "package main\n", "cmd/app/more_test.go": "package main\n"})
	r.commit("v1.0.0")
	r.output("git", "update-index", "--assume-unchanged", "cmd/app/more.go", "cmd/app/more_test.go")
	Check(t, os.Remove(r.path("cmd/app/more_test.go")))
	r.run("plan", "--push")
	Check(t, os.Remove(r.path("cmd/app/more.go")))
	Contains(t, r.exits(3, "plan", "--push").stderr, "cmd/app/more.go: not checked out")
}

func TestIgnoreFilesMustBeCommitted(t *testing.T) {
	t.Parallel()
	r := newReleaseRig(t, `
components: [{name: app, outputs: bundle, bundle: {files: [{src: made}]}}]
charts: chart`)
	r.write(Files{"chart/Chart.yaml": "apiVersion: v2\nname: c\nversion: 0.0.0\n", "chart/values.yaml": "a: b"})
	r.commit("v1.0.0")
	r.write(Files{"made/.gitignore": "*", "made/app.wasm": ""}) // as a generator writes them
	r.run("plan", "--push")

	r.write(Files{
		"cmd/app/.gitignore": "*",
		"cmd/app/mine.go":    "package main\n",
		"chart/.helmignore":  ".helmignore\nvalues.yaml\n",
	})
	Contains(t, r.exits(3, "plan", "--push").stderr, "cmd/app/.gitignore: not committed", ".helmignore: not committed")
}

func TestFilesThatGoFlagsNameMustBeCommitted(t *testing.T) {
	t.Parallel()
	r := newReleaseRig(t, "components: [{name: app, outputs: binary}]")
	r.commit("v1.0.0")
	r.write(Files{
		"mine.mod":  r.read("go.mod"),
		"mine.json": `{"Replace": {"cmd/app/main.go": "mine.txt"}}`,
		"mine.txt":  "package main\n\nfunc main() {}\n",
	})
	refusal := r.with("GOFLAGS=-overlay=mine.json -modfile=mine.mod").exits(3, "plan", "--push").stderr
	Contains(t, refusal, "mine.mod: not committed", "mine.txt: not committed")
}
