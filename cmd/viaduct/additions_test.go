package main

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

func TestUsersAndDownloads(t *testing.T) {
	t.Parallel()
	registry := NewRegistry(t)
	base := registry.Push("base:1", Shell("linux/arm64", Entry{Name: "etc/passwd", Content: "old:x:7:7::/:/bin/sh"}))
	tool := ELF("arm64", "")
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.WriteString(w, ELF(strings.TrimPrefix(r.URL.Path, "/tool-"), ""))
	}))
	defer server.Close()
	config := func(user, arch, hash string) Files {
		return Files{"build.yaml": `
registry: ` + registry.Host + `
platforms: linux/arm64
defaults:
  image:
    user: app
    users: [` + user + `]
    files: [{url: "` + server.URL + `/tool-` + arch + `", sha256: {linux/arm64: ` + hash + `}, dst: /opt/tool}]
components: [app, {name: api, image: {base: "` + base + `"}}]`}
	}
	const user = "{name: app, uid: 1000}"
	p := newProject(t, "")
	p.write(config(user, "amd64", Sum(tool)))
	Contains(t, p.exits(1, "build").stderr, "has the SHA-256 "+Sum(ELF("amd64", "")))
	p.write(config(user, "amd64", Sum(ELF("amd64", ""))))
	Contains(t, p.exits(1, "build").stderr, "it is amd64 ELF code")
	p.write(config(user+", {name: old, uid: 8}", "{{.Arch}}", Sum(tool)))
	Contains(t, p.exits(1, "build").stderr, "old is there already, with the number 7")
	p.write(config(user+", {name: root, uid: 0, home: /data}", "{{.Arch}}", Sum(tool)))
	Contains(t, p.exits(1, "build").stderr, "root is there already, so it cannot get a home")

	server.Close() // the cache has it by now
	p.write(config(user, "{{.Arch}}", Sum(tool)))
	p.run("build", "--push")
	for image, had := range map[string]string{"app:dev": "/nonexistent:/sbin/nologin\n", "api:dev": "/bin/sh\n"} {
		files := Contents(t, registry.Image(image, "linux/arm64"))
		Contains(t, files["etc/passwd"].Content, had+"app:x:1000:1000::/home/app:/sbin/nologin\n")
		Contains(t, files["etc/group"].Content, "app:x:1000:\n")
		Equal(t, "the home's owner", files["home/app/"].Uid, 1000)
		Equal(t, "the download", files["opt/tool"].Content, tool)
		Equal(t, "its mode", files["opt/tool"].Mode, 0o755)
	}
}
