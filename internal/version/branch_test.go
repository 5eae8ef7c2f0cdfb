package version_test

import (
	"fmt"
	"strings"
	"testing"

	. "github.com/viaduct-build/viaduct/internal/test/testenv"
	"github.com/viaduct-build/viaduct/internal/version"
)

func TestCurrentBranch(t *testing.T) {
	attached, detached := newRepo(t), newRepo(t)
	detached.git("checkout -q --detach")
	elsewhere := "GITHUB_SHA=" + strings.Repeat("0", 40)
	for variables, want := range map[string]string{ // attached, then detached
		"":                             "main,",
		"GITHUB_REF=refs/heads/fix/a":  "main,fix/a",
		"CI_COMMIT_BRANCH=b":           "main,b",
		"GITHUB_REF=refs/tags/v1.0.0":  ",",
		"GITHUB_REF=refs/pull/7/merge": ",",
		"CI_MERGE_REQUEST_IID=7":       ",",
		"BUILDKITE_BRANCH=b BUILDKITE_PULL_REQUEST=false":                  "main,b",
		"BUILDKITE_BRANCH=b BUILDKITE_PULL_REQUEST=7":                      ",",
		"GITHUB_REF=refs/heads/main GITHUB_EVENT_NAME=pull_request_target": ",",
		"GITHUB_REF=refs/heads/b " + elsewhere:                             "main,",
	} {
		run := strings.Fields(variables)
		got := attached.read("", run...).CurrentBranch() + "," + detached.read("", run...).CurrentBranch()
		Equal(t, variables, got, want)
	}
}

func (r repo) isOn(branch string, variables ...string) string {
	on, err := r.read("", variables...).IsOn(r.t.Context(), r.dir, branch, r.environ)
	if err != nil {
		return err.Error()
	}
	return fmt.Sprint(on)
}

func TestIsOn(t *testing.T) {
	origin := newRepo(t)
	origin.git("tag root", "checkout -q -b feature", "commit -q --allow-empty -m feature", "tag merged",
		"checkout -q main", "merge -q --no-ff feature -m merge", "commit -q --allow-empty -m tip")
	Equal(t, "with no remote", origin.isOn("main"), "true")
	Contains(t, origin.isOn("master"), "there is no such branch")

	clone := func(flags string) repo {
		r := origin
		r.dir = t.TempDir()
		r.git("clone -q " + flags + " file://" + origin.dir + " .")
		return r
	}
	full := clone("")
	for commit, want := range map[string]string{"root": "true", "merged": "false", "main~1": "true", "main": "true"} {
		full.git("checkout -q " + commit)
		Equal(t, commit, full.isOn("main"), want)
		Equal(t, commit+" in a pull request", full.isOn("main", "GITHUB_REF=refs/pull/1/merge"), "false")
	}
	full.git("checkout -q main", "commit -q --allow-empty -m unpushed")
	Equal(t, "a commit that origin lacks", full.isOn("main"), "false")

	// Each message names a fetch that settles it.
	for _, flags := range []string{"--depth=1 --branch=root", "--depth=1 --branch=root --no-single-branch"} {
		r := clone(flags + " -c advice.detachedHead=false")
		Equal(t, "a push", r.isOn("main", "GITHUB_REF=refs/heads/main"), "true")
		_, command, found := strings.Cut(r.isOn("main"), `run "git `)
		Equal(t, flags+" cannot tell", found, true)
		r.git(strings.TrimSuffix(command, `"`))
		Equal(t, flags+" after the fetch", r.isOn("main"), "true")
	}
}

func TestOrderOnABranch(t *testing.T) {
	checkOrder(t, version.Release.AgainstOnBranch)
	patch := version.Release{Version: "v2.9.1", CommitTime: early}
	for _, c := range []struct {
		ours version.Release
		want version.Order
	}{
		{version.Release{Version: "v2.9.0-36-gabc1234", CommitTime: late}, version.Newer},
		{version.Release{Version: "abc1234", CommitTime: late}, version.Newer},
		{version.Release{Version: "v3.0.0", CommitTime: early.Add(-1)}, version.Older},
		{version.Release{Version: "v3.0.0", CommitTime: early}, version.Newer},
		{version.Release{Version: "abc1234", CommitTime: early}, version.Older},
		{version.Release{Version: "v2.9.1", CommitTime: late}, version.Same},
	} {
		Equal(t, fmt.Sprint(c.ours), c.ours.AgainstOnBranch(patch), c.want)
	}
}
