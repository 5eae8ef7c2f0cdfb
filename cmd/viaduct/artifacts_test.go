package main

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"

	"github.com/viaduct-build/viaduct/internal/release/check"
	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

const manifestsAlone = `
tags: ["{{.Version}}", latest]
artifacts: [{repository: manifests, type: flux, render: deploy}]
`

// newManifestsRig releases an artifact that names its registry, and so has another digest in each.
func newManifestsRig(t *testing.T, config string) releaseRig {
	r := newReleaseRig(t, config)
	r.write(Files{"deploy/a.yaml.tmpl": "registry: {{.Registry}}"})
	return r
}

func TestAYankMovesAPromotedArtifactsTags(t *testing.T) {
	t.Parallel()
	r := newManifestsRig(t, manifestsAlone)
	prod := r.registry.Host + "/prod"
	for _, v := range []string{"v1.0.0", "v1.1.0"} {
		r.commit(v)
		r.push()
		r.run("promote", v, "--to", prod)
	}
	check := func(when, want string) {
		Equal(t, "latest "+when, r.registry.Digest("prod/manifests:latest"), r.registry.Digest("prod/manifests:"+want))
	}
	r.run("yank", "v1.1.0", "--reason=bad", "--also", prod)
	check("after a yank", "v1.0.0")
	Contains(t, r.exits(3, "yank", "v1.1.0", "--also", prod+"uction").stderr, "it has no copy of v1.1.0")
	r.run("yank", "v1.1.0", "--undo", "--also", prod)
	check("after its undoing", "v1.1.0")
}

func TestAYankRemovesAPromotedTagWhoseHeirCannotBeFound(t *testing.T) {
	t.Parallel()
	r := newManifestsRig(t, strings.Replace(manifestsAlone, `"{{.Version}}", `, "", 1))
	prod := r.registry.Host + "/prod"
	for _, v := range []string{"v1.0.0", "v1.1.0"} {
		r.commit(v)
		r.push()
		r.run("promote", v, "--to", prod)
	}
	r.run("yank", "v1.1.0", "--reason=bad", "--also", prod)
	Equal(t, "latest", r.registry.Digest("prod/manifests:latest"), "")
}

func TestAYankListsAPersonsTagOnAnArtifact(t *testing.T) {
	t.Parallel()
	r := newManifestsRig(t, manifestsAlone+`charts: [{dir: chart, version: "{{.Chart.Version}}"}]`)
	r.write(chartFile("9.59.0", "text"))
	for _, v := range []string{"v1.0.0", "v1.1.0"} {
		r.commit(v)
		r.push()
	}
	Equal(t, "the list", r.listed(), "v1.1.0 complete [latest-ci.txt] [latest]\nv1.0.0 complete [] []\n")
	r.registry.Push("manifests:stable", r.registry.Get("manifests:v1.1.0"))
	out := r.exits(3, "yank", "v1.1.0", "--reason=bad", "--delete")
	Contains(t, out.stderr, "manifests:stable: no release lists this tag")

	// That tag has kept all of the release, so the release still needs its chart.
	r.run("yank", "v1.0.0", "--reason=bad", "--delete")
	Equal(t, "the chart stays", r.registry.Digest("charts/demo:9.59.0") != "", true)
}

func TestAReleaseWithoutComponentsKeepsItsRegistry(t *testing.T) {
	t.Parallel()
	r := newReleaseRig(t, "charts: chart")
	r.write(chartFile("0.0.0", "text"))
	r.commit("v1.0.0")
	r.push()
	out := r.exits(1, "build", "--push", "--registry", r.registry.Host+"/other", "--store", r.store)
	Contains(t, out.stderr, "as a release to "+r.registry.Host)
}

func TestAReleaseWithoutComponentsKeepsItsProvenance(t *testing.T) {
	t.Parallel()
	r := newManifestsRig(t, manifestsAlone+"attest: {provenance: true}")
	r.commit("v1.0.0")
	r.push()
	Equal(t, "the record lists it", r.record("v1.0.0").Attached.Provenance, true)
	other := t.TempDir()
	r.run("promote", "v1.0.0", "--to", r.registry.Host+"/prod", "--to-store", other)
	var report releaseReport
	Check(t, json.Unmarshal([]byte(r.run("verify", "--release=v1.0.0", "--store", other, "--json").stdout), &report))
	found := 0
	for _, f := range report.Findings {
		if f.Kind == "provenance" && f.Result == check.OK {
			found++
		}
	}
	Equal(t, "statements in the copy", found, 1)
}

func TestAChartsSourcesAreNotItsProvenance(t *testing.T) {
	t.Parallel()
	r := newReleaseRig(t, "charts: chart\nattest: {provenance: true}")
	r.write(chartFile("0.0.0", "text, sources: ['https://example.com/upstream']"))
	r.commit("v1.0.0")
	r.push()
	documents := Must(os.ReadDir(r.path("dist/attestations")))
	statement := r.read("dist/attestations/" + documents[0].Name())
	Contains(t, statement, "charts/demo", r.head())
	Lacks(t, statement, "upstream")
}

func TestTheMatrixOfAReleaseWithoutComponents(t *testing.T) {
	t.Parallel()
	r := newManifestsRig(t, manifestsAlone)
	r.commit("v1.0.0")
	Contains(t, r.run("plan", "--matrix").stdout, `{"include":[{"platform":"linux/amd64"`)
	r.run("build", "--push", "--shard", "--platform=linux/amd64")
	Equal(t, "a tag before publish", r.registry.Digest("manifests:latest"), "")
	emptyProject(t).run("publish", "--wait=0", "--store", r.store, "--version", "v1.0.0")
	r.checkWhole("v1.0.0")
}

func TestTwoStoresThatShareAnArtifact(t *testing.T) {
	t.Parallel()
	r := newManifestsRig(t, manifestsAlone)
	r.commit("v1.0.0")
	builds := r.pushCommits(2)
	stable := t.TempDir()
	r.run("promote", builds[0], "--to", r.registry.Host, "--to-store", stable)
	r.run("prune", "--keep-last=1", "--yes")
	r.run("verify", "--release", builds[0], "--store", stable, "--retry-for=0")
}

func (r releaseRig) manifest(name string) (m v1.Manifest) {
	Check(r.t, json.Unmarshal(r.registry.Get(name).Manifest, &m))
	return m
}

func TestWhatAnArtifactHolds(t *testing.T) {
	t.Parallel()
	r := newReleaseRig(t, `
tags: [latest, "{{.Version}}"]
components: [{name: app, image: {base: scratch}}]
charts: chart
artifacts:
  - {repository: copied, type: text/plain, src: a.tmpl}
  - {repository: rendered, type: text/plain, render: a.tmpl}
`)
	const template = `{{.Tag}} {{(file "demo-1.0.0.tgz").SHA256}}`
	r.write(Files{"a.tmpl": template})
	r.write(chartFile("0.0.0", "text"))
	r.commit("v1.0.0")
	job := t.TempDir()
	r.with("GITHUB_OUTPUT="+job+"/output").run("build", "--push", "--github")
	Contains(t, marker(job, "output"), "\n"+`{"copied":"`, "\n"+`{"demo":"`)

	rendered := r.manifest("rendered:v1.0.0")
	Equal(t, "its type", rendered.ArtifactType, "text/plain")
	Equal(t, "its file's name", rendered.Layers[0].Annotations["org.opencontainers.image.title"], "a")
	want := "v1.0.0 " + Sum(marker(r.store, "v1.0.0/demo-1.0.0.tgz"))
	Equal(t, "the rendered file", rendered.Layers[0].Digest.Hex, Sum(want))
	Equal(t, "the copied file", r.manifest("copied:v1.0.0").Layers[0].Digest.Hex, Sum(template))

	r.write(Files{"dist-pod.yaml": "{kind: Pod, image: 'controller:latest'}"})
	Contains(t, r.run("render", "dist-pod.yaml").stderr, "none of these images is the release's: controller:latest")
}

func TestVerifyTakesNoOtherManifestForAnArtifact(t *testing.T) {
	t.Parallel()
	r := newReleaseRig(t, "")
	r.exits(3, "verify", r.registry.Push("other:1", mutate.ConfigMediaType(empty.Image, "application/json")))
}
