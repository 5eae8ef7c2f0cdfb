package main

import (
	"testing"

	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

func TestTheDefaultMarkerFollowsTheDefaultBranch(t *testing.T) {
	t.Parallel()
	r := newReleaseRig(t, movingNames)
	r.commit("v1.0.0")
	r.push()
	r.output("git", "checkout", "-q", "-b", "release-1.0")
	r.write(Files{"fix": "a"})
	r.commit("v1.0.1")
	Contains(t, r.run("build", "--push").stderr, "left latest-ci.txt alone: only commits on main move it")
	Equal(t, "after the patch", r.holder("latest")+" "+r.marked(), "v1.0.1 v1.0.0")
	r.run("build")
	Equal(t, "a local build's own marker", r.read("dist/latest-ci.txt"), "v1.0.1\n")
	r.run("publish")
	Equal(t, "after publishing that", r.marked(), "v1.0.0")

	r.output("git", "checkout", "-q", "main")
	r.commit()
	version := r.push()
	Equal(t, "after a commit on main", r.marked(), version)
}

func TestACommitBeatsItsParentWhateverTheClocksSaid(t *testing.T) {
	t.Parallel()
	const config = `
tags: ["{{.Version}}", {name: edge, branch: main}]
markers: [{name: latest-ci.txt, branch: main}]
components: [{name: app, image: {base: scratch}}]`
	for _, childTime := range []string{"2024-01-02T03:04:05Z", "2024-01-02T03:02:05Z"} {
		r := newReleaseRig(t, config)
		r.commit()
		parent := r.elsewhere()
		r.with("GIT_COMMITTER_DATE=" + childTime).commit()
		r.run("build")
		child := r.release().Version
		parent.run("build", "--push")
		r.run("publish")
		Equal(t, "after the child", r.holder("edge")+" "+r.marked(), child+" "+child)
		parent.run("build", "--push")
		Equal(t, "after the parent's rerun", r.holder("edge")+" "+r.marked(), child+" "+child)

		// Without a record, the checkout tells.
		noStore := []string{"build", "--push", "--store", "dist"}
		r.output("git", "checkout", "-q", "main~1")
		r.elsewhere().run(noStore...)
		Equal(t, "without a store", r.holder("edge"), child)
	}
}

func TestPublishAndPromoteKeepTheOrderOfABranchWithoutAStore(t *testing.T) {
	t.Parallel()
	r := newReleaseRig(t, `
tags: ["{{.Version}}", {name: edge, branch: main}]
components: [{name: app, image: {base: scratch}}]`)
	r.commit()
	parent := r.push()
	r.run("build", "--push", "--registry", r.registry.Host+"/bare", "--store", "dist")
	r.with("GIT_COMMITTER_DATE=2024-01-02T03:02:05Z").commit()
	child := r.push()
	want := mustDigest(t, r.registry, "app:"+child)

	r.run("build", "--registry", r.registry.Host+"/bare", "--store", "dist")
	r.run("publish")
	Equal(t, "the published tag", r.registry.Digest("bare/app:edge"), want)
	for _, version := range []string{parent, child, parent} {
		r.run("promote", version, "--to", r.registry.Host+"/prod")
	}
	Equal(t, "the promoted tag", r.registry.Digest("prod/app:edge"), want)
}

func TestShardsMustAgreeOnLinkerVariables(t *testing.T) {
	t.Parallel()
	p := newProject(t, `
components:
  - name: app
    outputs: binary
    go: {ldflags: ["-X main.version={{.Env.BUILD}} -X main.arch={{.Arch}}"]}
    overrides: [{platforms: linux/arm64, go: {env: {ONLY: "{{.Env.ARM_ONLY}}"}}}]`)
	p.with("BUILD=1").run("build", "--platform", "linux/amd64", "--dist", "dist-a")
	p.with("BUILD=2", "ARM_ONLY=1").run("build", "--platform", "linux/arm64", "--dist", "dist-b")
	Contains(t, p.exits(3, "publish", "dist-a", "dist-b").stderr, "another value for -X main.version")
	p.with("BUILD=1", "ARM_ONLY=1").run("build", "--platform", "linux/arm64", "--dist", "dist-b")
	p.run("publish", "dist-a", "dist-b")
}
