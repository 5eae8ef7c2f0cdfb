package load

import (
	"errors"
	"fmt"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/tarball"

	"github.com/viaduct-build/viaduct/internal/oci/registry"
	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/release/staging"
	. "github.com/viaduct-build/viaduct/internal/test/testenv"
	"github.com/viaduct-build/viaduct/platforms"
)

// standIn returns an engine that runs a script.
func standIn(t *testing.T, script string) (Engine, string) {
	dir := t.TempDir()
	Write(t, dir, Files{"docker": "#!/bin/sh\ncd " + dir + "\n" + script})
	return Engine{Program: filepath.Join(dir, "docker")}, dir
}

func TestCheck(t *testing.T) {
	e, _ := standIn(t, "")
	other := platforms.Platform{OS: "linux", Arch: "mips"}
	spec := record.Spec{Components: []record.ComponentSpec{
		{Name: "both", Targets: []record.TargetSpec{
			{Platform: other, Image: true},
			{Platform: hostPlatform(), Image: true},
		}},
		{Name: "binary", Targets: []record.TargetSpec{{Platform: other}}},
	}}
	Check(t, e.Check(spec))
	spec.Components[0].Targets[1].Image = false
	Contains(t, fmt.Sprint(e.Check(spec)), "both has no image for this machine")
	Contains(t, fmt.Sprint(Engine{Program: e.Program + "-none"}.Check(spec)), "on the PATH")
}

func TestLoad(t *testing.T) {
	layout := registry.NewLayout(t.TempDir(), nil)
	c := record.Component{Name: "app", Repository: "app"}
	for _, p := range []platforms.Platform{{OS: "linux", Arch: "mips"}, hostPlatform()} {
		m := Must(registry.Push(t.Context(), layout, Image(p.String())))
		c.Images = append(c.Images, record.Image{Platform: p, Digest: m.Digest})
	}
	release := &record.Release{Source: record.Source{Version: "v1+x"}, Components: []record.Component{c}}

	e, dir := standIn(t, `cat > "$1"`)
	e.VersionTag = "v1-x"
	Check(t, e.Load(t.Context(), staging.InLayout(layout, nil), release))
	loaded := Must(tarball.ImageFromPath(filepath.Join(dir, "load"), new(Must(name.NewTag("app:v1-x")))))
	Equal(t, "architecture", Must(loaded.ConfigFile()).Architecture, runtime.GOARCH)

	e, _ = standIn(t, "echo no daemon; exit 1")
	e.VersionTag = "v1-x"
	err := e.Load(t.Context(), staging.InLayout(layout, nil), release)
	Contains(t, fmt.Sprint(err), "loading app", "no daemon")
	Equal(t, "it says that the release is done", errors.As(err, new(*NotLoaded)), true)
}
