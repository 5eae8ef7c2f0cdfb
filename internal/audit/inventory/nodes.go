package inventory

import (
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/viaduct-build/viaduct/internal/sys/yamlfile"
	"github.com/viaduct-build/viaduct/platforms"
)

// Node is a cluster node from the input.
type Node struct {
	Platform platforms.Platform
	Labels   *yaml.Node
	Taints   []Taint
}

// Taint holds a node's taint or a pod's toleration. Only a toleration has an operator.
type Taint struct{ key, value, effect, operator string }

func taintOf(n *yaml.Node) Taint {
	text := func(key string) string { return yamlfile.Text(n, key) }
	return Taint{key: text("key"), value: text("value"), effect: text("effect"), operator: text("operator")}
}

// TaintsOf returns the taints that keep pods off a node. It skips PreferNoSchedule, and temporary taints such as
// not-ready.
func TaintsOf(obj *yaml.Node) (taints []Taint) {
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

func (t Taint) tolerates(other Taint) bool {
	if t.effect != "" && t.effect != other.effect {
		return false
	}
	if t.operator == "Exists" {
		return t.key == "" || t.key == other.key
	}
	return t.key == other.key && t.value == other.value
}

// Placement holds the parts of a pod spec that can only be checked against actual nodes.
type Placement struct {
	// heedsTaints is false for a custom resource, whose controller may add any toleration.
	heedsTaints bool
	tolerations []Taint
	nodes       []string // the names of the nodes that its pods are bound to
	selector    *yaml.Node
}

// PlacementOf reads a pod spec's tolerations, node selector and node names. builtIn is false for a custom resource.
func PlacementOf(spec *yaml.Node, builtIn bool) (p Placement) {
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
	for _, term := range yamlfile.Items(spec, RequiredAffinity...) {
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

// AffinityIsHidden reports whether w is a DaemonSet that is known only from its pods. Kubernetes replaces the affinity
// of such a pod with the name of its node.
func (w *Workload) AffinityIsHidden() bool { return w.FromPods && w.Kind == "DaemonSet" }

// admits reports whether a node can get one of w's pods.
func (w *Workload) admits(name string, n Node, wanted labelRules) bool {
	s := w.Scheduling
	if slices.Contains(s.nodes, name) {
		return true
	}
	if w.AffinityIsHidden() && len(s.nodes) > 0 || !s.Allows(n.Platform) { // it has a pod on each node it allows
		return false
	}
	if !wanted.holdOn(n) {
		return false
	}
	return !s.heedsTaints || !slices.ContainsFunc(n.Taints, func(t Taint) bool {
		return !slices.ContainsFunc(s.tolerations, func(toleration Taint) bool { return toleration.tolerates(t) })
	})
}

// Reach says, for each OS and architecture among the input's nodes, whether some node accepts a workload's pods.
type Reach map[platforms.Platform]bool

// WithoutVariant reduces a platform to the OS and architecture, which is all that node labels hold.
func WithoutVariant(p platforms.Platform) platforms.Platform {
	return platforms.Platform{OS: p.OS, Arch: p.Arch}
}

// ReachOf returns the platforms of the input's nodes, and for each whether w can be scheduled there.
func (inv *Inventory) ReachOf(w *Workload) Reach {
	if w.Reach == nil {
		w.Reach = Reach{}
		wanted := inv.labelRulesOf(w.Scheduling)
		for name, n := range inv.Nodes {
			p := WithoutVariant(n.Platform)
			w.Reach[p] = w.Reach[p] || w.admits(name, n, wanted)
		}
	}
	return w.Reach
}

// MayRun reports whether w can be scheduled on a platform. If the input has nodes of that platform, the nodes decide.
// Otherwise the workload's selector and affinity decide.
func (inv *Inventory) MayRun(w *Workload, p platforms.Platform) bool {
	admitted, hasNodes := inv.ReachOf(w)[WithoutVariant(p)]
	if hasNodes && w.Kind != "" {
		return admitted
	}
	return w.Scheduling.Allows(p)
}

// RunsNowhere reports whether the input has nodes, and w can be scheduled neither on them nor on any audited platform.
func (inv *Inventory) RunsNowhere(w *Workload, audited []platforms.Platform) bool {
	inCluster := slices.Collect(maps.Keys(inv.ReachOf(w)))
	mayRun := func(p platforms.Platform) bool { return inv.MayRun(w, p) }
	if len(inCluster) == 0 || slices.ContainsFunc(slices.Concat(inCluster, audited), mayRun) {
		return false
	}
	// Add-ons ship a DaemonSet for Windows whether or not a cluster has such nodes.
	forAnotherSystem := slices.ContainsFunc(inCluster, func(p platforms.Platform) bool {
		return p.OS != "windows" && w.Scheduling.Allows(platforms.Platform{OS: "windows", Arch: p.Arch})
	})
	isLinuxToo := slices.ContainsFunc(UsualPlatforms(), w.Scheduling.Allows)
	return w.Kind != "DaemonSet" || !forAnotherSystem || isLinuxToo
}
