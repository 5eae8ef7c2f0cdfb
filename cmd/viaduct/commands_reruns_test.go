package main

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/viaduct-build/viaduct/internal/record"
	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

// The command appends a variable, as a signing tool would use the key that it finds.
const signedWithAKey = `
components:
  - name: app
    outputs: [image, binary]
    image: {base: scratch}
    go: {after: [{run: [sh, -c, 'echo "signed with $KEY" >> "$0"', "{{.File}}"]}]}
`

func TestAReleaseTakesNoResultFromATrial(t *testing.T) {
	t.Parallel()
	p := newProject(t, "platforms: linux/amd64\nregistry: "+NewRegistry(t).Host+signedWithAKey)
	for i, trial := range [][]string{{"build"}, {"build", "--push", "--tag", "try"}} {
		version := fmt.Sprintf("v1.%d.0", i)
		p.commit(version)
		p.with("KEY=a test key").run(trial...)
		p.with("KEY=the real key").run("build", "--push")
		p.with("KEY=that of a rerun").run("build", "--push")
		_, key, _ := strings.Cut(p.read("dist/"+version+"/linux/amd64/app"), "signed with ")
		Equal(t, "the key after "+strings.Join(trial, " "), key, "the real key\n")
	}
}

func TestAForcedRunRunsTheCommandsAgain(t *testing.T) {
	t.Parallel()
	r := newReleaseRig(t, signedWithAKey)
	key := func() string {
		_, key, _ := strings.Cut(marker(r.store, "v1.0.0/linux/amd64/app"), "signed with ")
		return strings.TrimSpace(key)
	}
	r.commit("v1.0.0")
	r.push("KEY=first")
	r.with("KEY=second").run("build", "--push", "--force")
	Equal(t, "the key after a forced build", key(), "second")
	r.with("KEY=third").run("build")
	r.run("publish", "--force")
	Equal(t, "the key after a forced publish", key(), "third")
}

func TestAPreviewsResultsCanBeRebuiltButNotReleased(t *testing.T) {
	t.Parallel()
	r := newReleaseRig(t, signedWithAKey)
	r.commit()
	version := r.push(pullRequest, "KEY=none")
	r.run("verify", "--release", version, "--rebuild")
	r.push("KEY=real")
	Equal(t, "the release is signed", strings.HasSuffix(marker(r.store, version+"/linux/amd64/app"), "real\n"), true)
}

func TestPromoteAnImageWithAChangedProgram(t *testing.T) {
	t.Parallel()
	r := newReleaseRig(t, strings.Replace(signedWithAKey, ", binary", "", 1))
	r.commit("v1.0.0")
	r.push()
	r.run("promote", "v1.0.0", "--to", r.registry.Host+"/prod", "--to-store", r.path("dist-prod"))
	r.run("verify", "--release", "v1.0.0", "--rebuild", "--store", r.path("dist-prod"))
}

func TestAChangedProgramInAnotherComponentsBundle(t *testing.T) {
	t.Parallel()
	r := newReleaseRig(t, `
attest: {sbom: true}
defaults: {bundle: {name: all}}
components:
  - {name: api, outputs: bundle}
  - name: app
    outputs: [binary, bundle]
    go: {after: [{run: [sh, -c, 'echo "signed by $$" >> "$0"', "{{.File}}"]}]}
`)
	r.commit("v1.0.0")
	r.push()
	names := record.Names(r.record("v1.0.0").Files)
	Equal(t, "files with a name of their own", len(slices.Compact(slices.Clone(names))), len(names))
	r.run("verify", "--release", "v1.0.0", "--rebuild")

	r.run("build", "api") // so that no target of app's own has described its program
	var sbom struct{ Dependencies []struct{ Ref string } }
	Check(t, json.Unmarshal([]byte(r.read("dist/v1.0.0/all.tar.gz.cdx.json")), &sbom))
	Contains(t, fmt.Sprint(sbom.Dependencies), "{program:api}", "{program:app}")
}
