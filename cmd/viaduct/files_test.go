package main

import (
	"debug/macho"
	"debug/pe"
	"os"
	"strings"
	"testing"

	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

func TestFiles(t *testing.T) {
	t.Parallel()
	registry := NewRegistry(t)
	p := newProject(t, `
store: store
components:
  - name: app
    platforms: [linux/arm/v7, darwin/arm64, windows/amd64]
    outputs: binary
    overrides: [{platforms: linux, outputs: [image, binary, archive]}]`)
	p.run("build", "--push", "--registry", registry.Host)
	raw := nonEmpty(t, "the binary", p.read("store/dev/linux/armv7/app"))
	inImage := Contents(t, registry.Image("app:dev", "linux/arm/v7"))["usr/local/bin/app"]
	Equal(t, "the raw binary is the image's", raw == inImage.Content, true)
	darwin := Must(macho.NewFile(strings.NewReader(p.read("store/dev/darwin/arm64/app"))))
	Equal(t, "darwin", darwin.Cpu, macho.CpuArm64)
	windows := Must(pe.NewFile(strings.NewReader(p.read("store/dev/windows/amd64/app.exe"))))
	Equal(t, "windows", windows.Machine, pe.IMAGE_FILE_MACHINE_AMD64)

	sums := p.read("store/dev/SHA256SUMS")
	Equal(t, "lines in SHA256SUMS", strings.Count(sums, "\n"), 4)
	for _, name := range []string{"linux/armv7/app", "images/app-armv7.tar.gz", "windows/amd64/app.exe"} {
		hash := Sum(p.read("store/dev/" + name))
		Equal(t, name+".sha256", p.read("store/dev/"+name+".sha256"), hash+"\n")
		Contains(t, sums, hash+"  "+name+"\n")
	}
	Equal(t, "staged files left", len(Must(os.ReadDir(p.path("store/dev/.staged")))), 0)
}
