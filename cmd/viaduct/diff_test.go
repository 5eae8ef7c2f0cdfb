package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

// withLibrary returns a module whose programs need a version of a library.
func withLibrary(version string) Files {
	return Files{
		"go.mod": "module example.test/m\ngo 1.24\nrequire example.test/lib v0.0.0\n" +
			"replace example.test/lib => ./lib" + version + "\n",
		"lib" + version + "/go.mod": "module example.test/lib\ngo 1.24\n",
		"lib" + version + "/lib.go": "package lib\nconst Version = " + version + "\n",
		"cmd/app/main.go":           "package main\nimport \"example.test/lib\"\nfunc main() { print(lib.Version) }\n",
	}
}

func TestDiff(t *testing.T) {
	t.Parallel()
	registry := NewRegistry(t)
	p := newProject(t, `
platforms: linux/amd64
components: [{name: app, outputs: [image, bundle], image: {env: {MODE: "{{.Env.MODE}}"}}}]
charts: [{dir: chart, values: {image: '{{(image "app").Digest}}'}}]`)
	p.write(Files{
		"chart/Chart.yaml":  "apiVersion: v2\nname: web\nversion: 0.0.0\n",
		"chart/values.yaml": "image: x\nn: 1\n",
	})
	store := "oci://" + registry.Host + "/store"
	summary := filepath.Join(t.TempDir(), "summary")
	push := func(version, mode string, env ...string) {
		run := p.with("MODE="+mode, "GITHUB_STEP_SUMMARY="+summary).with(env...)
		run.run("build", "--push", "--github", "--version", version, "--registry", registry.Host, "--store", store)
	}
	summarized := func() string { return string(Must(os.ReadFile(summary))) }
	p.write(withLibrary("1"))
	push("v1.0.0", "a")
	Lacks(t, summarized(), "Changes from")
	push("v1.0.1", "a")
	p.write(withLibrary("2"))
	p.write(Files{"chart/templates/job.yaml": "kind: Job\n", "chart/values.yaml": "image: x\nn: 2\n"})
	push("v1.1.0", "b")
	Contains(t, summarized(), "### Changes from v1.0.1 to v1.1.0", "| setting | env MODE | a → b |")

	away := emptyProject(t)
	Contains(t, away.run("diff", "v1.0.0", "v1.0.1", "--store", store, "--exit-code").stdout, "Nothing differs but")
	said := away.exits(3, "diff", "v1.0.0", "latest-ci.txt", "--store", store, "--exit-code").stdout
	said = strings.Join(strings.Fields(said), " ")
	Contains(t, said, "module example.test/lib ./lib1", "program /usr/local/bin/app",
		"chart web: templates/job.yaml added",
		"values.yaml n: 1 → n: 2", "file app_{version}_linux_amd64.tar.gz")
	Lacks(t, said, "Chart.yaml", "SHA256SUMS", "Not compared")

	away.write(Files{"v1.0.0/release.json": p.read("dist/release.json")})
	Contains(t, away.exits(2, "diff", "v1.0.0", "v1.0.1", "--store", store).stderr, "write version:v1.0.0 or ./v1.0.0")
	Contains(t, away.run("diff", "version:v1.0.0", "./v1.0.0", "--store", store, "--json").stdout,
		`"differs": true`, `"notCompared": []`)
	Contains(t, away.exits(2, "diff", "1.0.1", "v1.1.0", "--store", store).stderr, "did you mean v1.0.1?")

	push("v1.1.1-pr.1", "c", "GITHUB_ACTIONS=true", "GITHUB_EVENT_NAME=pull_request", "GITHUB_REF=refs/pull/1/merge")
	Contains(t, summarized(), "### Changes from v1.1.0 to v1.1.1-pr.1", "preview")
}

func TestDiffOfDistFolders(t *testing.T) {
	t.Parallel()
	p := newProject(t, `{platforms: linux/amd64, components: [{name: app, image: {user: "{{.Env.ID}}"}}]}`)
	p.with("ID=1").run("build", "--version", "v1", "--dist", "old")
	p.with("ID=2").run("build", "--version", "v2")
	for _, names := range [][2]string{{"old", "dist"}, {"old/v1/release.json", "v2"}, {"old", "latest-ci.txt"}} {
		Contains(t, p.with("ID=3").run("diff", names[0], names[1]).stdout, "user  1 → 2")
	}
	p.write(Files{"copy.json": p.read("old/release.json")})
	out := p.exits(3, "diff", "./copy.json", "./dist", "--exit-code")
	Contains(t, out.stdout, "Not compared: the settings")
	Contains(t, out.stderr, "warning:")
}
