package main

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

// The states that a generated tree gives a file. Most files are plain, so that many trees are fit for a release.
var fileStates = []string{
	"absent", "absent", "absent", "tracked", "tracked", "tracked", "tracked", "tracked",
	"ignored", "ignored by the user", "changed", "deleted", "untracked",
}

var ciRuns = map[string]string{
	"by hand":      "CI=",
	"tag":          "GITHUB_REF=refs/tags/v1.0.0",
	"branch":       "GITHUB_REF=refs/heads/main",
	"pull request": pullRequest,
}

// tree is a generated working tree.
type tree struct {
	releaseRig
	states    map[string]string
	generated Files // what the manual counts as generated
}

func newTree(t *testing.T, random *rand.Rand) tree {
	option := []string{"", "ignored: skip"}[random.IntN(2)]
	tr := tree{states: map[string]string{}, generated: Files{}}
	tr.releaseRig = newReleaseRig(t, `
tags: ["{{.Version}}", latest]
components:
  - name: app
    outputs: [image, bundle]
    image: {base: scratch, files: [{src: conf, dst: /conf, `+option+`}, {src: ui, dst: /ui}]}
    bundle: {files: [{src: "docs/**", `+option+`}]}`)
	tr.write(Files{"cmd/app/main.go": embeddingProgram, "cmd/app/web/index.html": "", "conf/a": "", "docs/a": ""})

	committed, later := Files{}, Files{"ui/made.js": "made"}
	tr.generated["ui/made.js"] = "made"
	gitignore, exclude := "dist\n/ui\n", ""
	for _, name := range []string{"cmd/app/b.go", "cmd/app/web/b", "conf/b", "conf/sub/c", "docs/b", "unread"} {
		content := func(word string) string { return "package main\n\nfunc init() { println(`" + word + "`) }\n" }
		state := fileStates[random.IntN(len(fileStates))]
		tr.states[name] = state
		switch state {
		case "tracked", "deleted":
			committed[name] = content("committed")
		case "changed":
			committed[name] = content("committed")
			later[name] = content("changed")
		case "ignored":
			gitignore += "/" + name + "\n"
			later[name] = content("ignored")
		case "ignored by the user":
			exclude += "/" + name + "\n"
			later[name] = content("mine")
		case "untracked":
			later[name] = content("untracked")
		}
		if state == "ignored" && strings.HasSuffix(name, ".go") {
			tr.generated[name] = later[name]
		}
	}
	committed[".gitignore"] = gitignore
	tr.write(committed)
	tr.commit("v1.0.0")
	later[".git/info/exclude"] = exclude
	tr.write(later)
	for name, state := range tr.states {
		if state == "deleted" {
			Check(t, os.Remove(tr.path(name)))
		}
	}
	return tr
}

// digestsOfAClone builds the commit as someone else would.
func (tr tree) digestsOfAClone(t *testing.T, flags []string) string {
	clone := emptyProject(t)
	clone.output("git", "clone", "-q", tr.dir, ".")
	clone.write(tr.generated)
	clone.run(append([]string{"build"}, flags...)...)
	return clone.digests()
}

func TestASharedNameMovesOnlyToWhatACloneGives(t *testing.T) {
	t.Parallel()
	const trees = 40
	var moved atomic.Int32
	t.Cleanup(func() { Equal(t, "some trees are released", moved.Load() >= 5, true) })
	for seed := range uint64(trees) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			random := rand.New(rand.NewPCG(seed, 1))
			tr := newTree(t, random)
			run := slices.Sorted(maps.Keys(ciRuns))[random.IntN(len(ciRuns))]
			flags := [][]string{nil, {"--version", "v1.0.0-rc.1"}}[random.IntN(2)]
			out := tr.with(ciRuns[run]).try(append([]string{"build", "--push"}, flags...)...)
			t.Logf("%s %v in %v: exit code %d\n%s", run, flags, tr.states, out.code, out.stderr)

			if tr.marked() == "" {
				Equal(t, "latest", tr.holder("latest"), "")
				Equal(t, "it says why", out.code != 0 || strings.Contains(out.stderr, "is a preview"), true)
				return
			}
			moved.Add(1)
			Equal(t, "the exit code", out.code, 0)
			Equal(t, "a pull request has moved it", run == "pull request", false)
			release := tr.record(tr.marked())
			Equal(t, "latest", tr.registry.Digest("app:latest"), release.Components[0].Digest.String())
			Equal(t, "the content", digestsOf(release), tr.digestsOfAClone(t, flags))
		})
	}
}
