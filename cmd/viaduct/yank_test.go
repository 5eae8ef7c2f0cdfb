package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/viaduct-build/viaduct/internal/release"
	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

// listed returns a line for each release that "list" prints.
func (p *project) listed(flags ...string) (lines string) {
	p.t.Helper()
	var releases []release.Listed
	Check(p.t, json.Unmarshal([]byte(p.run(append([]string{"list", "--json"}, flags...)...).stdout), &releases))
	for _, r := range releases {
		lines += fmt.Sprintln(r.Version, r.State, r.Markers, r.Tags)
	}
	return lines
}

// checkHolder asserts which version has each moving name.
func (r *githubRig) checkHolder(version string) {
	r.t.Helper()
	for _, repository := range []string{"first", "second"} {
		want := mustDigest(r.t, r.registry, repository+":"+version)
		Equal(r.t, repository, r.registry.Digest(repository+":latest"), want)
	}
	Equal(r.t, "the marker", marker(r.store, "latest-ci.txt"), version+"\n")
	r.github.With(func(s *GitHubState) { Equal(r.t, "the latest page", s.Latest, version) })
}

func TestYankWithdrawsAWholeRelease(t *testing.T) {
	t.Parallel()
	r := newGitHubRig(t)
	for _, tag := range []string{"v1.0.0", "v1.1.0"} {
		r.tag(tag)
		r.run("build", "--push")
		r.run("marker", "set", "green.txt", tag)
	}
	notes := r.page("v1.1.0").Body
	Equal(t, "the list", r.listed(), "v1.1.0 complete [green.txt latest-ci.txt] [latest]\nv1.0.0 complete [] []\n")
	Contains(t, r.exits(2, "yank", "v1.1.0").stderr, "--reason")
	Contains(t, r.exits(3, "yank", "1.1.0", "--reason=typo").stderr, "did you mean v1.1.0?")

	// Only the record names the forge here, so the forge gets no token.
	stranger := emptyProject(t).with("GITHUB_TOKEN=" + WriteToken)
	out := stranger.exits(3, "yank", "v1.1.0", "--reason", "it loses data", "--store", r.store)
	Contains(t, out.stderr, "left behind", "/releases/tag/v1.1.0")
	Contains(t, out.stderr, "the chart demo 1.1.0 can still be installed", "--delete")
	r.run("yank", "v1.1.0")
	r.checkHolder("v1.0.0")
	Contains(t, r.page("v1.1.0").Body, "withdrawn", "it loses data")
	Equal(t, "the list", r.listed(), "v1.1.0 yanked [] []\nv1.0.0 complete [green.txt latest-ci.txt] [latest]\n")

	for _, command := range []string{
		"build --push", "build --push --force", "plan --push", "marker set green.txt v1.1.0 --force",
		"promote v1.1.0 --to " + r.registry.Host + "/prod", "wait latest-ci.txt --version v1.1.0 --exact",
	} {
		Contains(t, r.exits(3, strings.Fields(command)...).stderr, "it loses data")
	}
	r.checkHolder("v1.0.0")

	r.run("yank", "v1.1.0", "--undo")
	r.checkHolder("v1.1.0")
	Equal(t, "the marker that was set", marker(r.store, "green.txt"), "v1.1.0\n")
	Equal(t, "the notes", r.page("v1.1.0").Body, notes)

	r.run("yank", "v1.1.0", "--reason", "for good", "--delete")
	own := []string{"first:v1.1.0", "second:v1.1.0", "first/charts/demo:1.1.0", "second/charts/demo:1.1.0"}
	for _, tag := range own {
		Equal(t, tag, r.registry.Digest(tag), "")
	}
	Equal(t, "a file in the store", marker(r.store, "v1.1.0/install.yaml"), "")
	Equal(t, "files on the page", len(r.page("v1.1.0").Files()), 0)
	Contains(t, r.exits(3, "yank", "v1.1.0", "--undo").stderr, "cannot be restored")
	r.run("verify", "--release", "v1.0.0")

	r.tag("v1.0.1")
	r.run("build", "--push", "--version", "v1.0.1")
	r.checkHolder("v1.0.1")
}

func TestYankCoversAPromotedCopy(t *testing.T) {
	t.Parallel()
	r := newReleaseRig(t, movingNames)
	production := r.registry.Host + "/prod"
	for _, tag := range []string{"v1.0.0", "v1.1.0", "v1.2.0"} {
		r.commit(tag)
		r.push()
		if tag != "v1.1.0" {
			r.run("promote", tag, "--to", production)
		}
	}
	r.run("yank", "v1.2.0", "--reason=bad", "--also", production)
	Equal(t, "latest", r.holder("latest"), "v1.1.0")
	Equal(t, "the copy's latest", r.registry.Digest("prod/app:latest"), mustDigest(t, r.registry, "app:v1.0.0"))
	r.run("yank", "v1.2.0", "--undo", "--also", production)
	Equal(t, "the copy's latest", r.registry.Digest("prod/app:latest"), mustDigest(t, r.registry, "app:v1.2.0"))
}

func TestYankingTheOnlyReleaseKeepsItsVersionTag(t *testing.T) {
	t.Parallel()
	r := newReleaseRig(t, movingNames)
	r.commit("v1.0.0")
	r.push()
	r.run("yank", "v1.0.0", "--reason=bad")
	Equal(t, "latest", r.registry.Digest("app:latest"), "")
	Equal(t, "the marker", r.marked(), "")
	Equal(t, "the version tag", r.holder("v1.0.0"), "v1.0.0")
}

func TestATagThatWasMovedBackStaysBack(t *testing.T) {
	t.Parallel()
	r := newReleaseRig(t, movingNames)
	for _, tag := range []string{"v1.0.0", "v1.1.0"} {
		r.commit(tag)
		r.push()
	}
	r.registry.Push("app:latest", r.registry.Get("app:v1.0.0"))
	Contains(t, r.run("marker", "set", "latest-ci.txt", "v1.0.0", "--force").stderr, "no tag", "viaduct yank v1.1.0")
	r.commit("v1.0.1")
	Lacks(t, r.run("plan", "--push", "--version=v1.0.1").stdout, "leave")
	r.run("build", "--push", "--version=v1.0.1")
	Equal(t, "latest", r.holder("latest"), "v1.0.1")
	Equal(t, "the marker", r.marked(), "v1.0.1")
}

func TestListSaysWhatItCouldNotRead(t *testing.T) {
	t.Parallel()
	registry, store := NewRegistry(t), t.TempDir()
	proxy := NewProxy(t, registry.Host)
	p := newProject(t, "platforms: linux/amd64\nregistry: "+proxy.Host+"\nstore: "+store+movingNames)
	for _, tag := range []string{"v1.9.0", "v1.10.0"} {
		p.commit(tag)
		p.run("build", "--push")
	}
	out := emptyProject(t).run("list", "--store", store, "--limit=1")
	Contains(t, out.stdout, "v1.10.0", "complete", "latest-ci.txt", "latest\n")
	Lacks(t, out.stdout, "v1.9.0")
	Contains(t, out.stderr, "--all")

	proxy.Set(Refuse(".", http.StatusForbidden, "DENIED"))
	out = p.exits(1, "list")
	Contains(t, out.stdout, "v1.9.0")
	Contains(t, out.stderr, "the tags are not listed")
}

func TestYankListsARegistryThatHasNoCopy(t *testing.T) {
	t.Parallel()
	r := newReleaseRig(t, movingNames)
	r.commit("v1.0.0")
	r.push()
	prod := NewRegistry(t).Host + "/prod"
	r.run("promote", "v1.0.0", "--to", prod)
	out := r.exits(3, "yank", "v1.0.0", "--reason=bad", "--also", prod+"uction")
	Contains(t, out.stderr, prod+"uction: it has no copy of v1.0.0")
	Equal(t, "latest in the first registry", r.holder("latest"), "")
	for range 2 {
		r.run("yank", "v1.0.0", "--also", prod)
	}
	Contains(t, r.run("yank", "v1.0.0", "--undo", "--also", prod).stderr, "moved "+prod+"/app:latest to v1.0.0")
}

func TestUndoTakesTheNoticeOffADraft(t *testing.T) {
	t.Parallel()
	g := NewGitHub(t)
	r := newReleaseRig(t, "forge: {url: '"+g.URL+"', kind: github, draft: true}"+movingNames)
	r.project = r.with("GITHUB_TOKEN=" + WriteToken)
	r.commit("v1.0.0")
	commit := r.head()
	g.With(func(s *GitHubState) { s.Tags["v1.0.0"] = commit })
	r.push()
	r.run("yank", "v1.0.0", "--reason=bad")
	r.run("yank", "v1.0.0", "--undo")
	g.With(func(s *GitHubState) {
		Lacks(t, s.Releases[0].Body, "withdrawn")
		Equal(t, "it is a prerelease", s.Releases[0].Prerelease, false)
		Equal(t, "it is a draft", s.Releases[0].Draft, true)
	})
}

func TestVerifyOffersNoCureForADeletedRelease(t *testing.T) {
	t.Parallel()
	r := newReleaseRig(t, movingNames)
	r.commit("v1.0.0")
	r.push()
	r.run("yank", "v1.0.0", "--reason=bad", "--delete")
	out := r.exits(3, "verify", "--release", "v1.0.0")
	Contains(t, out.stdout, "yanked with --delete")
	Lacks(t, out.stdout, "--force")
}

func TestYankWarnsWhenANameReturnsToAHigherVersion(t *testing.T) {
	t.Parallel()
	r := newReleaseRig(t, movingNames)
	for _, tag := range []string{"v1.0.0", "v1.1.0", "v1.2.0"} {
		r.commit(tag)
		r.push()
	}
	Lacks(t, r.run("yank", "v1.2.0", "--reason=bad").stderr, "higher")
	r.run("marker", "set", "latest-ci.txt", "v1.0.0", "--force")
	Contains(t, r.run("yank", "v1.0.0", "--reason=bad").stderr, "latest-ci.txt now names v1.1.0, which is higher")
}
