package verify

import (
	"context"
	"regexp"
	"slices"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/viaduct-build/viaduct/internal/oci/rootfs"
	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/platforms"
)

// content identifies a file, by whichever link or spelling it is reached.
type content struct {
	layer  int
	source string
}

func contentOf(f rootfs.File) content { return content{layer: f.Layer, source: f.Source} }

// declaredIn returns the files that the image's labels declare as intentionally foreign.
func (in Inside) declaredIn(labels map[string]string) map[content]bool {
	declared := map[content]bool{}
	for label := range labels {
		name, ok := strings.CutPrefix(label, record.LabelForeign)
		if !ok {
			continue
		}
		if f, found, _ := in.Stat(name); found { // a loop of links declares nothing
			declared[contentOf(f)] = true
		}
	}
	return declared
}

func (in Inside) isDeclared(f rootfs.File) bool { return in.declared[contentOf(f)] }

// CheckAdded refuses a foreign executable in the layers that a Dockerfile added, unless the image declares it.
func (in Inside) CheckAdded(p platforms.Platform, added func(layer int) bool) error {
	return in.refuseForeign(p, func(f rootfs.File) bool { return added(f.Layer) && isMeantToRun(f, p) })
}

// isMeantToRun reports whether f is an executable in the format of p's operating system. This excludes the files that
// package managers install for other systems, such as the Windows launchers in a Python wheel.
func isMeantToRun(f rootfs.File, p platforms.Platform) bool {
	return isExecutable(f) && (f.Code.Format == "PE") == (p.OS == "windows")
}

func (in Inside) refuseForeign(p platforms.Platform, counts func(rootfs.File) bool) error {
	for f := range in.Files("/") {
		if f.Code != nil && f.Code.IsForeign(p) && !in.isDeclared(f) && counts(f) {
			return Mismatchf("%s is %s code", f.Path, f.Code)
		}
	}
	return nil
}

// Distributions and toolchains keep other machines' programs here: for cross-compilers, emulators and tests.
var packaged = regexp.MustCompile(
	`^(/usr(/local)?)?/(lib(32|64|x32|exec)?|share|src|go|[^/]+-linux-[^/]+)/|/(testdata|node_modules|site-packages)/`)

// checkOverBase refuses a foreign executable that was added on top of an image's base, unless the image declares it.
//
// The image's history shows which layers Viaduct made. Those layers may hold no undeclared foreign code, as in a build,
// and all layers below them are the base. Another tool's image does not show where its base ends. There the first layer
// counts as the base, and so do the folders that packages install into.
func (in *Inspector) checkOverBase(ctx context.Context, img v1.Image, p platforms.Platform) error {
	config, err := img.ConfigFile()
	if err != nil {
		return err
	}
	inside, err := in.Look(ctx, img)
	if err != nil {
		return err
	}
	ours := ourLayers(config)
	firstAdded := 1
	if len(ours) > 0 {
		firstAdded = ours[0]
	}
	return inside.refuseForeign(p, func(f rootfs.File) bool {
		if slices.Contains(ours, f.Layer) {
			return true
		}
		return f.Layer >= firstAdded && isMeantToRun(f, p) && !packaged.MatchString(f.Path)
	})
}

// ourLayers returns the numbers of the layers that Viaduct made, in order.
func ourLayers(config *v1.ConfigFile) (layers []int) {
	history := slices.DeleteFunc(slices.Clone(config.History), func(h v1.History) bool { return h.EmptyLayer })
	for layer, h := range history {
		if h.CreatedBy == "viaduct" {
			layers = append(layers, layer)
		}
	}
	return layers
}
