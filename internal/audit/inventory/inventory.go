// Package inventory holds what an audit's input deploys: workloads with their images, nodes, and what was not audited.
// It also decides on which platforms a workload can be scheduled.
package inventory

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/viaduct-build/viaduct/internal/audit/helm"
	"github.com/viaduct-build/viaduct/platforms"
)

// Inventory holds the workloads and nodes that the input describes.
type Inventory struct {
	NotAudited Omissions

	Workloads []*Workload
	byKey     map[string]*Workload
	Nodes     map[string]Node // by name
	Charts    []helm.Chart    // the charts from repositories, which may have later versions
}

// New returns an empty Inventory.
func New() *Inventory {
	return &Inventory{byKey: map[string]*Workload{}, Nodes: map[string]Node{}}
}

// Add records a workload, and merges replicas into one. Workloads from different files stay separate, even if they have
// the same name.
func (inv *Inventory) Add(w *Workload) {
	if len(w.Images) == 0 {
		return
	}
	origin := w.At.File + " " + w.Service
	if w.FromPods || w.Service == w.Images[0].Image {
		origin = ""
	}
	key := fmt.Sprintln(origin, w, w.FromPods, w.Scheduling.Rules, w.Scheduling.tolerations)
	if first, ok := inv.byKey[key]; ok {
		first.merge(w)
		return
	}
	inv.byKey[key] = w
	inv.Workloads = append(inv.Workloads, w)
}

// Finish merges pods into the workloads that own them, since a patch must change the owner. It also marks the workloads
// whose name occurs in several files.
func (inv *Inventory) Finish() {
	owners := map[string][]*Workload{}
	for _, w := range inv.Workloads {
		if !w.FromPods {
			owners[w.String()] = append(owners[w.String()], w)
		}
	}
	inv.Workloads = slices.DeleteFunc(inv.Workloads, func(pods *Workload) bool {
		for _, owner := range owners[pods.String()] {
			// Pods with other rules may come from an earlier rollout. A DaemonSet's pods never show its rules.
			sameRules := fmt.Sprint(owner.Scheduling.Rules) == fmt.Sprint(pods.Scheduling.Rules)
			if pods.FromPods && (sameRules || pods.Kind == "DaemonSet") {
				owner.merge(pods)
				return true
			}
		}
		return false
	})
	for _, namesakes := range owners {
		for _, w := range namesakes {
			isTwin := func(other *Workload) bool { return other.Service == w.Service && other.At.File != w.At.File }
			if slices.ContainsFunc(namesakes, isTwin) {
				w.nameIsShared = true
			}
		}
	}
}

// Images returns each distinct reference, sorted.
func (inv *Inventory) Images() []string {
	var images []string
	for _, w := range inv.Workloads {
		for _, u := range w.Images {
			images = append(images, u.Image)
		}
	}
	slices.Sort(images)
	return slices.Compact(images)
}

// DefaultPlatforms returns the platforms of the input's nodes. Without nodes, it returns UsualPlatforms.
func (inv *Inventory) DefaultPlatforms() (list []platforms.Platform) {
	for _, n := range inv.Nodes {
		list = append(list, n.Platform)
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

// Sorted returns the workloads by service, and then by name.
func (inv *Inventory) Sorted() []*Workload {
	return slices.SortedStableFunc(slices.Values(inv.Workloads), func(a, b *Workload) int {
		return cmp.Or(cmp.Compare(a.Service, b.Service), cmp.Compare(a.String(), b.String()))
	})
}
