// Package audit finds the images that a stack deploys, and says on which
// platforms each of its workloads can run.
package audit

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/viaduct-build/viaduct/internal/oci/registry"
	"github.com/viaduct-build/viaduct/platforms"
)

// Inventory holds the workloads and nodes that the input describes.
type Inventory struct {
	NotAudited Omissions

	workloads []*workload
	byKey     map[string]*workload
	nodes     map[string]node // by name
	charts    []chart         // the charts from repositories, which may have later versions
}

// newInventory returns an empty Inventory.
func newInventory() *Inventory {
	return &Inventory{byKey: map[string]*workload{}, nodes: map[string]node{}}
}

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
	at              Place
	chart           *chart // the chart that it was rendered from, or nil
	scheduling      scheduling
	reach           reach // computed on first use, when all nodes have been read
	images          []*imageUse
}

// imageUse is one image of a workload, with the place that names the image.
type imageUse struct {
	image          string
	inferred       bool
	split          bool // assembled from several fields, whose reader may have a default tag
	at             Place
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

// add records a workload, and merges replicas into one. Workloads from different files stay separate, even if they have
// the same name.
func (inv *Inventory) add(w *workload) {
	if len(w.images) == 0 {
		return
	}
	origin := w.at.File + " " + w.service
	if w.fromPods || w.service == w.images[0].image {
		origin = ""
	}
	key := fmt.Sprintln(origin, w, w.fromPods, w.scheduling.rules, w.scheduling.tolerations)
	if first, ok := inv.byKey[key]; ok {
		first.merge(w)
		return
	}
	inv.byKey[key] = w
	inv.workloads = append(inv.workloads, w)
}

// finish merges pods into the workloads that own them, since a patch must change the owner. It also marks the workloads
// whose name occurs in several files.
func (inv *Inventory) finish() {
	owners := map[string][]*workload{}
	for _, w := range inv.workloads {
		if !w.fromPods {
			owners[w.String()] = append(owners[w.String()], w)
		}
	}
	inv.workloads = slices.DeleteFunc(inv.workloads, func(pods *workload) bool {
		for _, owner := range owners[pods.String()] {
			// Pods with other rules may come from an earlier rollout. A DaemonSet's pods never show its rules.
			sameRules := fmt.Sprint(owner.scheduling.rules) == fmt.Sprint(pods.scheduling.rules)
			if pods.fromPods && (sameRules || pods.kind == "DaemonSet") {
				owner.merge(pods)
				return true
			}
		}
		return false
	})
	for _, namesakes := range owners {
		for _, w := range namesakes {
			isTwin := func(other *workload) bool { return other.service == w.service && other.at.File != w.at.File }
			if slices.ContainsFunc(namesakes, isTwin) {
				w.nameIsShared = true
			}
		}
	}
}

// Images returns each distinct reference, sorted.
func (inv *Inventory) Images() []string {
	var images []string
	for _, w := range inv.workloads {
		for _, u := range w.images {
			images = append(images, u.image)
		}
	}
	slices.Sort(images)
	return slices.Compact(images)
}

// DefaultPlatforms returns the platforms of the input's nodes. Without nodes, it returns UsualPlatforms.
func (inv *Inventory) DefaultPlatforms() (list []platforms.Platform) {
	for _, n := range inv.nodes {
		list = append(list, n.platform)
	}
	if len(list) == 0 {
		return UsualPlatforms()
	}
	slices.SortFunc(list, platforms.Compare)
	return slices.Compact(list)
}

// UsualPlatforms returns linux/amd64 and linux/arm64.
func UsualPlatforms() []platforms.Platform {
	return []platforms.Platform{{OS: "linux", Arch: "amd64"}, {OS: "linux", Arch: "arm64"}}
}

// InputError describes input that cannot be read.
type InputError struct {
	File    string
	Line    int
	Message string
}

func (e *InputError) Error() string {
	switch {
	case e.Line > 0:
		return fmt.Sprintf("%s:%d: %s", e.File, e.Line, e.Message)
	case e.File != "":
		return e.File + ": " + e.Message
	}
	return e.Message
}

// bareImage returns a workload for an image reference that belongs to no manifest.
func bareImage(image, service string, at Place) *workload {
	return &workload{service: cmp.Or(service, image), name: image, at: at, images: []*imageUse{{image: image, at: at}}}
}
