package main

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/viaduct-build/viaduct/internal/record"
	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

const pullRequest = "GITHUB_REF=refs/pull/7/merge"

// releaseRig is a project with one target, a registry and a store.
type releaseRig struct {
	*project
	registry *Registry
	store    string
}

// newReleaseRig takes the keys of build.yaml but for the destinations and the platforms.
func newReleaseRig(t *testing.T, config string) releaseRig {
	r := releaseRig{registry: NewRegistry(t), store: t.TempDir()}
	common := fmt.Sprintf("registry: %s\nstore: %s\nplatforms: linux/amd64\n", r.registry.Host, r.store)
	r.project = newProject(t, common+config)
	return r
}

const movingNames = `
tags: ["{{.Version}}", latest, "sha-{{.Git.ShortCommit}}"]
components: [{name: app, outputs: [image, binary], image: {base: scratch, env: {MODE: '{{index .Env "MODE"}}'}}}]
`

// holder returns the version of the index that has a tag of app, or "".
func (r releaseRig) holder(tag string) string {
	if r.registry.Digest("app:"+tag) == "" {
		return ""
	}
	return record.RankOf(Must(r.registry.Index("app:" + tag).IndexManifest()).Annotations).Version
}

func (r releaseRig) marked() string { return strings.TrimSpace(marker(r.store, "latest-ci.txt")) }

func (r releaseRig) record(version string) *record.Release {
	return decodeRelease(nonEmpty(r.t, "the record of "+version, marker(r.store, version+"/release.json")))
}

// push releases the checkout with more variables, and returns its version.
func (r releaseRig) push(env ...string) string {
	r.t.Helper()
	return decodeRelease(r.with(env...).run("build", "--push", "--json").stdout).Version
}

func TestADirtyPushIsAPreview(t *testing.T) {
	t.Parallel()
	r := newReleaseRig(t, movingNames)
	r.commit("v1.0.0")
	r.write(Files{"cmd/app/main.go": program("edited")})
	out := r.run("build", "--push", "--extra-tag", "mine")
	Contains(t, out.stderr, "v1.0.0-dirty is a preview", "leaves these alone: the tag latest, the tag sha-")
	Equal(t, "its own tags", r.holder("v1.0.0-dirty")+" "+r.holder("mine"), "v1.0.0-dirty v1.0.0-dirty")
	Equal(t, "shared names", r.holder("latest")+r.holder("sha-"+r.head()[:7])+r.marked(), "")
	Equal(t, "its record says so", r.record("v1.0.0-dirty").Preview, true)
	Contains(t, r.exits(3, "marker", "set", "green.txt", "v1.0.0-dirty").stderr, "is a preview")
	Contains(t, r.exits(3, "promote", "v1.0.0-dirty", "--to", r.registry.Host+"/prod").stderr, "is a preview")

	out = r.exits(3, "build", "--push", "--version", "v1.0.0")
	Contains(t, out.stderr, "cmd/app/main.go: changed", "--allow-dirty")
	Contains(t, r.with("GITHUB_REF=refs/tags/v1.0.0").exits(3, "plan", "--push").stderr, "is for the tag v1.0.0")
	Equal(t, "the refused version", r.holder("v1.0.0"), "")
}

func TestAllowDirtyIsRecorded(t *testing.T) {
	t.Parallel()
	r := newReleaseRig(t, movingNames+"attest: {provenance: true}")
	r.commit("v1.0.0")
	r.write(Files{"cmd/app/extra.go": "package main\n", "notes.txt": "no build reads this"})
	refusal := r.exits(3, "build", "--push").stderr
	Contains(t, refusal, "cmd/app/extra.go: not committed")
	Lacks(t, refusal, "notes.txt")
	r.run("build", "--push", "--tag", "try")

	r.run("build")
	Contains(t, r.exits(3, "publish").stderr, "cmd/app/extra.go: not committed")
	Contains(t, r.exits(3, "build", "--push", "--shard").stderr, "cmd/app/extra.go")
	Equal(t, "shared names", r.holder("latest")+r.marked(), "")

	r.run("build", "--push", "--allow-dirty")
	Equal(t, "shared names", r.holder("latest")+" "+r.marked(), "v1.0.0 v1.0.0")
	Equal(t, "the record says dirty", r.record("v1.0.0").Dirty, true)
	Contains(t, marker(r.store, "v1.0.0/provenance.intoto.json"), `"dirty": true`)
}

func TestAWorkspaceMustBeCommitted(t *testing.T) {
	t.Parallel()
	r := newReleaseRig(t, movingNames)
	r.write(Files{".gitignore": "dist\ngo.work\ngenerated.go\n", "go.work": "go 1.24\nuse .\n"})
	r.write(Files{"cmd/app/generated.go": "package main\n"})
	r.commit("v1.0.0")
	refusal := r.exits(3, "build", "--push").stderr
	Contains(t, refusal, "go.work: not committed")
	Lacks(t, refusal, "generated.go")
	Equal(t, "without it", r.push("GOWORK=off"), "v1.0.0")
}

func TestBeforeMustLeaveTheTreeClean(t *testing.T) {
	t.Parallel()
	r := newReleaseRig(t, movingNames+`before: [{run: [sh, -c, "echo new > made.txt"]}]`)
	r.write(Files{"made.txt": "old"})
	r.commit("v1.0.0")
	r.exits(1, "build", "--push")
	Equal(t, "the same command again", r.push(), "v1.0.0-dirty")

	r.output("git", "checkout", "made.txt")
	r.run("build")
	Contains(t, r.exits(3, "publish").stderr, "made.txt: changed")
	Equal(t, "shared names", r.holder("latest")+r.marked(), "")

	r.output("git", "checkout", "made.txt")
	r.run("build", "--push", "--allow-dirty")
	Equal(t, "the marker", r.marked(), "v1.0.0")
	Equal(t, "the record says dirty", r.record("v1.0.0").Dirty, true)
}

func TestAPlanThatAwaitsBeforeTellsWhatItCan(t *testing.T) {
	t.Parallel()
	r := newReleaseRig(t, movingNames+`before: [{run: ["true"]}]`)
	r.commit()
	Contains(t, r.with(pullRequest).run("plan", "--push").stderr, "is a preview, and no release")
	r.write(Files{"cmd/app/extra.go": "package main\n"})
	Contains(t, r.run("plan", "--push").stderr, `"before" has yet to run`, "cmd/app/extra.go: not committed")
	r.exits(3, "build", "--push")
}

func TestAPullRequestIsAPreview(t *testing.T) {
	t.Parallel()
	goCache := t.TempDir()
	r := newReleaseRig(t, movingNames+"attest: {provenance: true}\ngoCache: {to: "+goCache+"}")
	outsideGit := r.elsewhere().with(pullRequest)
	Contains(t, outsideGit.run("build", "--push", "--version", "pr-7").stderr, "pr-7 is a preview")
	r.commit("v1.0.0")
	Contains(t, r.with(pullRequest).exits(3, "build", "--push").stderr, "v1.0.0 is a final version")

	r.commit()
	version := r.push("GITHUB_EVENT_NAME=merge_group")
	Equal(t, "its commit's tag", r.holder("sha-"+r.head()[:7]), version)
	Equal(t, "shared names", r.holder("latest")+r.marked(), "")
	Equal(t, "what is in the Go cache", len(Must(os.ReadDir(goCache))), 0)
	Contains(t, r.read("dist/attestations/app.provenance.json"), `"preview": true`)
	tested := mustDigest(t, r.registry, "app:"+version)

	r.with(pullRequest).run("build", "--push", "--as-release")
	Equal(t, "the release is what was tested", mustDigest(t, r.registry, "app:latest"), tested)
	Equal(t, "the marker", r.marked(), version)
	Lacks(t, r.read("dist/attestations/app.provenance.json"), "preview")
	Lacks(t, marker(r.store, version+"/provenance.intoto.json")+marker(r.store, version+"/release.json"), "review")
}

func TestAReleaseReplacesAPreviewAndNeverTheReverse(t *testing.T) {
	t.Parallel()
	for _, store := range []string{"store", "dist"} {
		r := newReleaseRig(t, movingNames+"attest: {provenance: true}")
		if store == "dist" {
			r.write(Files{"build.yaml": strings.Replace(r.read("build.yaml"), "store: "+r.store, "", 1)})
			r.store = r.path("dist")
		}
		r.commit()
		version := r.push(pullRequest, "MODE=first")
		r.push(pullRequest, "MODE=second")
		previewed := mustDigest(t, r.registry, "app:"+version)
		r.push()
		released := mustDigest(t, r.registry, "app:"+version)
		Equal(t, store+": the tag has moved", released != previewed, true)
		stored := func() string {
			return marker(r.store, version+"/release.json") + marker(r.store, version+"/provenance.intoto.json")
		}
		want := stored()

		r.push(pullRequest)
		out := r.with(pullRequest, "MODE=third").exits(1, "build", "--push", "--force")
		Contains(t, out.stderr, "never replaces a release")
		r.with(pullRequest).run("build", "--push", "--version", "pr-7", "--dist", r.path("dist"))
		Equal(t, store+": the release's tags", r.registry.Digest("app:"+version), released)
		if store == "store" {
			Equal(t, "its commit's tag", r.holder("sha-"+r.head()[:7]), version)
			Equal(t, "the record and the provenance", stored(), want)
		}
	}
}

func TestNamesThatPreviewsShare(t *testing.T) {
	t.Parallel()
	r := newReleaseRig(t, `
tags: ["{{.Version}}", {name: edge, preview: true}]
markers: [{name: latest-ci.txt, preview: true}]
components: [{name: app, image: {base: scratch}}]`)
	r.commit()
	for _, step := range []struct{ run, version, want string }{
		{run: pullRequest, version: "v3.0.0-pr.9", want: "v3.0.0-pr.9"},
		{run: pullRequest, version: "v2.0.0-pr.1", want: "v2.0.0-pr.1"},
		{run: "CI=true", version: "v1.0.0-rc.1", want: "v1.0.0-rc.1"},
		{run: pullRequest, version: "v0.9.0-pr.2", want: "v1.0.0-rc.1"},
		{run: pullRequest, version: "v1.1.0-pr.3", want: "v1.1.0-pr.3"},
	} {
		r.with(step.run).run("build", "--push", "--version", step.version)
		Equal(t, "after "+step.version, r.holder("edge")+" "+r.marked(), step.want+" "+step.want)
	}
	Contains(t, r.run("build", "--reuse").stderr, "nothing to reuse", "which is a preview")
}

func TestShardsOfAPreview(t *testing.T) {
	t.Parallel()
	r := newReleaseRig(t, movingNames)
	r.commit()
	r.with(pullRequest).run("build")
	Contains(t, r.exits(2, "publish", "--as-release").stderr, "the shards are previews")
	Contains(t, r.run("publish").stderr, "is a preview")
	r.run("build")
	Contains(t, r.with(pullRequest).run("publish").stderr, "is a preview")
	Equal(t, "shared names", r.holder("latest")+r.marked(), "")

	r.with(pullRequest).run("build", "--push", "--shard", "--run-id", "queue")
	r.exits(3, "publish", "--wait=0", "--run-id", "main")
	r.run("build", "--push", "--shard", "--run-id", "main")
	r.with(pullRequest).run("build", "--push", "--shard", "--run-id", "queue")
	r.run("publish", "--wait=0", "--run-id", "main")
	Equal(t, "the marker", r.marked(), r.head()[:7])
}

func TestAnotherRegistryNeedsItsOwnStore(t *testing.T) {
	t.Parallel()
	r := newReleaseRig(t, movingNames)
	r.commit("v1.0.0")
	other := r.registry.Host + "/trial"
	Contains(t, r.exits(2, "build", "--push", "--registry", other).stderr, "a store of its own with --store")
	r.with("VIADUCT_REGISTRY="+other).exits(2, "plan", "--push")
	r.run("build")
	r.exits(2, "publish", "--registry", other)
	r.run("build", "--push", "--shard")
	r.exits(2, "publish", "--wait=0", "--registry", other)
	r.run("build", "--push", "--registry", other, "--tag", "try")
	r.run("build", "--push", "--registry", other, "--store", t.TempDir())
	Equal(t, "the real marker", r.marked(), "")
	r.run("build", "--push", "--registry", r.registry.Host+"/")
	Equal(t, "the real marker", r.marked(), "v1.0.0")
}

func TestAPushWithoutAStoreSaysWhatStays(t *testing.T) {
	t.Parallel()
	p := newProject(t, `
platforms: linux/amd64
markers: stable.txt
components: [{name: app, outputs: [image, bundle]}]`)
	out := p.run("build", "--push", "--quiet", "--registry", NewRegistry(t).Host)
	Contains(t, out.stderr, "only in "+p.path("dist"), "1 file, stable.txt and the record", `set "store"`)
	Lacks(t, p.run("build", "--push", "--registry", NewRegistry(t).Host, "--version", "v1.0.0").stderr, "moved")
}

func TestAnEmptyVariableSendsNoPushElsewhere(t *testing.T) {
	t.Parallel()
	r := newReleaseRig(t, movingNames+`
extraRegistries: "{{.Env.MIRROR}}"
profiles: {staging: {registry: example.test/staging}}`)
	r.commit("v1.0.0")
	Contains(t, r.with("MIRROR=").exits(2, "build", "--push").stderr, "the environment variable MIRROR is empty")
	r.run("build")
	Contains(t, r.exits(2, "publish").stderr, `without the variables that "extraRegistries" uses`)

	p := r.with("MIRROR=" + r.registry.Host + "/mirror")
	for _, flag := range []string{"--registry", "--store"} {
		Contains(t, p.exits(2, "build", "--push", flag, "").stderr, flag+" is empty")
		Contains(t, p.exits(2, "publish", flag, "").stderr, flag+" is empty")
	}
	Contains(t, p.exits(2, "plan", "--push", "--profile", "staging").stderr, "has a registry of its own")
	Equal(t, "shared names", r.holder("v1.0.0")+r.marked(), "")
}
