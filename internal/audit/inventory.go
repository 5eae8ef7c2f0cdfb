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

// Inventory is what the input deploys.
type Inventory struct {
	NotAudited Omissions

	workloads []*workload
	byKey     map[string]*workload
	nodes     map[string]node // by name
	charts    []chart         // those from a repository, which may have later versions
}

func newInventory() *Inventory {
	return &Inventory{byKey: map[string]*workload{}, nodes: map[string]node{}}
}

// workload is containers that are scheduled together.
type workload struct {
	service         string
	apiVersion      string
	kind            string // empty for a bare reference
	namespace, name string
	part            string   // tells the pod specs of one custom resource apart
	specPath        []string // where a patch finds its pod spec, or nil where none can
	folded          bool     // it is known from its pods alone
	hasNamesake     bool     // in another file
	at              Place
	chart           *chart // that it was rendered from, if any
	scheduling      scheduling
	reach           reach // once the nodes are known
	images          []*use
}

type use struct {
	image    string
	inferred bool
	split    bool // it is given in parts, so whatever reads those may have a tag of its own
	at       Place
	fixedTo  platforms.Platform   // it runs as this one everywhere, by emulation if it must
	only     []platforms.Platform // nil for all
}

// lacksTag is for an image to which a program may add any tag.
func (u *use) lacksTag() bool {
	ref, err := registry.ParseReference(u.image, "")
	return (u.inferred || u.split) && err == nil && ref.Tag == "" && ref.Digest == ""
}

func (w *workload) String() string {
	if w.hasNamesake {
		return fmt.Sprintf("%s (%s)", w.withoutFile(), w.at.File)
	}
	return w.withoutFile()
}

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

func (w *workload) use(u use) *use {
	i := slices.IndexFunc(w.images, func(other *use) bool { return other.image == u.image })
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
		w.use(*u)
	}
	w.scheduling.nodes = append(w.scheduling.nodes, other.scheduling.nodes...)
}

// add folds the replicas of one workload into one. Workloads of two files stay apart, whatever they are called.
func (inv *Inventory) add(w *workload) {
	if len(w.images) == 0 {
		return
	}
	origin := w.at.File + " " + w.service
	if w.folded || w.service == w.images[0].image {
		origin = ""
	}
	key := fmt.Sprintln(origin, w, w.folded, w.scheduling.rules, w.scheduling.tolerations)
	if first, ok := inv.byKey[key]; ok {
		first.merge(w)
		return
	}
	inv.byKey[key] = w
	inv.workloads = append(inv.workloads, w)
}

// settle folds pods into their owners, whose spec is the one to patch, and tells namesakes apart.
func (inv *Inventory) settle() {
	owners := map[string][]*workload{}
	for _, w := range inv.workloads {
		if !w.folded {
			owners[w.String()] = append(owners[w.String()], w)
		}
	}
	inv.workloads = slices.DeleteFunc(inv.workloads, func(pods *workload) bool {
		for _, owner := range owners[pods.String()] {
			// A DaemonSet's pods have lost its affinity. Another's may be of an earlier rollout.
			sameRules := fmt.Sprint(owner.scheduling.rules) == fmt.Sprint(pods.scheduling.rules)
			if pods.folded && (sameRules || pods.kind == "DaemonSet") {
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
				w.hasNamesake = true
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

// DefaultPlatforms are those of the input's nodes, or else linux/amd64 and linux/arm64.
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

// InputError is input that cannot be read. Where it was named, nothing is audited.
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

func bareImage(image, service string, at Place) *workload {
	return &workload{service: cmp.Or(service, image), name: image, at: at, images: []*use{{image: image, at: at}}}
}
