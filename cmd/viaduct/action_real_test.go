//go:build integration

package main

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"go.yaml.in/yaml/v4"

	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

// ownSource returns a checkout of Viaduct whose build.yaml has this machine's platform alone, and names our servers.
func ownSource(t *testing.T, registry, forge string) *project {
	p := emptyProject(t).with("GOMODCACHE=" + strings.TrimSpace(Run(t, "go", "env", "GOMODCACHE")))
	files := Files{}
	for name := range strings.Lines(Run(t, "git", "-C", "../..", "ls-files")) {
		name = strings.TrimSpace(name)
		files[name] = string(Must(os.ReadFile(filepath.Join("../..", name))))
	}
	for key, value := range map[string]string{
		"registry":  registry,
		"forge":     "{kind: gitea, url: " + forge + "}",
		"platforms": "linux/" + runtime.GOARCH,
	} {
		line := regexp.MustCompile(`(?m)^` + key + `: .*`)
		files["build.yaml"] = line.ReplaceAllLiteralString(files["build.yaml"], key+": "+value)
	}
	files["build.yaml"] += "charts: [{dir: chart}]\n"
	files["chart/Chart.yaml"] = "apiVersion: v2\nname: sample\nversion: 0.0.0\n"
	p.write(files)
	return p
}

func TestActionDownloadsViaductsOwnRelease(t *testing.T) {
	t.Parallel()
	gitea, registry := Gitea(t), NewRegistry(t)
	GiteaAPI(t, gitea, "POST", "orgs/ci/repos", `{"name": "viaduct"}`)
	repository := "http://" + gitea + "/ci/viaduct"
	own := ownSource(t, registry.Host+"/own", repository)
	own.commit("v9.0.0")
	pushToGitea(own, gitea, "ci/viaduct", "v9.0.0")

	j := runAction(own, map[string]string{"push": "true", "forge-token": giteaToken(t, gitea)}).succeeded(t)
	Equal(t, "page-url", j.outputs["page-url"], repository+"/releases/tag/v9.0.0")
	chart := registry.Host + "/own/charts/sample:9.0.0@" + mustDigest(t, registry, "own/charts/sample:9.0.0")
	Equal(t, "charts", j.outputs["charts"], `{"sample":"`+chart+`"}`)

	// Without Go, a build from source fails at once.
	tools := strings.Fields("bash curl awk sha256sum cut tar gzip mktemp mkdir touch rm find sort xargs git")
	arch := map[string]string{"amd64": "X64", "arm64": "ARM64"}[runtime.GOARCH]
	runner := emptyProject(t).with(pathWith(t, tools...), "GITHUB_SERVER_URL=http://"+gitea, "RUNNER_OS=Linux")
	temp := t.TempDir()
	setUp := func(arch, ref string) job {
		inputs := map[string]string{"command": "setup", "@": ref}
		return runSteps(runner.with("RUNNER_ARCH="+arch), own.dir, temp, inputs)
	}
	setUp(arch, "v9.0.0").succeeded(t)
	Equal(t, "the program", Run(t, temp+"/viaduct/bin/viaduct", "--version"), "viaduct version v9.0.0\n")

	const fromSource = "builds Viaduct with Go"
	Contains(t, setUp(arch, "main").failed(t).log, fromSource)
	Contains(t, setUp(arch, "v9.0.1").failed(t).log, "::notice::", fromSource)
	Contains(t, setUp("ARM", "v9.0.0").failed(t).log, "::notice::", fromSource)

	proxy := NewProxy(t, gitea)
	proxy.Set(func(_ int, w http.ResponseWriter, r *http.Request, next http.Handler) {
		if strings.HasSuffix(r.URL.Path, ".tar.gz") {
			_, _ = fmt.Fprint(w, "another file")
			return
		}
		next.ServeHTTP(w, r)
	})
	runner = runner.with("GITHUB_SERVER_URL=http://" + proxy.Host)
	j = setUp(arch, "v9.0.0").failed(t)
	Contains(t, j.log, "::error::viaduct_v9.0.0_linux_", "does not have the SHA-256")
	Lacks(t, j.log, fromSource)
}

func TestInitWritesWorkflowsThatPassActionlint(t *testing.T) {
	t.Parallel()
	p := newProject(t, "")
	p.write(Files{
		"Dockerfile":       "FROM alpine\nRUN apk add git\nCOPY app /",
		".goreleaser.yaml": goreleaserWithEverything,
	})
	p.commit()
	for _, from := range [][]string{nil, {"--from-goreleaser"}} {
		Check(t, os.Remove(p.path("build.yaml")))
		Check(t, os.RemoveAll(p.path(".github")))
		Check(t, os.RemoveAll(p.path("Dockerfile.viaduct")))
		p.run(append([]string{"init", "--workflow", "github"}, from...)...)
		Equal(t, "actionlint", p.output("actionlint", ".github/workflows/viaduct.yml"), "")
		checkInputs(t, p.path(".github/workflows/viaduct.yml"))
	}
}

const goreleaserWithEverything = `builds: [{main: ./cmd/app, binary: app}]
dockers: [{image_templates: ["quay.io/{{.Env.OWNER}}/app:{{.Tag}}"]}]
release: {github: {owner: acme, name: app}}
`

// checkInputs does what actionlint cannot, since it does not know the action.
func checkInputs(t *testing.T, file string) {
	var a action
	Check(t, yaml.Unmarshal(Must(os.ReadFile("../../action.yml")), &a))
	var workflow struct {
		Jobs map[string]struct {
			Steps []struct {
				Uses string
				With map[string]string
			}
		}
	}
	Check(t, yaml.Unmarshal(Must(os.ReadFile(file)), &workflow))
	for _, job := range workflow.Jobs {
		for _, step := range job.Steps {
			for name := range step.With {
				if _, known := a.Inputs[name]; !known && strings.HasPrefix(step.Uses, "viaduct-build/") {
					t.Errorf("%s: the action has no input %s", file, name)
				}
			}
		}
	}
}

func TestWorkflowsPassActionlint(t *testing.T) {
	t.Parallel()
	files := Must(filepath.Glob("../../.github/workflows/*"))
	files = append(files, Must(filepath.Glob("../../examples/workflows/*"))...)
	out, err := Command(t, "actionlint", append([]string{"-verbose"}, files...)...).CombinedOutput()
	Contains(t, string(out), "Found 0 errors in 5 files")
	Check(t, err)
	for _, file := range files {
		checkInputs(t, file)
	}
}

func TestTheGitLabExampleReleases(t *testing.T) {
	t.Parallel()
	var pipeline struct{ Release struct{ Script []string } }
	Check(t, yaml.Unmarshal(Must(os.ReadFile("../../examples/gitlab-ci.yml")), &pipeline))
	registry := NewRegistry(t)
	p := newProject(t, "components: app")
	p.commit("v1.0.0")
	p.with(
		"CI_REGISTRY="+registry.Host, "CI_REGISTRY_IMAGE="+registry.Host+"/acme/app",
		"CI_REGISTRY_USER=gitlab-ci-token", "CI_REGISTRY_PASSWORD="+password,
	).output("bash", "-ec", strings.Join(pipeline.Release.Script, "\n"))
	store := "oci://" + registry.Host + "/acme/app/releases"
	Equal(t, "the marker", p.output("viaduct", "wait", "latest-ci.txt", "--store", store), "v1.0.0\n")
}
