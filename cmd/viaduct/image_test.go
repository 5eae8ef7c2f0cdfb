package main

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"github.com/google/go-containerregistry/pkg/v1/validate"

	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

func TestIndexAndDefaults(t *testing.T) {
	t.Parallel()
	registry := NewRegistry(t)
	p := newProject(t, `
platforms: [linux/s390x, linux/arm, linux/amd64]
components: [app, {name: api, platforms: linux/riscv64}]`)
	p.write(Files{"go.mod": "module github.com/acme/demo/v2\n\ngo 1.24\n"})
	p.commit("v1.2.0")
	p.run("build")
	local := p.digests()
	out := p.elsewhere().run("build", "--push", "--registry", registry.Host)
	app := mustDigest(t, registry, "app:v1.2.0")
	api := mustDigest(t, registry, "api:v1.2.0")
	Equal(t, "stdout", out.stdout, registry.Host+"/app:v1.2.0@"+app+"\n"+registry.Host+"/api:v1.2.0@"+api+"\n")
	Contains(t, local, "app "+app, "api "+api)

	index := registry.Index("app:v1.2.0")
	Check(t, validate.Index(index))
	Equal(t, "platforms", platformsOf(index), "linux/amd64 linux/arm/v7 linux/s390x")
	Equal(t, "type for one platform", registry.Get("api:v1.2.0").MediaType, types.OCIImageIndex)
	Equal(t, "annotations", fmt.Sprint(Must(index.IndexManifest()).Annotations), fmt.Sprint(map[string]string{
		"build.viaduct.commit-time":         "2024-01-02T03:04:05Z",
		"org.opencontainers.image.created":  "2024-01-02T03:04:05Z",
		"org.opencontainers.image.revision": nonEmpty(t, "the commit", p.release().Commit),
		"org.opencontainers.image.source":   "https://github.com/acme/demo",
		"org.opencontainers.image.title":    "app",
		"org.opencontainers.image.version":  "v1.2.0",
	}))
	config := Must(registry.Image("app:v1.2.0", "linux/amd64").ConfigFile()).Config
	Equal(t, "user and entrypoint", fmt.Sprint(config.User, config.Entrypoint), "65532:65532[/usr/local/bin/app]")

	layer := layerOf(t, p.release().Components[0].Images[0])
	p.write(Files{"README": "changes no program"})
	p.commit("v1.2.1")
	later := p.elsewhere()
	later.run("build")
	Equal(t, "an unchanged binary's layer", layerOf(t, later.release().Components[0].Images[0]), layer)
}

// everyKey has a base with a merged /usr, and sets all that an image can.
func everyKey(t *testing.T, registry *Registry) *project {
	base := Image("linux/amd64",
		Entry{Name: "bin", Link: "usr/bin"},
		Entry{Name: "usr/bin/sh", Content: ELF("amd64", "")},
		Entry{Name: "run/", Mode: 0o750, UID: 7},
		Entry{Name: "var/run", Link: "/run"},
		Entry{Name: "tmp/", Mode: 0o1777},
	)
	base = Must(mutate.Config(base, v1.Config{
		Cmd:        []string{"sh"},
		Entrypoint: []string{"/bin/sh"},
		Env:        []string{"PATH=/usr/bin", "MODE=base"},
		User:       "7",
		Labels:     map[string]string{"org.opencontainers.image.version": "12", "vendor": "kept"},
	}))
	donor := Image("linux/arm64",
		Entry{Name: "etc/data/one.txt", Content: "one", Mode: 0o600},
		Entry{Name: "etc/data/link", Link: "one.txt"},
		Entry{Name: "alias", Link: "etc/data/one.txt"},
	)
	baseRef := registry.Push("base:1", base)
	donorRef := registry.Push("donor:1", donor)
	p := newProject(t, fmt.Sprintf(`
platforms: linux/amd64
tags: ["{{.Version}}", latest]
components:
  - name: app
    go: {path: /bin/app, binaries: [./cmd/api, {main: ./cmd/worker, path: /worker}]}
    image:
      base: %s
      repository: team/server
      archTags: [true, ":{{.Version}}-{{.Slug}}"]
      entrypoint: []
      cmd: [/bin/app, --verbose]
      user: 65532
      workdir: /data
      env: {MODE: ours, EMPTY: }
      ports: [8080, 53/UDP]
      volumes: /data
      stopSignal: SIGINT
      labels: {arch: "{{.Arch}}"}
      annotations: {note: "{{.Name}}", arch: "{{.Arch}}"}
      capabilities: NET_BIND_SERVICE
      files:
        - {src: LICENSE, dst: /licenses/}
        - {src: web, dst: /var/run/web, owner: "5:6"}
        - {src: "web/**/*.css", dst: /tmp, mode: 0400}
        - {src: tool, dst: /tool, foreign: true}
        - {dst: /data, owner: 65532, mode: "2770"}
        - {from: %s, src: /etc/data, dst: /borrowed}
        - {from: %[2]s, src: /alias, dst: /followed}
        - {from: %[2]s, src: /etc/*/*.txt, dst: /globbed}`, baseRef, donorRef))
	p.write(Files{
		"LICENSE":        "terms",
		"web/index.html": "page",
		"web/css/a.css":  "style",
		"web/run.sh":     "#!/bin/sh\n",
		"tool":           ELF("s390x", ""),
	})
	Check(t, os.Symlink("../LICENSE", p.path("web/terms")))
	Check(t, os.Chmod(p.path("LICENSE"), 0o600))
	return p
}

func TestEveryImageKey(t *testing.T) {
	t.Parallel()
	registry := NewRegistry(t)
	everyKey(t, registry).run("build", "--push", "--registry", registry.Host, "--version", "v1.0.0")
	img := registry.Image("team/server:v1.0.0", "linux/amd64")
	config := Must(json.Marshal(Must(img.ConfigFile()).Config))
	Equal(t, "config", string(config), `{"Cmd":["/bin/app","--verbose"],`+
		`"Env":["PATH=/usr/bin","EMPTY=","MODE=ours"],`+
		`"Labels":{"arch":"amd64","build.viaduct.foreign:/tool":"s390x ELF","vendor":"kept"},`+
		`"User":"65532",`+
		`"Volumes":{"/data":{}},`+
		`"WorkingDir":"/data",`+
		`"ExposedPorts":{"53/udp":{},"8080/tcp":{}},`+
		`"StopSignal":"SIGINT"}`)
	onImage := fmt.Sprint(Must(img.Manifest()).Annotations)
	Contains(t, onImage, "arch:amd64", "note:app", "base.name:"+registry.Host+"/base:1")
	onIndex := fmt.Sprint(Must(registry.Index("team/server:v1.0.0").IndexManifest()).Annotations)
	Contains(t, onIndex, "note:app")
	Lacks(t, onIndex, "arch:")
	for _, name := range []string{"team/server-amd64:v1.0.0", "team/server-amd64:latest", "team/server:v1.0.0-amd64"} {
		Equal(t, name, registry.Digest(name), Must(img.Digest()).String())
	}

	files := Contents(t, img)
	for name, want := range map[string]string{
		"bin":                  "755 0:0 usr/bin",
		"var/run":              "755 0:0 /run",
		"run/":                 "750 7:7 ",
		"tmp/":                 "1777 0:0 ",
		"data/":                "2770 65532:65532 ",
		"licenses/LICENSE":     "644 0:0 terms",
		"run/web/":             "755 5:6 ",
		"run/web/index.html":   "644 5:6 page",
		"run/web/terms":        "644 5:6 terms",
		"run/web/run.sh":       "755 5:6 #!/bin/sh\n",
		"tmp/css/a.css":        "400 0:0 style",
		"borrowed/one.txt":     "644 0:0 one",
		"borrowed/link":        "777 0:0 one.txt",
		"followed":             "644 0:0 one",
		"globbed/data/one.txt": "644 0:0 one",
	} {
		f, ok := files[name]
		if !ok {
			t.Fatalf("the image has no %s", name)
		}
		Equal(t, name, fmt.Sprintf("%o %d:%d %s%s", f.Mode, f.Uid, f.Gid, f.Linkname, f.Content), want)
	}
	for _, name := range []string{"usr/bin/app", "usr/bin/api", "worker"} {
		Contains(t, files[name].Content[:4], "ELF")
	}
	Equal(t, "a folder over the base's symlink", files["bin/"].Header, nil)
	capability := files["usr/bin/app"].PAXRecords["SCHILY.xattr.security.capability"]
	Equal(t, "capability", fmt.Sprintf("%x", capability), "01000002"+"00040000"+strings.Repeat("0", 24))
	Equal(t, "a second program's capabilities", len(files["worker"].PAXRecords), 0)
}

func TestImageRefusals(t *testing.T) {
	t.Parallel()
	outside := t.TempDir()
	Write(t, outside, Files{"secret": "key"})
	base := NewRegistry(t).Push("base:1", Shell("linux/amd64", Entry{Name: "sbin", Link: "bin"}))
	for _, c := range []struct {
		image string
		code  int
		says  string
	}{
		{image: "files: {src: leaky, dst: /web}", code: 2, says: "leads outside the project"},
		{image: "files: {src: 'leaky/*', dst: /web}", code: 2, says: "leads outside the project"},
		{image: "files: {src: leaky/out/secret, dst: /web}", code: 2, says: "leads outside the project"},
		{image: "files: {src: loop, dst: /web}", code: 2, says: "loop of symlinks"},
		{image: "files: {src: '*.none', dst: /web}", code: 2, says: "no file matches"},
		{image: "files: {src: go.mod, dst: /usr/local/bin/app}", code: 2, says: "two files go to /usr/local/bin/app"},
		{
			image: "files: [{src: go.mod, dst: /a}, {src: go.mod, dst: /a/b}]",
			code:  2,
			says:  "/a is both a file and a folder",
		},
		{image: "files: {src: go.mod, dst: /a, mode: 999}", code: 2, says: "not in octal"},
		{image: "capabilities: cap_net_bind_servce", code: 2, says: `did you mean "net_bind_service"`},
		{image: "archTags: ':{{.Version}}'", code: 2, says: "is the name of app's index"},
		{image: "files: {src: go.mod, dst: /etc}", code: 1, says: "/etc is a folder in the base"},
		{image: "entrypoint: /app --flag", code: 1, says: "its entrypoint /app --flag is not in the image"},
		{
			image: "entrypoint: /run.sh, files: {src: run.sh, dst: /}",
			code:  1,
			says:  "the interpreter /bin/sh of /run.sh is not in the image",
		},
		{image: "files: {from: " + base + ", src: /none, dst: /a}", code: 1, says: "it has no /none"},
		{
			image: "base: " + base + ", files: [{src: go.mod, dst: /bin/a}, {src: go.mod, dst: /sbin/a}]",
			code:  1,
			says:  "two files go to /bin/a",
		},
	} {
		p := newProject(t, "platforms: linux/amd64\ncomponents: [{name: app, image: {"+c.image+"}}]")
		p.write(Files{"leaky/file": "", "loop/file": "", "run.sh": "#!/bin/sh\n"})
		Check(t, os.Symlink(outside, p.path("leaky/out")))
		Check(t, os.Symlink("../loop", p.path("loop/again")))
		Contains(t, p.exits(c.code, "build").stderr, c.says)
	}
}
