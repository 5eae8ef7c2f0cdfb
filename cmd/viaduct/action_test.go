package main

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"go.yaml.in/yaml/v4"

	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

type action struct {
	Inputs  map[string]struct{ Default string }
	Outputs map[string]struct{ Value string }
	Runs    struct {
		Steps []struct {
			ID, If, Uses, Run string
			Env               map[string]string
		}
	}
}

var expression = regexp.MustCompile(`\$\{\{ (.*?) \}\}`)

// stepOutput matches a name and its value in a step's GITHUB_OUTPUT.
var stepOutput = regexp.MustCompile(`(?m)^([\w-]+)<<\w+\n(.*)\n`)

// job is what a run of the action leaves.
type job struct {
	outputs map[string]string
	log     string
	summary string
	err     error
}

func (j job) succeeded(t *testing.T) job {
	t.Helper()
	if j.err != nil {
		t.Fatal(j.err, j.log)
	}
	return j
}

func (j job) failed(t *testing.T) job {
	t.Helper()
	if j.err == nil {
		t.Fatalf("the action succeeded:\n%s", j.log)
	}
	return j
}

// runAction runs action.yml's script steps as a runner would, with this test's viaduct as the cached one.
func runAction(p *project, inputs map[string]string) job {
	temp := p.t.TempDir()
	Check(p.t, os.MkdirAll(temp+"/viaduct/bin", 0o755))
	Check(p.t, os.Symlink(Command(p.t, "viaduct").Path, temp+"/viaduct/bin/viaduct"))
	return runSteps(p, Must(filepath.Abs("../..")), temp, inputs)
}

// runSteps takes the action's source from one folder, and the runner's temporary files from another.
// The input "@" is the action's ref.
func runSteps(p *project, source, temp string, inputs map[string]string) job {
	var a action
	Check(p.t, yaml.Unmarshal(Must(os.ReadFile("../../action.yml")), &a))
	values := map[string]string{"github.action_repository": "ci/viaduct", "github.action_ref": inputs["@"]}
	for name, input := range a.Inputs {
		values["inputs."+name] = cmp.Or(inputs[name], input.Default)
	}
	valueOf := func(e string) string { return values[expression.FindStringSubmatch(e)[1]] }
	expand := func(s string) string { return expression.ReplaceAllStringFunc(s, valueOf) }
	runner := p.with(
		"RUNNER_TEMP="+temp,
		"GITHUB_STEP_SUMMARY="+temp+"/summary",
		"GITHUB_PATH="+temp+"/path",
		"GITHUB_WORKSPACE="+filepath.Dir(p.dir),
		"GITHUB_ACTOR=robot",
		"GITHUB_ACTION_PATH="+source,
	)

	j := job{outputs: map[string]string{}}
	for _, step := range a.Runs.Steps {
		Lacks(p.t, step.Run, "${{")
		if step.Run == "" || j.err != nil {
			continue
		}
		cmd := runner.with("GITHUB_OUTPUT="+temp+"/"+step.ID).command("bash", "-eo", "pipefail", "-c", step.Run)
		for name, value := range step.Env {
			cmd.Env = append(cmd.Env, name+"="+expand(value))
		}
		out, err := cmd.CombinedOutput()
		j.log += string(out)
		j.err = err
		for _, m := range stepOutput.FindAllStringSubmatch(marker(temp, step.ID), -1) {
			values["steps."+step.ID+".outputs."+m[1]] = m[2]
		}
	}
	for name, output := range a.Outputs {
		j.outputs[name] = expand(output.Value)
	}
	j.summary = marker(temp, "summary")
	return j
}

// shallowClone checks out the last commit alone, as a runner does.
func (p *project) shallowClone(flags ...string) *project {
	clone := &project{t: p.t, dir: p.t.TempDir(), env: p.env}
	clone.output("git", append([]string{"clone", "-q", "--depth=1", "file://" + p.dir, "."}, flags...)...)
	return clone
}

func TestAction(t *testing.T) {
	t.Parallel()
	registry := NewRegistry(t)
	origin := newProject(t, `
components: app
gates: [{run: [sh, -c, 'echo "$INPUT_TOKEN$INPUT_FORGE_TOKEN$DOCKER_AUTH_CONFIG" > .git/seen']}]`)
	origin.commit("v1.0.0")
	origin.commit()
	p := origin.shallowClone("--no-tags")

	const note = "$(touch pwned) `touch pwned`, \"quoted\""
	inputs := map[string]string{
		"push":        "true",
		"registry":    registry.Host + "/Acme",
		"store":       "oci://" + registry.Host + "/Acme/releases",
		"login":       "true",
		"token":       password,
		"forge-token": password,
		"tags":        "ghcr.io/acme/app:main\nghcr.io/acme/app:sha-1\n",
		"labels":      "note=" + note + "\norg.opencontainers.image.created=now\norg.opencontainers.image.version=main",
	}
	j := runAction(p, inputs).succeeded(t)
	version := j.outputs["version"]
	Contains(t, version, "v1.0.0-1-g")
	reference := registry.Host + "/acme/app:" + version + "@" + mustDigest(t, registry, "acme/app:sha-1")
	Equal(t, "references", j.outputs["references"], `{"app":"`+reference+`"}`)
	Equal(t, "record", j.outputs["record"], p.path("dist/release.json"))
	Equal(t, "marker-moved", j.outputs["marker-moved"], "true")
	Equal(t, "the page and the charts", j.outputs["page-url"]+j.outputs["charts"], "{}")
	labels := Must(registry.Image("acme/app:main", "linux/arm64").ConfigFile()).Config.Labels
	Equal(t, "labels", maps.Equal(labels, map[string]string{"note": note}), true)
	Equal(t, "the login", p.read(".git/seen"), `{"auths": {"ghcr.io": {"auth": "`+login+`"}}}`+"\n")
	Contains(t, j.summary, "| app | sha256:", "| latest-ci.txt |  |  |  | moved to v1.0.0-1-g")
	Contains(t, j.log, "::group::Building 2 targets\n", "::endgroup::")
	Lacks(t, j.log+j.summary, password, login)
	j = runAction(p, inputs).succeeded(t)
	Equal(t, "marker-moved on a rerun", j.outputs["marker-moved"], "false")

	j = runAction(p, map[string]string{"command": "plan"}).succeeded(t)
	Contains(t, j.outputs["matrix"], `"runner":"ubuntu-24.04-arm"`)
	runAction(p, map[string]string{"command": "publish", "args": "dist\n--retry-for  5s\n"}).succeeded(t)
	audit := map[string]string{"command": "audit", "args": "dist/release.json", "platforms": "linux/s390x"}
	j = runAction(p, audit).failed(t)
	Contains(t, j.summary, "❌")
	Contains(t, j.err.Error(), "exit status 3")

	j = runAction(p.with("DOCKER_AUTH_CONFIG={}"), inputs).failed(t)
	Contains(t, j.log, "::error::login would replace")

	file := filepath.Base(p.dir)
	j = runAction(p, map[string]string{"version": "x\n::set-output name=a::b"}).failed(t)
	Lacks(t, nonEmpty(t, "the log", j.log), "\n::set-output")
	p.write(Files{"cmd/app/main.go": brokenProgram})
	j = runAction(p, nil).failed(t)
	Contains(t, j.log, "\n::error file="+file+"/cmd/app/main.go,line=3,col=15::app for linux/")
	p.write(Files{"build.yaml": "components: app\n\"100%\\n::warning::x\": 1"})
	j = runAction(p, nil).failed(t)
	Contains(t, j.log, "\n::error file="+file+`/build.yaml,line=2,col=1::unknown key "100%25\n::warning::x"`)
	Equal(t, "commands that a name became", strings.Count(j.log, "\n::warning"), 0)
}

func TestActionSetsUpAndNoMore(t *testing.T) {
	t.Parallel()
	p := emptyProject(t)
	Equal(t, "the log", runAction(p, map[string]string{"command": "setup"}).succeeded(t).log, "")
	j := runAction(p, map[string]string{"command": "setup", "push": "true"}).failed(t)
	Contains(t, j.log, "::error::setup only installs")
}

func TestActionUsesOtherActionsOnlyWithTheCache(t *testing.T) {
	t.Parallel()
	var a action
	Check(t, yaml.Unmarshal(Must(os.ReadFile("../../action.yml")), &a))
	for _, step := range a.Runs.Steps {
		if step.Uses != "" { // even actions/setup-go has a cache
			Contains(t, step.If, "inputs.cache == 'true' && ")
			Lacks(t, step.If, "||")
		}
	}
}

func TestActionWithoutTheCacheIgnoresAnEarlierStep(t *testing.T) {
	t.Parallel()
	p := emptyProject(t)
	source, temp := t.TempDir(), t.TempDir()
	Check(t, os.CopyFS(source+"/action", os.DirFS("../../action")))
	Write(t, source, Files{
		"go.mod": "module example.com/action\n",
		"built":  "#!/bin/sh\necho built $GOCACHE $GOMODCACHE $VIADUCT_CACHE\n",
		// It stands in for a build from source, which takes minutes.
		"bin/go": "#!/bin/sh\nif [ $1 = build ]; then mkdir -p $5 && cp built $5/viaduct; fi\n",
	})
	p = p.with("PATH=" + source + "/bin:" + os.Getenv("PATH"))
	Write(t, temp, Files{"viaduct/bin/viaduct": "#!/bin/sh\necho restored\n"})
	Equal(t, "with the cache", runSteps(p, source, temp, nil).succeeded(t).log, "restored\n")

	log := runSteps(p, source, temp, map[string]string{"cache": "false"}).succeeded(t).log
	apart := temp + "/viaduct/uncached/"
	Contains(t, log, "built "+apart+"build "+apart+"modules "+apart+"cache\n")
}

func TestActionCannotFetchTags(t *testing.T) {
	t.Parallel()
	origin := newProject(t, "components: app")
	origin.commit("v1.0.0")
	origin.commit()
	p := origin.shallowClone()
	Check(t, os.RemoveAll(origin.path(".git")))
	j := runAction(p, nil).failed(t)
	Contains(t, j.log, "::error::git's tags could not be fetched")
	Contains(t, j.err.Error(), "exit status 2")
	j = runAction(p, map[string]string{"version": "v1.0.1"}).succeeded(t)
	Contains(t, j.log, "::warning::git's tags could not be fetched")
}

func TestTheActionsForgeTokenServesGitLab(t *testing.T) {
	t.Parallel()
	gitlab := NewGitLab(t)
	p := newProject(t, "forge: {kind: gitlab, url: '"+gitlab.URL+`'}
components: [{name: app, platforms: linux/amd64, outputs: binary}]`)
	p.commit("v1.0.0")
	commit := p.head()
	gitlab.With(func(s *GitLabState) { s.Tags["v1.0.0"] = commit })
	j := runAction(p, map[string]string{"push": "true", "store": t.TempDir(), "forge-token": WriteToken}).succeeded(t)
	Equal(t, "the page", j.outputs["page-url"], gitlab.URL+"/-/releases/v1.0.0")
}
