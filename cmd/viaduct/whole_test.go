package main

import (
	"net/http"
	"os"
	"strings"
	"testing"

	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

func TestAWholeRelease(t *testing.T) {
	t.Parallel()
	r := newGitHubRig(t)
	r.tag("v0.9.0")
	r.output("git", "commit", "-q", "--allow-empty", "-m", "<b>thanks</b> @everyone")
	r.tag("v1.0.0")
	r.github.With(func(s *GitHubState) { s.NoDigests = true })
	plan := r.run("plan", "--push")
	Contains(t, plan.stdout, "demo_Linux_arm64.tar.gz", "/second/charts/demo:1.0.0", "/releases/tag/v1.0.0", "made.txt")
	Contains(t, plan.stderr, `there is no file made.txt; "before" has yet to run`)

	r.run("build")
	local := r.digests()
	listing := r.output("tar", "-tvzf", "dist/v1.0.0/demo_Linux_arm64.tar.gz")
	Equal(t, "programs in\n"+listing, strings.Count(listing, "-rwxr-xr-x"), 2)
	Contains(t, listing, " api\n", " app\n", " made.txt\n")

	r.run("build", "--push")
	Equal(t, "what is pushed against what is built", r.digests(), local)
	page := r.page("v1.0.0")
	files := page.Files()
	Equal(t, "it is a draft", page.Draft, false)
	checkSums(t, files, wholeFiles)
	Equal(t, "files on the page", len(files), wholeFiles+1)
	Equal(t, "what before saw", files["made.txt"], "made\n")
	app := mustDigest(t, r.registry, "first:v1.0.0")
	Contains(t, page.Body, "since v0.9.0", `\<b\>thanks\</b\> `+"`@everyone`", "/first:v1.0.0@"+app)
	Contains(t, files["install.yaml"], "/first:v1.0.0@"+app+"\n---\n", "/first:v1.0.0-debug@")
	bundle := "demo_Linux_amd64.tar.gz"
	Contains(t, files["urls.txt"], Sum(files[bundle])+" "+r.github.URL+"/releases/download/v1.0.0/"+bundle)
	Equal(t, "the second registry", r.registry.Digest("second:latest"), app)
	mustDigest(t, r.registry, "second:v1.0.0-debug")
	chart := mustDigest(t, r.registry, "first/charts/demo:1.0.0")
	Equal(t, "it has a chart of its own", mustDigest(t, r.registry, "second/charts/demo:1.0.0") != chart, true)
	r.github.With(func(s *GitHubState) { Equal(t, "the token has left the forge", s.Leaked, false) })

	r.proxy.Set(nil)
	r.github.Proxy.Set(nil)
	r.run("build", "--push")
	Equal(t, "writes of a rerun", len(r.proxy.Requests(Writes))+len(r.github.Proxy.Requests(Writes)), 0)
	Contains(t, r.run("wait", "latest-ci.txt").stderr, "whole at "+r.proxy.Host+"/second", "whole at "+r.github.URL)
	r.github.With(func(s *GitHubState) { s.Releases[0].Assets = s.Releases[0].Assets[1:] })
	Contains(t, r.exits(3, "marker", "show").stderr, "is missing")

	other := t.TempDir()
	r.github.Proxy.Set(nil)
	r.run("promote", "v1.0.0", "--to", r.registry.Host+"/prod", "--to-store", other)
	Equal(t, "requests of promote to the page", len(r.github.Proxy.Requests("")), 0)
	install := marker(other, "v1.0.0/install.yaml")
	Contains(t, install, "/prod:v1.0.0@"+app)
	Contains(t, marker(other, "v1.0.0/SHA256SUMS"), Sum(install)+"  install.yaml")
	Contains(t, r.output("tar", "-xzOf", other+"/v1.0.0/demo-1.0.0.tgz"), `/prod" # kept`, "name: demo # kept")
	mustDigest(t, r.registry, "prod/charts/demo:1.0.0")
	r.checkWhole("v1.0.0", "--store", other)
}

func TestAWholeReleaseFromShards(t *testing.T) {
	t.Parallel()
	r := newGitHubRig(t)
	r.tag("v1.0.0")
	r.write(Files{"guest.yaml": "defaults: {outputs: bundle, bundle: {name: 'a{{.Arch}}'}}\ncomponents: [app, api]"})
	Contains(t, r.run("build", "-f", "guest.yaml", "api").stderr, "is made with app, which is not selected")
	r.run("build")
	want := r.digests()
	r.run("build", "--push", "--shard", "app")
	r.run("build", "--push", "--shard", "api", "app-debug")
	Contains(t, r.read("dist/shard.json"), `"schema": 3`)
	Equal(t, "pages of shards", len(r.github.Pages("v1.0.0")), 0)
	publisher := emptyProject(t).with("GITHUB_TOKEN=" + WriteToken)
	publisher.run("publish", "--wait", "1s", "--version", "v1.0.0", "--store", r.store)
	Equal(t, "digests", publisher.digests(), want)
	checkSums(t, r.page("v1.0.0").Files(), wholeFiles)

	r.tag("v1.1.0")
	r.run("build", "--platform", "linux/amd64", "--dist", "dist-a")
	r.output("git", "update-index", "--assume-unchanged", "deploy/a.yaml")
	original := r.read("deploy/a.yaml")
	r.write(Files{"deploy/a.yaml": "kind: Other\n"})
	r.run("build", "--platform", "linux/arm64", "--dist", "dist-b")
	Contains(t, r.exits(3, "publish", "dist-a", "dist-b").stderr, "differs in the asset install.yaml")
	r.write(Files{"deploy/a.yaml": original})
	r.run("build", "--platform", "linux/arm64", "--dist", "dist-b")
	publisher.run("publish", r.path("dist-a"), r.path("dist-b"))
	checkSums(t, r.page("v1.1.0").Files(), wholeFiles)
}

func TestWhatStopsAWholeReleaseEarly(t *testing.T) {
	t.Parallel()
	r := newGitHubRig(t)
	r.commit("v1.0.0")
	stops := func(who *project, why string) {
		t.Helper()
		Contains(t, who.exits(1, "build", "--push", "--retry-for=0").stderr, why, "nothing was published")
		_, err := os.Stat(r.path("made.txt"))
		Equal(t, "it stops ahead of before, for: "+why, os.IsNotExist(err), true)
	}
	stops(r.project, "has no tag v1.0.0")
	r.github.With(func(s *GitHubState) { s.Tags["v1.0.0"] = "1234567" })
	stops(r.project, "has the tag v1.0.0 on 1234567")
	r.tag("v1.1.0")
	stops(r.with("GITHUB_TOKEN="+ReadToken), "the token cannot write")
	stops(r.with("GITHUB_TOKEN="), "needs a token")
	r.proxy.Set(Refuse("", http.StatusServiceUnavailable, "UNAVAILABLE"))
	stops(r.project, "503")
	r.proxy.Set(nil)
	r.github.With(func(s *GitHubState) { s.Immutable = true })
	r.github.Add(GitHubRelease{Tag: "v1.1.0"})
	stops(r.project, "is immutable")

	r.write(Files{"made.txt": "tracked", ".gitignore": "dist*"})
	r.tag("v1.2.0")
	Contains(t, r.exits(1, "build", "--push").stderr, "has changed tracked files", "made.txt")
	Equal(t, "a tag", r.registry.Digest("first:v1.2.0"), "")
}

func TestOnlyTheRealReleaseGoesEverywhere(t *testing.T) {
	t.Parallel()
	r := newGitHubRig(t)
	r.write(Files{"build.yaml": r.read("build.yaml") + "downloadURL: https://dl.example.com/\n"})
	r.tag("v1.0.0")
	r.run("build", "--push", "--tag", "try")
	Equal(t, "the variant has a tag of its own", r.registry.Digest("first:try-app-debug") != "", true)
	out := r.run("build", "--push", "--registry", r.registry.Host+"/mine", "--store", r.store)
	Contains(t, out.stderr, `"forge" are left out`)
	Contains(t, marker(r.store, "v1.0.0/urls.txt"), " https://dl.example.com/v1.0.0/demo_Linux_amd64.tar.gz")
	r.write(Files{"deploy/a.yaml": "kind: Other\n"})
	out = r.run("build", "--push")
	Contains(t, out.stderr, "a preview leaves these alone", "the charts' tags", "the release page")
	Equal(t, "the chart's tag", r.registry.Digest("first/charts/demo:1.0.0-dirty"), "")
	Equal(t, "requests to the extra registry", len(r.proxy.Requests("")), 0)
	r.commit()
	Contains(t, r.run("build", "--push").stderr, "no release page: the commit has no git tag")
	Equal(t, "requests to the forge", len(r.github.Proxy.Requests("")), 0)
}
