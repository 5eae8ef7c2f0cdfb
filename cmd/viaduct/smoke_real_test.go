//go:build integration

package main

import (
	"fmt"
	"os"
	"strings"
	"testing"

	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

func TestSmokeUnderEmulation(t *testing.T) {
	t.Parallel()
	registry := NewRegistry(t)
	file := func(name, from string) Entry { return Entry{Name: name, Content: string(Must(os.ReadFile(from)))} }
	amd64 := Image("linux/amd64",
		Entry{Name: "lib64/ld-linux-x86-64.so.2", Link: "/usr/lib/ld.so"},
		file("usr/lib/ld.so", "/lib64/ld-linux-x86-64.so.2"),
		file("usr/lib/libc.so.6", "/lib/x86_64-linux-gnu/libc.so.6"),
	)
	arm64 := Image("linux/arm64",
		file("lib/ld-linux-aarch64.so.1", "/usr/aarch64-linux-gnu/lib/ld-linux-aarch64.so.1"),
		file("lib/libc.so.6", "/usr/aarch64-linux-gnu/lib/libc.so.6"),
	)
	base := registry.Push("libc:1", Index(amd64, arm64))
	p := newProject(t, `
components:
  - {name: api, platforms: [linux/s390x, linux/arm/v7, darwin/arm64], outputs: binary, smoke: {expect: api unset}}
  - name: app
    go: {cgo: true}
    image: {base: `+base+`}
    smoke: {expect: 42}
    overrides: [{platforms: linux/arm64, go: {env: {CC: aarch64-linux-gnu-gcc}}}]`)
	p.write(Files{"cmd/app/main.go": cgoProgram})
	Contains(t, p.run("build").stderr, "not run: api darwin/arm64 (only Linux programs can be run)")
	Contains(t, fmt.Sprint(p.release().Smoke), "api linux/s390x", "app linux/arm64")
	Equal(t, "emulated runs", strings.Count(p.read("dist/release.json"), "under qemu-"), 3)
}
