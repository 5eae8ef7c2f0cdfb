//go:build long || integration

package main

import (
	"fmt"
	"os"
	"strings"
	"testing"

	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

func TestBuildNowPushLater(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	builder := c.elsewhere() // knows neither the registry nor the store
	publisher := c.bare()
	builder.run("build")
	Check(t, os.CopyFS(publisher.path("dist"), os.DirFS(builder.path("dist"))))
	Contains(t, publisher.exits(2, "publish", "dist").stderr, "pass --registry", "pass --store")
	for range 2 {
		publisher.run("publish", "dist", "--registry", c.registry.Host+"/ci", "--store", c.store)
	}
	c.checkReleased(publisher)
}

func TestShardsFromStore(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	const badFlags = "GOFLAGS=-gcflags=-nonsense"
	attempt := func(n int) []string { return []string{"GITHUB_RUN_ID=7", fmt.Sprint("GITHUB_RUN_ATTEMPT=", n)} }
	shard := func(platform string) []string { return []string{"build", "--push", "--shard", "--platform", platform} }

	c.machine(attempt(1)...).run(shard("linux/amd64")...)
	out := c.with(attempt(1)...).exits(3, "publish", "--wait=50ms")
	Contains(t, out.stderr, "missing app linux/arm64, api linux/arm64")

	c.machine(attempt(1)...).with(badFlags).exits(1, shard("linux/arm64")...)
	out = c.with(attempt(1)...).exits(3, "publish", "--wait=1h")
	Contains(t, out.stderr, "the shard of app linux/arm64, api linux/arm64 failed in this attempt")
	c.checkNothingMoved()

	// The next attempt waits past that failure, and keeps the shard that was good.
	publisher := c.bare().with(attempt(2)...)
	published := make(chan outcome)
	go func() {
		published <- publisher.try("publish", "--wait=2m", "--interval=20ms", "--store", c.store, "--version", "v1.0.0")
	}()
	consumed := make(chan outcome)
	go func() {
		consumed <- c.bare().try("wait", "latest-ci.txt", "--interval=20ms", "--timeout=2m", "--store", c.store)
	}()
	c.machine(attempt(2)...).run(shard("linux/arm64")...)
	if out := <-published; out.code != 0 {
		t.Fatal(out.stderr)
	}
	out = <-consumed
	out.check(t)
	Equal(t, "what the consumer got", out.stdout, "v1.0.0\n")
	c.checkReleased(publisher)

	c.machine(badFlags).exits(1, "build", "api", "--push", "--shard")
	Contains(t, c.run("publish", "--wait=0").stderr, "so this one is left out", "failed when it last ran")
}

func TestStrangeShardsAreRefused(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	base := func(marker string) string {
		return c.registry.Push("base:1", Index(Shell("linux/amd64", Entry{Name: marker}), Shell("linux/arm64")))
	}
	c.write(Files{"build.yaml": "version: v1.0.0\ndefaults: {image: {base: " + base("first") + "}}" + shardedConfig})
	c.commit()
	c.run("build", "--platform", "linux/amd64")
	shard := func(p *project, args ...string) *project {
		p.run(append([]string{"build", "--platform", "linux/arm64"}, args...)...)
		return p
	}
	edited := func(name, text string) *project {
		p := c.machine()
		p.write(Files{name: text})
		return p
	}
	committed := c.machine()
	committed.commit()
	otherGo := shard(c.machine())
	otherRecord := strings.Replace(otherGo.read("dist/shard.json"), `"version": "go1.`, `"version": "go0.`, 1)
	otherGo.write(Files{"dist/shard.json": otherRecord})
	otherConfig := edited("other.yaml", "tagPlus: x\n"+c.read("build.yaml"))
	strangers := map[string]*project{
		"its commit is":                shard(committed),
		`its working tree is "dirty`:   shard(edited("cmd/api/main.go", program("other"))),
		`its version is "v2.0.0"`:      shard(c.machine(), "--version", "v2.0.0"),
		"its config is":                shard(otherConfig, "-f", "other.yaml"),
		`its GOFLAGS is "-tags=other"`: shard(c.machine("GOFLAGS=-tags=other")),
		"SOURCE_DATE_EPOCH":            shard(c.machine("SOURCE_DATE_EPOCH=1")),
		`its Go version is "go0.`:      otherGo,
	}
	base("second")
	strangers["its digest of the base"] = shard(c.machine())
	for says, stranger := range strangers {
		Contains(t, c.exits(3, "publish", "dist", stranger.path("dist")).stderr, says)
	}
	c.checkNothingMoved()
}
