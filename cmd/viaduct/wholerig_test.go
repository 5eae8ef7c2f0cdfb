package main

import (
	"fmt"
	"strings"
	"testing"

	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

// wholeProject ships one of everything. Its variables say where to.
func wholeProject(t *testing.T, kind, more string) *project {
	p := newProject(t, `
registry: "{{.Env.FIRST}}"
extraRegistries: "{{.Env.SECOND}}"
store: "{{.Env.STORE}}"
forge: {url: "{{.Env.FORGE}}", kind: `+kind+`}
tags: ["{{.Version}}", latest]
before: [{run: [sh, -c, 'echo "made$GOARCH$GITHUB_TOKEN" > made.txt']}]
defaults:
  go: {ldflags: -s -w}
  bundle: {name: "demo_{{title .OS}}_{{.Arch}}", files: [made.txt]}
components:
  - {name: app, outputs: [image, bundle], image: {repository: ., base: scratch}}
  - {name: api, outputs: [bundle, binary]}
  - {name: app-debug, go: {main: ./cmd/app}, image: {repository: ., base: scratch, tags: ["{{.Version}}-debug"]}}
charts:
  - dir: chart
    values: {image.repository: '{{(image "app").Repository}}', image.digest: '{{(image "app").Digest}}'}
assets:
  - {name: install.yaml, render: deploy}
  - {render: urls.txt.tmpl}
  - made.txt
`+more)
	p.write(Files{
		".gitignore":        "dist*\nmade.txt\n",
		"chart/Chart.yaml":  "apiVersion: v2\nname: demo # kept\nversion: 0.0.0\n",
		"chart/values.yaml": "image:\n  repository: old # kept\n  digest:\n",
		"chart/.helmignore": "*.md\n",
		"chart/NOTES.md":    "left out",
		"chart/templates/pod.yaml": `apiVersion: v1
kind: Pod
metadata: {name: demo}
spec:
  containers:
    - name: app
      image: "{{ .Values.image.repository }}:{{ .Chart.AppVersion }}@{{ .Values.image.digest }}"
`,
		"deploy/a.yaml":   "kind: Pod\nimage: viaduct://app\n",
		"deploy/b/c.yaml": "kind: Pod\nimage: viaduct://app-debug\n",
		"urls.txt.tmpl":   `{{range bundles "api"}}{{.SHA256}} {{.URL}}` + "\n{{end}}",
	})
	return p
}

func (p *project) head() string { return strings.TrimSpace(p.output("git", "rev-parse", "HEAD")) }

// githubRig releases the whole project to two registries, a folder and a stand-in for GitHub.
type githubRig struct {
	*project
	registry *Registry
	proxy    *Proxy
	github   *GitHub
	store    string
}

func newGitHubRig(t *testing.T) *githubRig {
	r := &githubRig{registry: NewRegistry(t), github: NewGitHub(t), store: t.TempDir()}
	r.proxy = NewProxy(t, r.registry.Host)
	r.project = wholeProject(t, "github", "").with(r.variables()...)
	return r
}

func (r *githubRig) variables() []string {
	return []string{
		"FIRST=" + r.registry.Host + "/first",
		"SECOND=" + r.proxy.Host + "/second",
		"STORE=" + r.store,
		"FORGE=" + r.github.URL,
		"GITHUB_TOKEN=" + WriteToken,
	}
}

// tag commits, and pushes the tag.
func (r *githubRig) tag(tag string) {
	r.commit(tag)
	commit := r.head()
	r.github.With(func(s *GitHubState) { s.Tags[tag] = commit })
}

func (r *githubRig) page(tag string) GitHubRelease {
	r.t.Helper()
	pages := r.github.Pages(tag)
	if len(pages) != 1 {
		r.t.Fatalf("%s has %d pages, want 1", tag, len(pages))
	}
	return pages[0]
}

// checkSums asserts that SHA256SUMS lists that many files, and that each is there under that name.
func checkSums(t *testing.T, files Files, want int) {
	t.Helper()
	Equal(t, "lines in SHA256SUMS", strings.Count(files["SHA256SUMS"], "\n"), want)
	for line := range strings.Lines(files["SHA256SUMS"]) {
		var hash, name string
		Must(fmt.Sscan(line, &hash, &name))
		Equal(t, "the hash of "+name, Sum(files[name]), hash)
	}
}

// Two bundles, two raw binaries, a chart and three assets.
const wholeFiles = 8
