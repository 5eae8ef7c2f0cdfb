package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"

	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

// tapRig releases to a bare git repository too.
type tapRig struct {
	releaseRig
	tap, files string
}

const toATap = `
tags: ["{{.Version}}"]
downloadURL: "{{.Env.FILES}}"
components: [{name: app, outputs: [image, bundle], image: {base: scratch}}]
charts: [chart]
gitRepos:
  - url: %s
    files:
      - {path: Formula/app.rb, template: homebrew}
      - {path: index.yaml, template: helm-index, prereleases: true}
      - {path: staging/app.yaml, render: app.yaml, branch: main}
`

func newTapRig(t *testing.T) tapRig {
	r := tapRig{tap: filepath.Join(t.TempDir(), "tap.git")}
	r.releaseRig = newReleaseRig(t, fmt.Sprintf(toATap, r.tap))
	server := httptest.NewServer(http.FileServer(http.Dir(r.store)))
	t.Cleanup(server.Close)
	r.files = server.URL
	r.project = r.with("FILES=" + r.files)
	r.write(Files{"app.yaml": "image: viaduct://app\n"})
	r.write(Files{"chart/Chart.yaml": "apiVersion: v2\nname: demo\nversion: 0.0.0\n"})
	r.output("git", "init", "-q", "--bare", "-b", "main", r.tap)
	return r
}

// committed returns a file of the repository, or "".
func (r tapRig) committed(name string) string {
	content, _ := r.command("git", "-C", r.tap, "show", "main:"+name).Output()
	return string(content)
}

func (r tapRig) commits() int {
	return strings.Count(r.output("git", "-C", r.tap, "rev-list", "--all"), "\n")
}

// edit commits files as a person would.
func (r tapRig) edit(files Files) {
	person := emptyProject(r.t)
	person.output("git", "clone", "-q", r.tap, ".")
	person.write(files)
	person.commit()
	person.output("git", "push", "-q", "origin", "HEAD:main")
}

// hook sets the script with which the repository answers each push.
func (r tapRig) hook(script string) {
	Check(r.t, os.WriteFile(filepath.Join(r.tap, "hooks", "pre-receive"), []byte("#!/bin/sh\n"+script), 0o755))
}

// holders returns the version in the formula, those in the index, and that in the manifest.
func (r tapRig) holders() string {
	found := func(name, pattern string) (versions []string) {
		for _, m := range regexp.MustCompile(pattern).FindAllStringSubmatch(r.committed(name), -1) {
			versions = append(versions, m[1])
		}
		return versions
	}
	formula, index := found("Formula/app.rb", `version "(.*)"`), found("index.yaml", ` version: (.*)`)
	return fmt.Sprint(formula, index, found("staging/app.yaml", `app:(.*)@`))
}

func TestWhichReleasesWriteACommittedFile(t *testing.T) {
	t.Parallel()
	r := newTapRig(t)
	r.commit("v1.0.0")
	r.run("build")
	Contains(t, r.read("dist/v1.0.0/gitRepos/tap/Formula/app.rb"), "class App < Formula")
	Contains(t, r.run("plan").stdout, r.tap+":Formula/app.rb")
	Contains(t, r.run("plan", "--push").stdout, r.tap+":index.yaml")
	r.run("build", "--push", "--tag", "try")
	r.run("build", "--push", "--registry", r.registry.Host+"/trial", "--store", t.TempDir())
	r.with(pullRequest).run("build", "--push", "--version", "v1.0.0-pr.1")
	Equal(t, "commits before a release", r.commits(), 0)

	r.run("build", "--push", "--shard")
	emptyProject(t).run("publish", "--wait=0", "--store", r.store, "--version", "v1.0.0")
	r.push()
	Equal(t, "commits after a release and its rerun", r.commits(), 1)
	bundle := Sum(marker(r.store, "v1.0.0/app_v1.0.0_linux_amd64.tar.gz"))
	Contains(t, r.committed("Formula/app.rb"), r.files+"/v1.0.0/app_v1.0.0_linux_amd64.tar.gz", bundle)
	Lacks(t, marker(r.store, "v1.0.0/SHA256SUMS"), "app.rb")

	r.commit()
	build := r.push()
	Equal(t, "after a build of main", r.holders(), "[1.0.0] [1.0.0] ["+build+"]")
	r.output("git", "checkout", "-q", "-b", "next")
	r.commit("v2.0.0-rc.1")
	r.push()
	Equal(t, "after a prerelease off main", r.holders(), "[1.0.0] [2.0.0-rc.1 1.0.0] ["+build+"]")

	r.run("promote", "v1.0.0", "--to", r.registry.Host+"/prod", "--to-store", r.path("dist-prod"))
	Lacks(t, r.read("dist-prod/v1.0.0/release.json"), "app.rb")
}

func TestALateRunLeavesCommittedFiles(t *testing.T) {
	t.Parallel()
	r := newTapRig(t)
	r.commit("v1.0.0")
	r.commit("v1.1.0")
	r.push()
	r.output("git", "checkout", "-q", "v1.0.0")
	Contains(t, r.run("plan", "--push").stdout, "v1.1.0 is newer")
	Contains(t, r.run("build", "--push").stderr, "Formula/app.rb alone")
	Equal(t, "after the late run", r.holders(), "[1.1.0] [1.1.0 1.0.0] [v1.1.0]")
	Contains(t, r.run("verify", "--release", "v1.0.0").stdout, "it has moved on to v1.1.0")

	r.output("git", "checkout", "-q", "main")
	r.edit(Files{"Formula/app.rb": "edited"})
	r.push()
	Equal(t, "a person's edit after a rerun", r.committed("Formula/app.rb"), "edited")
	Contains(t, r.exits(3, "verify", "--release", "v1.1.0").stdout, "has been changed since")
	r.run("build", "--push", "--force")
	r.run("verify", "--release", "v1.1.0")
}

func TestAYankTakesCommittedFilesBack(t *testing.T) {
	t.Parallel()
	r := newTapRig(t)
	r.edit(Files{"Formula/app.rb": `version "0.9"`})
	r.commit("v1.0.0")
	r.push()
	r.commit("v1.1.0")
	r.push()

	r.hook("echo the branch is protected; exit 1")
	Contains(t, r.exits(3, "yank", "v1.1.0", "--reason=bad").stderr, "left behind", "the branch is protected")
	r.hook("")
	emptyProject(t).run("yank", "v1.1.0", "--store", r.store)
	Equal(t, "after the yank", r.holders(), "[1.0.0] [1.0.0] [v1.0.0]")
	r.exits(3, "build", "--push")
	r.run("yank", "v1.1.0")
	Equal(t, "commits", r.commits(), 4)
	r.run("verify", "--release", "v1.0.0")

	r.run("yank", "v1.1.0", "--undo")
	Equal(t, "after the undo", r.holders(), "[1.1.0] [1.1.0 1.0.0] [v1.1.0]")
	r.run("yank", "v1.0.0", "--reason=bad")
	Equal(t, "after a yank of the older", r.holders(), "[1.1.0] [1.1.0] [v1.1.0]")
	r.run("yank", "v1.1.0", "--reason=bad", "--delete")
	Equal(t, "after a yank of both", r.holders(), "[0.9] [] []")
	r.commit("v1.0.1")
	r.push()
	Equal(t, "after a hotfix", r.holders(), "[1.0.1] [1.0.1] [v1.0.1]")
}

func TestARefusedCommitLeavesTheReleaseUnfinished(t *testing.T) {
	t.Parallel()
	r := newTapRig(t)
	r.commit("v1.0.0")
	r.edit(Files{"index.yaml": "<html>"})
	Contains(t, r.exits(1, "build", "--push").stderr, "it is no Helm index")
	r.edit(Files{"index.yaml": "apiVersion: v1\nentries: {demo: [{version: 1.0.0, digest: other}]}"})
	Contains(t, r.exits(1, "build", "--push").stderr, "lists demo 1.0.0")
	Equal(t, "the version's tag", r.holder("v1.0.0"), "")

	r.edit(Files{"index.yaml": ""})
	r.hook("echo the branch is protected; exit 1")
	Contains(t, r.exits(1, "build", "--push").stderr, "the branch is protected")
	Equal(t, "it is complete or marked", r.record("v1.0.0").Complete || r.marked() != "", false)
	r.hook("")
	r.push()
	Equal(t, "after the rerun", r.holders()+" "+r.marked(), "[1.0.0] [1.0.0] [v1.0.0] v1.0.0")
}

func TestRacingReleasesLeaveTheNewestInARepository(t *testing.T) {
	t.Parallel()
	r := newTapRig(t)
	r.hook("sleep 1") // so that each has fetched before another's push lands
	var runs []*project
	for _, tag := range []string{"v1.0.0", "v1.1.0", "v1.2.0"} {
		r.commit(tag)
		runs = append(runs, r.elsewhere().with("FILES="+r.files))
	}
	var group sync.WaitGroup
	for _, p := range append(runs, r.project) {
		group.Go(func() { p.try("build", "--push").check(t) })
	}
	group.Wait()
	Equal(t, "after the race", r.holders(), "[1.2.0] [1.2.0 1.1.0 1.0.0] [v1.2.0]")
	Equal(t, "commits", r.commits(), 3)
}

func TestPruneKeepsWhatACommittedFileNames(t *testing.T) {
	t.Parallel()
	r := newTapRig(t)
	r.commit("v1.0.0")
	builds := r.pushCommits(3)
	r.edit(Files{"staging/app.yaml": "digest: " + r.registry.Digest("app:"+builds[0])})

	Check(t, os.Rename(r.tap, r.tap+".away"))
	Contains(t, r.exits(3, "prune", "--keep-last=1", "--yes").stdout, "deleted 0 of 3")
	Check(t, os.Rename(r.tap+".away", r.tap))
	Contains(t, r.run("prune", "--keep-last=1", "--yes").stdout, "deleted 1 of 3", "staging/app.yaml names it")
	Equal(t, "the builds' tags", r.holder(builds[0])+r.holder(builds[1]), builds[0])
	Equal(t, "the pruned build's text", marker(r.store, builds[1]+"/gitRepos/tap/staging/app.yaml"), "")
}

func TestMistakesInGitRepos(t *testing.T) {
	t.Parallel()
	const bundled = "downloadURL: https://x.test\ncomponents: [{name: app, outputs: bundle}]\n"
	const file = "files: [{path: a.rb, template: homebrew}]"
	for keys, want := range map[string]string{
		"url: https://me:hunter2@x.test/tap, " + file:                                 "must not hold a user name",
		"url: https://x.test/tap, tokenEnv: ghp_hunter2, " + file:                     "the name of a variable",
		"url: 'git@x.test:a/tap', tokenEnv: TOKEN, " + file:                           "SSH takes no token",
		"url: acme/tap, " + file:                                                      "must be a URL",
		"url: ./tap, files: [{path: .git/config, template: install}]":                 "cannot name a file",
		"url: ./tap, files: [{path: a.rb, template: brew}]":                           "none of the built-in templates",
		"url: ./tap, files: [{path: a.json, template: scoop}]":                        "or binary for windows",
		"url: ./tap, files: [{path: a, render: go.mod}, {path: a/b, render: go.mod}]": "one is a folder of the other",
	} {
		p := newProject(t, bundled+"gitRepos: [{"+keys+"}]")
		said := p.exits(2, "plan").stderr
		Contains(t, said, want)
		Lacks(t, said, "hunter2")
	}
}
