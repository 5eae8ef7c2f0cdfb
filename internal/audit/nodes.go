package audit

import (
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/viaduct-build/viaduct/internal/sys/yamlfile"
	"github.com/viaduct-build/viaduct/platforms"
)

// node is a cluster node from the input.
type node struct {
	platform platforms.Platform
	labels   *yaml.Node
	taints   []taint
}

// taint holds a node's taint or a pod's toleration. Only a toleration has an operator.
type taint struct{ key, value, effect, operator string }

func taintOf(n *yaml.Node) taint {
	text := func(key string) string { return yamlfile.Text(n, key) }
	return taint{key: text("key"), value: text("value"), effect: text("effect"), operator: text("operator")}
}

// taintsOf returns the taints that keep pods off a node. It skips PreferNoSchedule, and temporary taints such as
// not-ready.
func taintsOf(obj *yaml.Node) (taints []taint) {
	passing := []string{"node.kubernetes.io/", "node.cloudprovider.kubernetes.io/", "ToBeDeleted", "karpenter.sh/"}
	for _, item := range yamlfile.Items(obj, "spec", "taints") {
		t := taintOf(item)
		isPassing := slices.ContainsFunc(passing, func(prefix string) bool { return strings.HasPrefix(t.key, prefix) })
		if (t.effect == "NoSchedule" || t.effect == "NoExecute") && !isPassing {
			taints = append(taints, t)
		}
	}
	return taints
}

func (t taint) tolerates(other taint) bool {
	if t.effect != "" && t.effect != other.effect {
		return false
	}
	if t.operator == "Exists" {
		return t.key == "" || t.key == other.key
	}
	return t.key == other.key && t.value == other.value
}

// placement holds the parts of a pod spec that can only be checked against actual nodes.
type placement struct {
	// heedsTaints is false for a custom resource, whose controller may add any toleration.
	heedsTaints bool
	tolerations []taint
	nodes       []string // the names of the nodes that its pods are bound to
	selector    *yaml.Node
}

// placementOf reads a pod spec's tolerations, node selector and node names. builtIn is false for a custom resource.
func placementOf(spec *yaml.Node, builtIn bool) (p placement) {
	p.heedsTaints = builtIn
	p.selector = yamlfile.Get(spec, "nodeSelector")
	for _, item := range yamlfile.Items(spec, "tolerations") {
		if t := taintOf(item); !strings.HasPrefix(t.key, "node.kubernetes.io/") { // Kubernetes adds those to pods
			p.tolerations = append(p.tolerations, t)
		}
	}
	if name := yamlfile.Text(spec, "nodeName"); name != "" {
		p.nodes = []string{name}
	}
	for _, term := range yamlfile.Items(spec, requiredAffinity...) {
		for _, field := range yamlfile.Items(term, "matchFields") {
			for _, name := range yamlfile.Items(field, "values") {
				if yamlfile.Text(field, "operator") == "In" {
					p.nodes = append(p.nodes, name.Value)
				}
			}
		}
	}
	return p
}

// affinityIsHidden reports whether w is a DaemonSet that is known only from its pods. Kubernetes replaces the affinity
// of such a pod with the name of its node.
func (w *workload) affinityIsHidden() bool { return w.fromPods && w.kind == "DaemonSet" }

// admits reports whether a node can get one of w's pods.
func (w *workload) admits(name string, n node, wanted labelRules) bool {
	s := w.scheduling
	if slices.Contains(s.nodes, name) {
		return true
	}
	if w.affinityIsHidden() && len(s.nodes) > 0 || !s.allows(n.platform) { // it has a pod on each node it allows
		return false
	}
	if !wanted.holdOn(n) {
		return false
	}
	return !s.heedsTaints || !slices.ContainsFunc(n.taints, func(t taint) bool {
		return !slices.ContainsFunc(s.tolerations, func(toleration taint) bool { return toleration.tolerates(t) })
	})
}

// reach says, for each OS and architecture among the input's nodes, whether some node accepts a workload's pods.
type reach map[platforms.Platform]bool

// withoutVariant reduces a platform to the OS and architecture, which is all that node labels hold.
func withoutVariant(p platforms.Platform) platforms.Platform {
	return platforms.Platform{OS: p.OS, Arch: p.Arch}
}

// reachOf returns the platforms of the input's nodes, and for each whether w can be scheduled there.
func (inv *Inventory) reachOf(w *workload) reach {
	if w.reach == nil {
		w.reach = reach{}
		wanted := inv.labelRulesOf(w.scheduling)
		for name, n := range inv.nodes {
			p := withoutVariant(n.platform)
			w.reach[p] = w.reach[p] || w.admits(name, n, wanted)
		}
	}
	return w.reach
}

// mayRun reports whether w can be scheduled on a platform. If the input has nodes of that platform, the nodes decide.
// Otherwise the workload's selector and affinity decide.
func (inv *Inventory) mayRun(w *workload, p platforms.Platform) bool {
	admitted, hasNodes := inv.reachOf(w)[withoutVariant(p)]
	if hasNodes && w.kind != "" {
		return admitted
	}
	return w.scheduling.allows(p)
}

// runsNowhere reports whether the input has nodes, and w can be scheduled neither on them nor on any audited platform.
func (inv *Inventory) runsNowhere(w *workload, audited []platforms.Platform) bool {
	inCluster := slices.Collect(maps.Keys(inv.reachOf(w)))
	mayRun := func(p platforms.Platform) bool { return inv.mayRun(w, p) }
	if len(inCluster) == 0 || slices.ContainsFunc(slices.Concat(inCluster, audited), mayRun) {
		return false
	}
	// Add-ons ship a DaemonSet for Windows whether or not a cluster has such nodes.
	forAnotherSystem := slices.ContainsFunc(inCluster, func(p platforms.Platform) bool {
		return p.OS != "windows" && w.scheduling.allows(platforms.Platform{OS: "windows", Arch: p.Arch})
	})
	isLinuxToo := slices.ContainsFunc(UsualPlatforms(), w.scheduling.allows)
	return w.kind != "DaemonSet" || !forAnotherSystem || isLinuxToo
}
