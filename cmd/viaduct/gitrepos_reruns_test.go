package main

import (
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
