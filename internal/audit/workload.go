package audit

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/viaduct-build/viaduct/internal/audit/helm"
	"github.com/viaduct-build/viaduct/internal/audit/source"
	"github.com/viaduct-build/viaduct/internal/oci/registry"
	"github.com/viaduct-build/viaduct/platforms"
)

// workload is a group of containers that are scheduled together.
type workload struct {
	service         string
	apiVersion      string
	kind            string // empty for a bare reference
	namespace, name string
	part            string   // tells the pod specs of one custom resource apart
	specPath        []string // the path to the pod spec, or nil if a patch cannot address it
	fromPods        bool     // the input has its pods, but not the object itself
	nameIsShared    bool     // with a workload in another file
	at              source.Place
	chart           *helm.Chart // the chart that it was rendered from, or nil
	scheduling      scheduling
	reach           reach // computed on first use, when all nodes have been read
	images          []*imageUse
}

// imageUse is one image of a workload, with the place that names the image.
type imageUse struct {
	image          string
	inferred       bool
	split          bool // assembled from several fields, whose reader may have a default tag
	at             source.Place
	forcedPlatform platforms.Platform   // the image runs as this platform everywhere, emulated if need be
	onlyOn         []platforms.Platform // nil for all
}

// lacksTag reports whether an inferred or assembled image has neither tag nor digest. The program that starts such an
// image may add any tag.
func (u *imageUse) lacksTag() bool {
	ref, err := registry.ParseReference(u.image, "")
	return (u.inferred || u.split) && err == nil && ref.Tag == "" && ref.Digest == ""
}

func (w *workload) String() string {
	if w.nameIsShared {
		return fmt.Sprintf("%s (%s)", w.withoutFile(), w.at.File)
	}
	return w.withoutFile()
}

// withoutFile returns the workload's name without the file that String may add.
func (w *workload) withoutFile() string {
	name := w.name
	if w.kind != "" {
		name = w.kind + "/" + name
	}
	if w.namespace != "" {
		name = w.namespace + "/" + name
	}
	if w.part != "" {
		name += " (" + w.part + ")"
	}
	return name
}

// addImage records that the workload uses an image, and returns the record. Each image is recorded once, and a declared
// use replaces an inferred one.
func (w *workload) addImage(u imageUse) *imageUse {
	i := slices.IndexFunc(w.images, func(other *imageUse) bool { return other.image == u.image })
	if i < 0 {
		w.images = append(w.images, &u)
		return &u
	}
	if w.images[i].inferred && !u.inferred {
		*w.images[i] = u
	}
	return w.images[i]
}

func (w *workload) merge(other *workload) {
	for _, u := range other.images {
		w.addImage(*u)
	}
	w.scheduling.nodes = append(w.scheduling.nodes, other.scheduling.nodes...)
}

// bareImage returns a workload for an image reference that belongs to no manifest.
func bareImage(image, service string, at source.Place) *workload {
	return &workload{service: cmp.Or(service, image), name: image, at: at, images: []*imageUse{{image: image, at: at}}}
}
