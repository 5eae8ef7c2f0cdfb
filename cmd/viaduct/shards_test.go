package main

import (
	"testing"

	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

const shardedConfig = `
registry: "{{.Env.REGISTRY}}"
store: "{{.Env.STORE}}"
tags: ["{{.Version}}", latest]
components:
  - {name: app, outputs: [image, binary, archive], image: {archTags: true}}
  - api`

// cluster is a committed project, and the registry and store that its machines share.
type cluster struct {
	*project
	registry *Registry
	store    string
}

func newCluster(t *testing.T) *cluster {
	c := &cluster{project: newProject(t, shardedConfig), registry: NewRegistry(t), store: t.TempDir()}
	c.commit("v1.0.0")
	c.project = c.with("REGISTRY="+c.registry.Host+"/ci", "STORE="+c.store)
	return c
}

func (c *cluster) machine(env ...string) *project {
	return c.elsewhere().with("REGISTRY="+c.registry.Host+"/ci", "STORE="+c.store).with(env...)
}

// bare returns a machine with no checkout, no Go and no git.
func (c *cluster) bare() *project {
	return emptyProject(c.t).with("PATH=")
}

func (c *cluster) checkNothingMoved() {
	c.t.Helper()
	Equal(c.t, "marker", marker(c.store, "latest-ci.txt"), "")
	for _, tag := range []string{"app:v1.0.0", "api:latest", "app-amd64:v1.0.0"} {
		Equal(c.t, tag, c.registry.Digest("ci/"+tag), "")
	}
	Equal(c.t, "a named file", marker(c.store, "v1.0.0/linux/amd64/app"), "")
}

func (c *cluster) checkReleased(publisher *project) {
	c.t.Helper()
	c.run("build")
	Equal(c.t, "digests against one job's", publisher.digests(), c.digests())
	c.checkWhole("v1.0.0")
	built := c.release().Components
	for i, name := range []string{"app", "api"} {
		for _, tag := range []string{name + ":v1.0.0", name + ":latest"} {
			Equal(c.t, tag, c.registry.Digest("ci/"+tag), built[i].Digest.String())
		}
	}
	Equal(c.t, "an architecture's tag", c.registry.Digest("ci/app-amd64:v1.0.0"), built[0].Images[0].Digest.String())
}

func TestShardsFromFolders(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	pushed := c.machine()
	local := c.machine()
	last := c.machine()
	pushed.run("build", "--push", "--shard", "--platform", "linux/amd64")
	local.run("build", "app", "--platform", "linux/arm64")
	publisher := c.bare()
	out := publisher.exits(3, "publish", pushed.path("dist"), local.path("dist"))
	Contains(t, out.stderr, "1 of 4 targets are missing: api linux/arm64")
	c.checkNothingMoved()
	last.run("build", "--push", "--shard", "api")
	publisher.run("publish", pushed.path("dist"), local.path("dist"), last.path("dist"))
	c.checkReleased(publisher)
}
