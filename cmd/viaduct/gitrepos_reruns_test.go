package main

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

func TestARerunCannotChangeACommittedFile(t *testing.T) {
	t.Parallel()
	r := newTapRig(t)
	const generated = "      - {path: gen.yaml, render: dist.env}\n"
	r.write(Files{"build.yaml": r.read("build.yaml") + generated, "dist.env": "a: 1\n"})
	r.commit("v1.0.0")
	r.push()

	r.write(Files{"dist.env": "a: 2\n"})
	r.hook("echo the branch is protected; exit 1")
	Contains(t, r.exits(1, "build", "--push").stderr, "gen.yaml")
	r.run("verify", "--release", "v1.0.0")

	r.hook("")
	r.run("build", "--push", "--force")
	Equal(t, "the file after a forced run", r.committed("gen.yaml"), "a: 2\n")
	r.run("verify", "--release", "v1.0.0")
}

func TestARerunOffTheBranchHidesNoFileFromAYank(t *testing.T) {
	t.Parallel()
	r := newTapRig(t)
	r.commit("v1.0.0")
	r.push()
	r.commit("v1.1.0")
	r.push()
	r.output("git", "checkout", "-q", "-b", "next")
	r.output("git", "branch", "-f", "main", "v1.0.0")
	r.push()
	r.run("verify", "--release", "v1.1.0")
	r.run("yank", "v1.1.0", "--reason=bad")
	Equal(t, "after the yank", r.holders(), "[1.0.0] [1.0.0] [v1.0.0]")
}

func TestADraftHoldsBackTheCommit(t *testing.T) {
	t.Parallel()
	r, github := newTapRig(t), NewGitHub(t)
	const draft = "forge: {url: %q, kind: github, draft: true}\n"
	r.write(Files{"build.yaml": r.read("build.yaml") + fmt.Sprintf(draft, github.URL)})
	r.project = r.with("GITHUB_TOKEN=" + WriteToken)
	(&githubRig{project: r.project, github: github}).tag("v1.0.0")
	waits := regexp.MustCompile(`app\.rb.*waits until the page is published`)
	Equal(t, "the plan says that it waits", waits.MatchString(r.run("plan", "--push").stdout), true)
	r.push()
	Equal(t, "commits beside a draft", r.commits(), 0)

	github.With(func(s *GitHubState) { s.Releases[0].Draft = false })
	r.run("publish", "--version", "v1.0.0")
	Equal(t, "once the page is public", r.holders(), "[1.0.0] [1.0.0] [v1.0.0]")
}

func TestAYankFindsWhatAReplacedRunHasCommitted(t *testing.T) {
	t.Parallel()
	r := newTapRig(t)
	r.write(Files{"build.yaml": strings.Replace(r.read("build.yaml"), "scratch", "scratch, user: '{{.Env.WHO}}'", 1)})
	r.commit("v1.0.0")
	r.push("WHO=1")
	r.commit("v1.1.0")
	r.push("WHO=1")
	r.output("git", "checkout", "-q", "-b", "next")
	r.output("git", "branch", "-f", "main", "v1.0.0")
	r.with("WHO=2").run("build", "--push", "--force")
	r.run("verify", "--release", "v1.1.0")
	r.run("yank", "v1.1.0", "--reason=bad")
	Equal(t, "after the yank", r.holders(), "[1.0.0] [1.0.0] [v1.0.0]")
}
