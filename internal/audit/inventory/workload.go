package inventory

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/viaduct-build/viaduct/internal/audit/helm"
	"github.com/viaduct-build/viaduct/internal/audit/source"
	"github.com/viaduct-build/viaduct/internal/oci/registry"
	"github.com/viaduct-build/viaduct/platforms"
)

// Workload is a group of containers that are scheduled together.
type Workload struct {
	Service         string
	APIVersion      string
	Kind            string // empty for a bare reference
	Namespace, Name string
	Part            string   // tells the pod specs of one custom resource apart
	SpecPath        []string // the path to the pod spec, or nil if a patch cannot address it
	FromPods        bool     // the input has its pods, but not the object itself
	nameIsShared    bool     // with a workload in another file
	At              source.Place
	Chart           *helm.Chart // the chart that it was rendered from, or nil
	Scheduling      Scheduling
	Reach           Reach // computed on first use, when all nodes have been read
	Images          []*ImageUse
}

// ImageUse is one image of a workload, with the place that names the image.
type ImageUse struct {
	Image          string
	Inferred       bool
	Split          bool // assembled from several fields, whose reader may have a default tag
	At             source.Place
	ForcedPlatform platforms.Platform   // the image runs as this platform everywhere, emulated if need be
	OnlyOn         []platforms.Platform // nil for all
}

// LacksTag reports whether an inferred or assembled image has neither tag nor digest. The program that starts such an
// image may add any tag.
func (u *ImageUse) LacksTag() bool {
	ref, err := registry.ParseReference(u.Image, "")
	return (u.Inferred || u.Split) && err == nil && ref.Tag == "" && ref.Digest == ""
}

func (w *Workload) String() string {
	if w.nameIsShared {
		return fmt.Sprintf("%s (%s)", w.WithoutFile(), w.At.File)
	}
	return w.WithoutFile()
}

// WithoutFile returns the workload's name without the file that String may add.
func (w *Workload) WithoutFile() string {
	name := w.Name
	if w.Kind != "" {
		name = w.Kind + "/" + name
	}
	if w.Namespace != "" {
		name = w.Namespace + "/" + name
	}
	if w.Part != "" {
		name += " (" + w.Part + ")"
	}
	return name
}

// AddImage records that the workload uses an image, and returns the record. Each image is recorded once, and a declared
// use replaces an inferred one.
func (w *Workload) AddImage(u ImageUse) *ImageUse {
	i := slices.IndexFunc(w.Images, func(other *ImageUse) bool { return other.Image == u.Image })
	if i < 0 {
		w.Images = append(w.Images, &u)
		return &u
	}
	if w.Images[i].Inferred && !u.Inferred {
		*w.Images[i] = u
	}
	return w.Images[i]
}

func (w *Workload) merge(other *Workload) {
	for _, u := range other.Images {
		w.AddImage(*u)
	}
	w.Scheduling.nodes = append(w.Scheduling.nodes, other.Scheduling.nodes...)
}

// BareImage returns a workload for an image reference that belongs to no manifest.
func BareImage(image, service string, at source.Place) *Workload {
	return &Workload{Service: cmp.Or(service, image), Name: image, At: at, Images: []*ImageUse{{Image: image, At: at}}}
}
