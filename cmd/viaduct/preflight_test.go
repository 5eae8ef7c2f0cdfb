package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"testing"

	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

func loggedIn(p *project, host, user, password string) *project {
	return p.with("DOCKER_AUTH_CONFIG=" + Logins(host, user, password))
}

func TestALoginThatCannotWriteFailsBeforeCompiling(t *testing.T) {
	t.Parallel()
	for _, service := range []Service{Quay, DockerHub, ECR} {
		proxy := service.Start(t, NewRegistry(t))
		p := newProject(t, "platforms: linux/arm64\ncomponents: app")
		for _, store := range []string{t.TempDir(), "oci://" + proxy.Host + "/ci/store"} {
			push := []string{"build", "--push", "--registry", proxy.Host + "/ci", "--store", store}
			for user, password := range map[string]string{Reader: Password, Robot: "wrong"} {
				out := loggedIn(p, proxy.Host, user, password).exits(1, push...).stderr
				Contains(t, out, "access denied")
				Lacks(t, out, "compiling", "trying again")
			}
		}
	}
}

func TestPlanPredicts(t *testing.T) {
	t.Parallel()
	proxy := GHCR.Start(t, NewRegistry(t))
	p := newProject(t, "platforms: linux/arm64\ntags: ['{{.Version}}', latest]\ncomponents: app")
	robot := loggedIn(p, proxy.Host, Robot, Password)
	to := []string{"--push", "--registry", proxy.Host, "--store", t.TempDir(), "--version"}
	moves := func(version string) (outcomes string) {
		var plan struct{ Moves []struct{ Outcome string } }
		out := robot.run(slices.Concat([]string{"plan", "--json"}, to, []string{version})...)
		Check(t, json.Unmarshal([]byte(out.stdout), &plan))
		return fmt.Sprint(plan.Moves)
	}
	// The version's tag, latest, the record, the marker.
	Equal(t, "at first", moves("v2.0.0"), "[{create} {create} {create} {create}]")
	robot.run(slices.Concat([]string{"build"}, to, []string{"v2.0.0"})...)
	Equal(t, "a rerun", moves("v2.0.0"), "[{keep} {keep} {keep} {keep}]")
	Equal(t, "a newer one", moves("v3.0.0"), "[{create} {move} {create} {move}]")
	Equal(t, "an older one", moves("v1.0.0"), "[{create} {leave} {create} {leave}]")

	out := loggedIn(p, proxy.Host, Reader, Password).run(slices.Concat([]string{"plan"}, to, []string{"v3.0.0"})...)
	Contains(t, out.stderr, "warning", "access denied")

	p.write(Files{"build.yaml": p.read("build.yaml") + "\ndefaults: {image: {annotations: {a: b}}}"})
	out = robot.exits(1, slices.Concat([]string{"plan"}, to, []string{"v2.0.0"})...)
	Contains(t, out.stdout+out.stderr, "with other content")
}

func TestPlanSeesThatAReleaseHasOtherParts(t *testing.T) {
	t.Parallel()
	const both = "platforms: [linux/amd64, linux/arm64]\n"
	p := newProject(t, both+"components: app")
	push := []string{"--push", "--registry", NewRegistry(t).Host, "--version", "v1.0.0"}
	plan := slices.Concat([]string{"plan", "--store", t.TempDir()}, push)
	Lacks(t, p.run(append(plan, "--platform", "linux/arm64")...).stdout, "release.json")
	p.run(append([]string{"build"}, plan[1:]...)...)
	p.run(plan...)
	for config, want := range map[string]string{
		both + "components: [app, api]":                              "api linux/amd64, which that release lacks",
		both + "components: [{name: app, outputs: [image, binary]}]": "file linux/arm64/app, which that",
		both + "components: [{name: app, image: {repository: b}}]":   "already, as a release to",
		"platforms: linux/arm64\ncomponents: app":                    "app linux/amd64, which this build lacks",
	} {
		p.write(Files{"build.yaml": config})
		Contains(t, p.exits(1, plan...).stderr, want)
	}
	p.write(Files{"build.yaml": "platforms: linux/arm64\ncomponents: app"})
	Contains(t, p.exits(1, append([]string{"plan"}, push...)...).stderr, "the number of platforms")
}

func TestImmutableStoreFailsBeforeATagMoves(t *testing.T) {
	t.Parallel()
	for what, tags := range map[string]string{"every tag": ".", "those that start with v": "^v"} {
		registry := NewRegistry(t)
		stores := Acting(t, registry.Host, Immutable(tags, http.StatusPreconditionFailed, "PRECONDITION"))
		p := newProject(t, "platforms: linux/arm64\ncomponents: app")
		store := "oci://" + stores.Host + "/store"
		out := p.exits(1, "build", "--push", "--registry", registry.Host, "--store", store, "--version", "v1.0.0")
		Contains(t, out.stderr, "immutable")
		Equal(t, what+": the version's tag", registry.Digest("app:v1.0.0"), "")
	}
}

func TestAMovingTagThatAPolicyHides(t *testing.T) {
	t.Parallel()
	server := NewRegistry(t)
	server.Push("app:latest", Shell("linux/arm64"))
	proxy := Acting(t, server.Host, ContentTrust())
	p := newProject(t, "platforms: linux/arm64\ntags: ['{{.Version}}', latest]\ncomponents: app")
	out := p.exits(1, "plan", "--push", "--registry", proxy.Host, "--version", "v1.0.0").stderr
	Contains(t, out, "app:latest", "or delete the tag")
	Lacks(t, out, "attest.sign")
}

func TestAForcedRunIsProbedToo(t *testing.T) {
	t.Parallel()
	proxy := NewProxy(t, NewRegistry(t).Host)
	p := newProject(t, "platforms: linux/arm64\ncomponents: app")
	push := []string{"build", "--push", "--registry", proxy.Host, "--version", "v1.0.0"}
	p.run(push...)
	p.write(Files{"cmd/app/main.go": program("changed")})
	proxy.Set(Refuse(Writes, http.StatusForbidden, "DENIED"))
	out := p.exits(1, append(push, "--force")...).stderr
	Contains(t, out, "access denied")
	Lacks(t, out, "compiling")
}
