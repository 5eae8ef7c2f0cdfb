package verify_test

import (
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/mutate"

	"github.com/viaduct-build/viaduct/internal/oci/registry"
	"github.com/viaduct-build/viaduct/internal/oci/verify"
	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/test/fixture"
	. "github.com/viaduct-build/viaduct/internal/test/testenv"
	"github.com/viaduct-build/viaduct/manifest"
)

func TestForeignFilesOverABase(t *testing.T) {
	server := MemoryRegistry(t)
	base := Shell(linux, foreign("opt/stray"), symlink("srv", "var/srv"))
	theirs := func(below v1.Image, e Entry) v1.Image { return Must(mutate.AppendLayers(below, Layer(e))) }
	ours := func(below v1.Image, e Entry, declared string) v1.Image {
		var c manifest.Config
		if declared != "" {
			c = manifest.Config{
				Labels:     map[string]string{record.LabelForeign + declared: "amd64 ELF"},
				Entrypoint: []string{"/bin/sh", declared},
			}
		}
		return Must(manifest.Image(manifest.Base{Image: below}, platform(linux), c, Layer(e)))
	}
	const found = "/tool is amd64 ELF code"
	tool := foreign("tool")
	for name, c := range map[string]struct {
		image v1.Image
		want  string
	}{
		"the base's own":        {image: base},
		"another tool's layer":  {image: theirs(base, tool), want: found},
		"a package's file":      {image: theirs(base, foreign("usr/share/qemu/helper"))},
		"ours":                  {image: ours(base, tool, ""), want: found},
		"ours, with any mode":   {image: ours(base, notExecutable(tool), ""), want: found},
		"ours, declared":        {image: ours(base, tool, "/tool")},
		"declared behind links": {image: ours(base, foreign("var/srv/tool"), "/srv/tool")},
		"another is declared":   {image: ours(base, tool, "/opt/stray"), want: found},
		"declared by our base":  {image: ours(ours(base, tool, "/tool"), native("app"), "")},
		"a base of two layers":  {image: ours(theirs(base, tool), native("app"), "")},
		"laid over ours":        {image: theirs(ours(base, native("app"), ""), tool), want: found},
	} {
		ref := Must(registry.ParseReference(server.Push("app:1", c.image), ""))
		reports := Must(verify.NewInspector(newCache(t), 1).Check(t.Context(), fixture.Client(t), ref, nil))
		Equal(t, name, reports[0].Images[0].Problem, c.want)
	}
}

func TestADockerfileMayDeclareAForeignFile(t *testing.T) {
	labels := map[string]string{record.LabelForeign + "/tool": "yes"}
	inside := look(t, Must(mutate.Config(Image(linux, foreign("tool")), v1.Config{Labels: labels})))
	Check(t, inside.CheckAdded(platform(linux), func(int) bool { return true }))
	Check(t, inside.CheckMachine(platform(linux)))
}
