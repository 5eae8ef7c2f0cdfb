//go:build integration

package main

import (
	"testing"

	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

func TestGitMustNotShipThroughAnEarlierStage(t *testing.T) {
	t.Parallel()
	const stages = "FROM scratch AS build\nCOPY . /src\nFROM scratch\nCOPY --from=build "
	p := newProject(t, "platforms: linux/amd64\ncomponents: [{name: app, dockerfile: ., image: {trustBase: true}}]")
	p = p.with("BUILDKIT_HOST=" + BuildKit(t, nil).Address)
	p.write(Files{"Dockerfile": stages + "/src/cmd /app\n"})
	p.commit("v1.0.0")
	p.run("build")

	p.write(Files{"Dockerfile": stages + "/src /app\n"})
	Contains(t, p.exits(1, "build").stderr, "/app/.git/config", ".dockerignore")
	p.write(Files{"build.yaml": "platforms: linux/amd64\ncomponents: [{name: app, dockerfile: {ignored: ship}}]"})
	p.run("build")
}

func TestAnIgnoredFileMustNotShipThroughAnEarlierStage(t *testing.T) {
	t.Parallel()
	const stages = "FROM scratch AS build\nCOPY . /src\nFROM scratch\nCOPY --from=build "
	p := newProject(t, "platforms: linux/amd64\ncomponents: [{name: app, dockerfile: ., image: {trustBase: true}}]")
	p = p.with("BUILDKIT_HOST=" + BuildKit(t, nil).Address)
	p.write(Files{
		"Dockerfile":      stages + "/src/ui/out /srv/out\n",
		".dockerignore":   ".git\n",
		".gitignore":      "/dist\n.env\nout\n",
		"ui/package.json": "{}",
		"ui/out/app.js":   "generated",
		".env":            "TOKEN=1",
	})
	p.commit("v1.0.0")
	p.run("build")

	p.write(Files{"Dockerfile": stages + "/src /app\n"})
	Contains(t, p.exits(1, "build").stderr, "/app/.env in the image", ".dockerignore")
}
