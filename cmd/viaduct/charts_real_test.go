//go:build integration

package main

import (
	"maps"
	"os"
	"strings"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

func TestFluxPullsAnArtifact(t *testing.T) {
	t.Parallel()
	r := newArtifactRig(t)
	r.commit("v1.0.0")
	r.push()
	Check(t, os.Mkdir(r.path("dist-pulled"), 0o755))
	url := "oci://" + r.registry.Host + "/manifests:latest"
	pull := r.command("flux", "pull", "artifact", url, "--output=dist-pulled", "--insecure-registry")
	out, err := pull.CombinedOutput()
	Check(t, err)
	Contains(t, string(out), "revision v1.0.0@sha1:"+r.head())
	want := "image: " + r.registry.Host + "/app@" + r.registry.Digest("app:v1.0.0") + "\n"
	Contains(t, r.output("kustomize", "build", "dist-pulled"), want)

	theirs := "oci://" + r.registry.Host + "/theirs:1"
	r.output("flux", "push", "artifact", theirs, "--path=deploy", "--source=a", "--revision=b", "--insecure-registry")
	types := func(m v1.Manifest) string { return string(m.MediaType + m.Config.MediaType + m.Layers[0].MediaType) }
	Equal(t, "media types", types(r.manifest("manifests:latest")), types(r.manifest("theirs:1")))
}

func TestAKubebuilderScaffoldNeedsNoEdit(t *testing.T) {
	t.Parallel()
	r := newReleaseRig(t, movingNames+`
before: [{run: [kustomize, build, release, --output, dist-install.yaml]}]
assets: [{name: install.yaml, render: dist-install.yaml}]
`)
	r.write(Files{
		"config/kustomization.yaml": "resources: [manager.yaml]",
		"config/manager.yaml": "{apiVersion: apps/v1, kind: Deployment, metadata: {name: a}, " +
			"spec: {template: {spec: {containers: [{name: manager, image: 'controller:latest'}]}}}}",
		"release/kustomization.yaml": "resources: [../config]",
	})
	r.commit("v1.0.0")
	Contains(t, r.exits(2, "build", "--push").stderr, "names none of this release's images", "controller:latest")
	overlay := "resources: [../config]\nimages: [{name: controller, newName: 'viaduct://app'}]"
	r.write(Files{"release/kustomization.yaml": overlay})
	r.commit("v1.0.1")
	r.push()
	Contains(t, marker(r.store, "v1.0.1/install.yaml"), "/app:v1.0.1@"+r.registry.Digest("app:v1.0.1"))
}

func TestAChartIsPushedAsHelmPushesIt(t *testing.T) {
	t.Parallel()
	r := newReleaseRig(t, `
before: [{run: [helm, dependency, build, chart]}]
charts: [{dir: chart, addValues: {db.port: "2"}}]
`)
	r.write(Files{
		".gitignore": "dist*\nChart.lock\n*.tgz\n",
		"chart/Chart.yaml": `apiVersion: v2
name: demo
version: 1.0.0
description: A chart
home: https://example.com
sources: [https://example.com/a, https://example.com/b]
maintainers: [{name: Acme, email: dev@example.com}, {name: Others}]
annotations: {category: Tools, org.opencontainers.image.title: other}
dependencies: [{name: db, version: 1.x, repository: "file://../db"}]
`,
		"db/Chart.yaml":        "{apiVersion: v2, name: db, version: 1.2.0}",
		"db/templates/db.yaml": "kind: Service\nport: {{.Values.port}}",
	})
	r.commit("v1.0.0")
	r.push()
	r.output("git", "clean", "-fdxq")
	r.push()
	chart := "oci://" + r.registry.Host + "/charts/demo"
	Contains(t, r.output("helm", "template", "--plain-http", chart), "port: 2")

	r.output("helm", "package", "chart", "--destination=dist-helm")
	r.output("helm", "push", "--plain-http", "dist-helm/demo-1.0.0.tgz", "oci://"+r.registry.Host+"/helm")
	ours, theirs := r.manifest("charts/demo:1.0.0"), r.manifest("helm/demo:1.0.0")
	Equal(t, "the config", ours.Config.Digest, theirs.Config.Digest)
	isDate := func(key, _ string) bool { return strings.Contains(key, "created") || strings.Contains(key, "viaduct") }
	maps.DeleteFunc(ours.Annotations, isDate)
	maps.DeleteFunc(theirs.Annotations, isDate)
	Equal(t, "annotations", asJSON(ours.Annotations), asJSON(theirs.Annotations))
}

func TestAPromotedArtifactIsSignedAgain(t *testing.T) {
	t.Parallel()
	r := newManifestsRig(t, manifestsAlone+"attest: {"+offlineSigning()+"}")
	r.project = r.with("COSIGN_PASSWORD=")
	r.output("cosign", "generate-key-pair")
	r.commit("v1.0.0")
	r.push()
	r.run("promote", "v1.0.0", "--to", r.registry.Host+"/prod")
	r.cosignAccepts("verify", r.registry.Host+"/prod/manifests:v1.0.0")
}
