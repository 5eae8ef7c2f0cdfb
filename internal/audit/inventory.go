package audit

import (
	"fmt"
	"slices"

	"github.com/viaduct-build/viaduct/internal/audit/helm"
	"github.com/viaduct-build/viaduct/platforms"
)

// Inventory holds the workloads and nodes that the input describes.
type Inventory struct {
	NotAudited Omissions

	workloads []*workload
	byKey     map[string]*workload
	nodes     map[string]node // by name
	charts    []helm.Chart    // the charts from repositories, which may have later versions
}

// newInventory returns an empty Inventory.
func newInventory() *Inventory {
	return &Inventory{byKey: map[string]*workload{}, nodes: map[string]node{}}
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
