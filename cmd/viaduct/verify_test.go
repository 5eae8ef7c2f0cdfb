package main

import (
	"encoding/json"
	"fmt"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote"

	"github.com/viaduct-build/viaduct/internal/oci/verify"
	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

func TestVerify(t *testing.T) {
	t.Parallel()
	registry := NewRegistry(t)
	p := newProject(t, "")
	const loader = "/lib/ld-linux-aarch64.so.1"
	app := func(code string, more ...Entry) v1.Image {
		return Starting(Image("linux/arm64", append(more, Entry{Name: "usr/bin/app", Content: code})...), "app")
	}
	script := func(shebang, shellArch string) v1.Image {
		return app(shebang, Entry{Name: "bin/sh", Content: ELF(shellArch, "")})
	}
	loadedBy := func(arch string) v1.Image {
		return app(ELF("arm64", loader), Entry{Name: loader, Content: ELF(arch, "")})
	}
	foreignTool := Entry{Name: "tool", Content: ELF("amd64", "")}
	n := 0
	for problem, image := range map[string]remote.Taggable{
		"":                                       Index(loadedBy("arm64"), Image("unknown/unknown")),
		"its entrypoint app is amd64 ELF code":   app(ELF("amd64", "")),
		"its loader " + loader + " is not in":    app(ELF("arm64", loader)),
		"of /usr/bin/app is amd64 ELF code":      loadedBy("amd64"),
		"/bin/sh of /usr/bin/app is s390x":       script("#!/bin/sh\n", "s390x"),
		`the interpreter /bin/sh\r of`:           script("#!/bin/sh\r\n", "arm64"),
		"its entrypoint /app is not in":          Starting(Shell("linux/arm64"), "/app"),
		"but its config says linux/amd64":        Listing(Index(), "linux/arm64", Shell("linux/amd64")),
		"there is no image for it":               Shell("linux/amd64"),
		"none of its executables is for linux/a": Image("linux/arm64", foreignTool),
	} {
		n++
		out := p.try("verify", "--json", "--platform", "linux/arm64", registry.Push(fmt.Sprintf("image:%d", n), image))
		var reports []verify.Report
		Check(t, json.Unmarshal([]byte(out.stdout), &reports))
		last := reports[0].Images[len(reports[0].Images)-1]
		Equal(t, "ok", reports[0].OK, problem == "")
		if problem == "" {
			Equal(t, "the problem", last.Problem, "")
			Equal(t, "exit code", out.code, 0)
		} else {
			Contains(t, last.Problem, problem)
			Equal(t, "exit code", out.code, 3)
		}
	}
}

func TestVerifyFindsWhatWasDeleted(t *testing.T) {
	t.Parallel()
	registry := NewRegistry(t)
	p := newProject(t, "")
	amd64, arm64 := named("linux/amd64"), named("linux/arm64")
	ref := registry.Push("image:1", Index(amd64, arm64))
	p.run("verify", ref) // fills the cache, which must not hide the loss
	registry.Delete("image", "manifests", Must(amd64.Digest()))
	registry.Delete("image", "blobs", Must(Must(arm64.Layers())[0].Digest()))
	Contains(t, p.exits(3, "verify", ref).stdout, "its manifest sha256:", "its blob sha256:")
	Contains(t, p.exits(1, "verify", "--retry-for=0", FreeAddress(t)+"/image:1").stderr, "connection refused")
}
