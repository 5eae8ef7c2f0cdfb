package main

import (
	"debug/pe"
	"fmt"
	"strings"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

func TestWindows(t *testing.T) {
	t.Parallel()
	registry := NewRegistry(t)
	windows := func(version, arch string) v1.Image {
		return Image("windows/amd64:"+version,
			Entry{Name: "Files/Windows/System32/cmd.exe", Content: PE(arch)},
			Entry{Name: "Files/Windows/System32/netapi32.dll", Content: PE(arch) + version},
		)
	}
	base := registry.Push("nanoserver:all", Index(
		windows("10.0.17763.99", "amd64"),
		windows("10.0.17763.100", "amd64"),
		windows("10.0.20348.5", "amd64"),
	))
	config := `
platforms: [linux/amd64, %s]
components:
  - name: app
    overrides:
      - platforms: windows
        go: {path: 'C:\app'}
        image:
          base: %s
          user: ContainerUser
          files: [{from: %[2]s, src: 'C:\windows\system32\NETAPI32.dll', dst: /copy.dll}]`
	p := newProject(t, fmt.Sprintf(config, "windows(10.0.20348)/amd64, 'windows/amd64:10.0.17763'", base))
	p.run("build", "--push", "--registry", registry.Host)
	listed := platformsOf(registry.Index("app:dev"))
	Equal(t, "index", listed, "linux/amd64 windows/amd64:10.0.17763.100 windows/amd64:10.0.20348.5")
	images := p.release().Components[0].Images
	Equal(t, "one layer for all versions", layerOf(t, images[1]), layerOf(t, images[2]))

	img := registry.Image("app:dev", "windows/amd64:10.0.20348.5")
	file := Must(img.ConfigFile())
	Equal(t, "version", file.OSVersion, "10.0.20348.5")
	Equal(t, "entrypoint", fmt.Sprint(file.Config.Entrypoint), `[C:\app.exe]`)
	Equal(t, "user", file.Config.User, "ContainerUser")
	files := Contents(t, img)
	exe := files["Files/app.exe"]
	Equal(t, "machine", Must(pe.NewFile(strings.NewReader(exe.Content))).Machine, pe.IMAGE_FILE_MACHINE_AMD64)
	const owner = "AQAAgBQAAAAkAAAAAAAAAAAAAAABAgAAAAAABSAAAAAhAgAAAQIAAAAAAAUgAAAAIQIAAA=="
	Equal(t, "owner", exe.PAXRecords["MSWINDOWS.rawsd"], owner)
	Equal(t, "hives", files["Hives/"].Header != nil, true)
	Contains(t, files["Files/copy.dll"].Content, "10.0.20348.5")
	out := p.run("verify", registry.Host+"/app:dev", "--platform", "windows(10.0.17763)/amd64")
	Contains(t, out.stdout, "amd64 PE")

	p.write(Files{"build.yaml": fmt.Sprintf(config, "windows/amd64", base)})
	Contains(t, p.exits(1, "build").stderr, "several Windows versions")
	p.write(Files{"build.yaml": fmt.Sprintf(config, "windows(10.0.26100)/amd64", base)})
	Contains(t, p.exits(1, "build").stderr, "has no windows(10.0.26100)/amd64 image")
	liar := registry.Push("nanoserver:liar", windows("10.0.20348.5", "arm64"))
	p.write(Files{"build.yaml": fmt.Sprintf(config, "windows/amd64", liar)})
	Contains(t, p.exits(1, "build").stderr, "cmd.exe is arm64 PE code")
	p.write(Files{"build.yaml": "platforms: windows/amd64\ncomponents: app"})
	Contains(t, p.exits(2, "build").stderr, `the base "static" is not for windows/amd64`)
}
