package version_test

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	. "github.com/viaduct-build/viaduct/internal/test/testenv"
	"github.com/viaduct-build/viaduct/internal/version"
)

func (r repo) clone(flags string) repo {
	origin := r.dir
	r.dir = r.t.TempDir()
	r.git("clone -q " + flags + " file://" + origin + " .")
	return r
}

func (r repo) offDefault(variables ...string) string {
	environ := slices.Concat(r.environ, variables)
	return Must(r.read("", variables...).OffDefaultBranch(r.t.Context(), r.dir, environ))
}

func TestOffTheDefaultBranch(t *testing.T) {
	origin := newRepo(t)
	origin.git("tag root", "checkout -q -b release", "commit -q --allow-empty -m patch", "tag patch")
	Equal(t, "on a release branch", origin.offDefault(), "main")
	origin.git("branch -m main trunk")
	Equal(t, "with neither main nor master", origin.offDefault(), "")
	origin.git("checkout -q trunk", "commit -q --allow-empty -m tip")

	full := origin.clone("")
	full.git("commit -q --allow-empty -m unpushed")
	Equal(t, "an unpushed commit of the default branch", full.offDefault(), "")
	full.git("checkout -q root")
	Equal(t, "an older commit of it", full.offDefault(), "")
	full.git("checkout -q patch")
	Equal(t, "a tag off it", full.offDefault("GITHUB_REF=refs/tags/patch"), "trunk")
	Equal(t, "where the CI names another", full.offDefault("CI_DEFAULT_BRANCH=release"), "")

	event := t.TempDir()
	Write(t, event, Files{"event.json": `{"repository": {"default_branch": "trunk"}}`})
	onGitHub := "GITHUB_EVENT_PATH=" + filepath.Join(event, "event.json")
	shallow := origin.clone("--depth 1 --branch patch")
	Equal(t, "a tag in a shallow clone", shallow.offDefault(onGitHub, "GITHUB_REF=refs/tags/patch"), "")
	Equal(t, "a branch in a shallow clone", shallow.offDefault(onGitHub, "GITHUB_REF=refs/heads/release"), "trunk")
	Equal(t, "the default one", shallow.offDefault(onGitHub, "GITHUB_REF=refs/heads/trunk"), "")

	shallow.dir = t.TempDir()
	Equal(t, "without git", shallow.offDefault("CI_DEFAULT_BRANCH=trunk", "CI_COMMIT_BRANCH=release"), "trunk")
}

func TestAGenerationIsAboveEveryAncestors(t *testing.T) {
	r := newRepo(t)
	generation := func(r repo) int64 { return Must(version.Generation(t.Context(), r.dir, "HEAD", r.environ)) }
	commitAt := func(seconds int64, command string) {
		at := r
		at.environ = append(slices.Clip(r.environ), fmt.Sprintf("GIT_COMMITTER_DATE=%d +0000", seconds))
		at.git(command)
	}
	start := r.read("").CommitTime.Unix()
	Equal(t, "the first commit", generation(r), start)
	r.git("checkout -q -b side")
	commitAt(start+500, "commit -q --allow-empty -m ahead")
	r.git("checkout -q main")
	commitAt(start-120, "commit -q --allow-empty -m behind")
	Equal(t, "a child whose clock is behind", generation(r), start+1)
	commitAt(start+100, "merge -q --no-ff side -m merge")
	Equal(t, "a merge", generation(r), start+501)
	Equal(t, "a shallow clone", generation(r.clone("--depth 2")), 0)
}

func TestGenerationsCountOnlyWhereBothHaveOne(t *testing.T) {
	parent := version.Release{Version: "aaaaaaa", CommitTime: time.Unix(100, 0), Generation: 900}
	child := version.Release{Version: "bbbbbbb", CommitTime: time.Unix(50, 0), Generation: 901}
	Equal(t, "by generation", child.AgainstOnBranch(parent), version.Newer)
	shallow := version.Release{Version: "ccccccc", CommitTime: time.Unix(101, 0)}
	Equal(t, "by commit time", shallow.AgainstOnBranch(parent), version.Newer)
}

func TestPullRequestsAndMergeQueues(t *testing.T) {
	for variables, want := range map[string]bool{
		"GITHUB_EVENT_NAME=merge_group":                     true,
		"GITHUB_REF=refs/heads/gh-readonly-queue/main/pr-1": true,
		"CIRCLE_BRANCH=mergify/merge-queue/abc":             true,
		"CI_PIPELINE_SOURCE=merge_request_event":            true,
		"PROW_JOB_ID=1 JOB_TYPE=batch":                      true,
		"BITBUCKET_PR_ID=3":                                 true,
		"CODEBUILD_WEBHOOK_TRIGGER=pr/3":                    true,
		"JOB_TYPE=batch":                                    false,
		"TRAVIS_PULL_REQUEST=false":                         false,
		"GITHUB_HEAD_REF= GITHUB_REF=refs/heads/main":       false,
	} {
		outsideGit := Must(version.ReadGit(t.Context(), t.TempDir(), "", strings.Fields(variables)))
		Equal(t, variables, outsideGit.Run.PullRequest, want)
	}
}
