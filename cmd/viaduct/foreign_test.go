package main

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/google/go-containerregistry/pkg/v1/mutate"

	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

func TestAForeignExecutableShipsOnlyOnPurpose(t *testing.T) {
	t.Parallel()
	tool := ELF("amd64", "")
	registry := NewRegistry(t)
	donor := registry.Push("donor:1", Shell("linux/amd64"))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, tool)
	}))
	defer server.Close()
	p := newProject(t, "")
	p.write(Files{"tool": tool})
	configure := func(item string) {
		const config = "{platforms: linux/arm64, components: [{name: app, image: {files: [{%s, dst: /tool}]}}]}"
		p.write(Files{"build.yaml": fmt.Sprintf(config, item)})
	}
	for item, code := range map[string]int{
		"src: tool": 2, // a mistake in the project, which needs no network to be found
		fmt.Sprintf("from: %q, src: /bin/sh", donor):              1,
		fmt.Sprintf("url: %q, sha256: %s", server.URL, Sum(tool)): 1,
	} {
		configure(item)
		for _, command := range []string{"plan", "build"} {
			Contains(t, p.exits(code, command).stderr, "app for linux/arm64", "is amd64 ELF code", `"foreign: true"`)
		}
		configure(item + ", mode: '0755', foreign: true")
		p.run("build", "--push", "--registry", registry.Host)
		p.run("verify", registry.Host+"/app:dev")
	}

	added := Layer(Entry{Name: "other", Content: tool})
	changed := registry.Push("app:changed", Must(mutate.AppendLayers(registry.Image("app:dev", "linux/arm64"), added)))
	Contains(t, p.exits(3, "verify", changed).stdout, "/other is amd64 ELF code")
}
