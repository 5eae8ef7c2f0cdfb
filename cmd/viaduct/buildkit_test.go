//go:build integration

package main

import (
	"fmt"
	"strings"
	"testing"

	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

func TestDockerfiles(t *testing.T) {
	t.Parallel()
	registry := NewRegistry(t)
	onDaemon := "BUILDKIT_HOST=" + BuildKit(t, nil).Address
	base := registry.Push("library/busybox:1.37", Toolbox(t))
	dockerfile := func(t *testing.T, keys, lines string) *project {
		p := newProject(t, "components: [{name: app, dockerfile: {"+keys+"}}]").with(onDaemon)
		p.write(Files{"Dockerfile": strings.ReplaceAll(lines, "BASE", base)})
		return p
	}

	t.Run("the example mixes both kinds", func(t *testing.T) {
		p := example(t, "dockerfile").with(onDaemon)
		mirror := "--mirror=docker.io=" + registry.Host
		out := p.run("build", mirror, "--version", "v1.0.0")
		Contains(t, out.stderr, `web linux/arm64: [`, `RUN ["/bin/busybox", "mkdir"`)
		local := p.digests()
		other := p.elsewhere().with("BUILDKIT_HOST=" + BuildKit(t, nil).Address)
		shard := []string{"build", mirror, "--version", "v1.0.0", "--push", "--registry", registry.Host, "--shard"}
		for _, arch := range []string{"amd64", "arm64"} {
			other.run(append(shard, "--platform", "linux/"+arch, "--dist", "dist-"+arch)...)
		}
		other.run("publish", "dist-amd64", "dist-arm64")
		Equal(t, "digests from another daemon, in shards", other.digests(), local)
		for _, platform := range []string{"linux/amd64", "linux/arm64"} {
			Equal(t, "output", RunImage(t, "docker://"+registry.Host+"/web:v1.0.0", platform), "web v1.0.0\n")
		}
		p.run("build", mirror, "--version", "v1.0.1") // a binary of the very same size
		Equal(t, "output", RunImage(t, "oci:"+p.path("dist/oci:web"), "linux/amd64"), "web v1.0.1\n")
		Contains(t, p.run("lock", mirror).stdout, "library/busybox:1.37")
	})

	t.Run("RUN, arguments, the context and the cache", func(t *testing.T) {
		p := newProject(t, fmt.Sprintf(`
components:
  - name: app
    dockerfile:
      target: wanted
      args: {FROM: %s}
      secrets: [{id: key, src: key.txt}]
      cacheTo: '%s/cache'
    image: {user: 7, labels: {a: b}}`, base, registry.Host)).with(onDaemon)
		p.write(Files{"Dockerfile": `ARG FROM
FROM ${FROM} AS wanted
RUN ["/bin/busybox", "stamp", "/arch"]
COPY . /src/
CMD ["/bin/busybox"]
FROM unreachable.invalid/unused
`})
		p.write(Files{".dockerignore": "cmd\n", "key.txt": password, "dist/mine": ""})
		p.run("build", "--push", "--registry", registry.Host+"/run")
		for _, arch := range []string{"amd64", "arm64"} {
			img := registry.Image("run/app:dev", "linux/"+arch)
			files := Contents(t, img)
			config := Must(img.ConfigFile()).Config
			Equal(t, "what RUN wrote", files["arch"].Content, arch)
			Equal(t, "its time", files["arch"].ModTime.Unix(), 0)
			Equal(t, "config", fmt.Sprint(config.Cmd, config.User, config.Labels), "[/bin/busybox]7map[a:b]")
			for name, want := range map[string]bool{
				"src/go.mod":          true,
				"src/cmd/app/main.go": false,
				"src/key.txt":         false,
				"src/dist/mine":       true,
				"src/dist/.lock":      false,
			} {
				Equal(t, name, files[name].Header != nil, want)
			}
			Equal(t, "the cache", registry.Get("cache:buildcache-"+arch) != nil, true)
		}
		Contains(t, p.with("BUILDKIT_HOST="+BuildKit(t, nil).Address).run("build").stderr, `"/arch"] (cached)`)
	})

	t.Run("a failing step shows its log and no secret", func(t *testing.T) {
		p := dockerfile(t, "secrets: [{id: token, env: TOKEN}]", `FROM BASE
RUN --mount=type=secret,id=token ["/bin/busybox", "show", "/run/secrets/token", "fail"]
`)
		out := p.with("TOKEN="+password).exits(1, "build", "--platform", "linux/amd64").stderr
		Contains(t, out, "app for linux/amd64: ", "exit code: 1", "it holds *** in 15 bytes")
		Lacks(t, out, password)
		Equal(t, "attempts", strings.Count(out, "on unix://"), 1)
	})

	t.Run("wrong architectures", func(t *testing.T) {
		p := dockerfile(t, "", "FROM BASE\nCOPY --chmod=755 tool /usr/bin/\n")
		p.write(Files{"tool": ELF("amd64", "")})
		Contains(t, p.exits(1, "build").stderr, "app for linux/arm64: ", "/usr/bin/tool is amd64 ELF code")
		p = dockerfile(t, "", "FROM --platform=linux/amd64 BASE\n")
		Contains(t, p.exits(1, "build").stderr, "app for linux/arm64: ", "/bin/busybox is amd64")

		narrow := registry.Push("narrow:1", Shell("linux/amd64"))
		out := dockerfile(t, "", "# a comment\nFROM "+narrow+"\n").exits(1, "build").stderr
		Contains(t, out, "Dockerfile:2:1: app: base", "has no linux/arm64 image")
		Lacks(t, out, "on unix://")
		Contains(t, dockerfile(t, "", "FROM BASE\nCOPPY a b\n").exits(2, "build").stderr, "Dockerfile:2:1: ")
	})

	t.Run("a rerun takes the record's images", func(t *testing.T) {
		p := dockerfile(t, "", "FROM BASE\nRUN [\"/bin/busybox\", \"stamp\", \"/now\", \"clock\"]\n")
		p.commit("v1.0.0")
		push := []string{"build", "--push", "--registry", registry.Host + "/rerun", "--store", t.TempDir()}
		first := nonEmpty(t, "the output", p.run(push...).stdout)
		Equal(t, "with no worker at all", p.elsewhere().run(push...).stdout, first)
	})

	t.Run("workers use our credentials", func(t *testing.T) {
		guarded := NewProxy(t, registry.Host)
		guarded.Set(BasicLogin)
		p := dockerfile(t, "", "FROM "+guarded.Host+"/private:1\nCOPY go.mod /\n")
		registry.Push("private:1", namedIndex("linux/amd64", "linux/arm64"))
		p.with("DOCKER_AUTH_CONFIG=" + auths(guarded.Host, login)).run("build")
	})
}
