package main

import (
	"fmt"
	"os"
	"strings"
	"testing"

	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

func TestLock(t *testing.T) {
	t.Parallel()
	registry := NewRegistry(t)
	proxy := NewProxy(t, registry.Host)
	registry.Push("base:1", namedIndex("linux/amd64", "linux/arm64"))
	config := "components: [{name: app, image: {base: " + proxy.Host + "/base:%s}}]"
	p := newProject(t, fmt.Sprintf(config, "1"))
	Contains(t, p.run("lock").stdout, mustDigest(t, registry, "base:1"))
	Contains(t, p.read("build.lock"), `"linux/arm64": "`+Must(named("linux/arm64").Digest()).String())
	first := nonEmpty(t, "the output", p.run("build").stdout)

	registry.Push("base:1", Index(Shell("linux/amd64"), Shell("linux/arm64")))
	p.run("lock")
	Equal(t, "a build with an empty cache", p.elsewhere().run("build").stdout, first)

	proxy.Set(nil)
	Check(t, os.RemoveAll(p.path("dist")))
	p.write(Files{"build.lock": "\ufeff" + strings.ReplaceAll(p.read("build.lock"), "\n", "\r\n")})
	Equal(t, "a build with a warm cache", p.run("build").stdout, first)
	Equal(t, "its requests", len(proxy.Requests("")), 0)

	p.run("lock", "--update")
	Lacks(t, p.run("build").stdout, first)

	p.write(Files{"build.yaml": fmt.Sprintf(config, "2")})
	Contains(t, p.exits(1, "build").stderr, `build.lock does not pin it; run "viaduct lock"`)
	before := p.read("build.lock")
	p.exits(1, "lock")
	Equal(t, "the lock after a failure", p.read("build.lock"), before)
}
