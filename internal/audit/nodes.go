package audit

import (
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/viaduct-build/viaduct/internal/sys/yamlfile"
	"github.com/viaduct-build/viaduct/platforms"
)

type node struct {
	platform platforms.Platform
	labels   *yaml.Node
	taints   []taint
}

// taint is also a toleration, which has an operator.
type taint struct{ key, value, effect, operator string }

func taintOf(n *yaml.Node) taint {
	text := func(key string) string { return yamlfile.Text(n, key) }
	return taint{key: text("key"), value: text("value"), effect: text("effect"), operator: text("operator")}
}

// taintsOf leaves out those that only prefer, and those of a passing state, such as a node that is not ready.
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

// placement is what a pod spec says of particular nodes.
type placement struct {
	// heedsTaints is false for a custom resource, whose controller may add any toleration.
	heedsTaints bool
	tolerations []taint
	nodes       []string // those that its pods are on
	selector    *yaml.Node
}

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

// lostAffinity reports whether w is known only from pods that have their nodes' names in place of its affinity.
func (w *workload) lostAffinity() bool { return w.folded && w.kind == "DaemonSet" }

// admits reports whether a node can get one of w's pods.
func (w *workload) admits(name string, n node, wanted labelRules) bool {
	s := w.scheduling
	if slices.Contains(s.nodes, name) {
		return true
	}
	if w.lostAffinity() && len(s.nodes) > 0 || !s.allows(n.platform) { // it has a pod wherever it can
		return false
	}
	if !wanted.holdOn(n) {
		return false
	}
	return !s.heedsTaints || !slices.ContainsFunc(n.taints, func(t taint) bool {
		return !slices.ContainsFunc(s.tolerations, func(toleration taint) bool { return toleration.tolerates(t) })
	})
}

// reach is where a workload's pods can go, by the system and architecture of each node in the input.
type reach map[platforms.Platform]bool

func labelled(p platforms.Platform) platforms.Platform {
	return platforms.Platform{OS: p.OS, Arch: p.Arch}
}

func (inv *Inventory) reachOf(w *workload) reach {
	if w.reach == nil {
		w.reach = reach{}
		wanted := inv.labelRulesOf(w.scheduling)
		for name, n := range inv.nodes {
			p := labelled(n.platform)
			w.reach[p] = w.reach[p] || w.admits(name, n, wanted)
		}
	}
	return w.reach
}

// mayRun goes by the nodes where the input has some of that platform, and by the workload's own rules elsewhere.
func (inv *Inventory) mayRun(w *workload, p platforms.Platform) bool {
	admitted, hasNodes := inv.reachOf(w)[labelled(p)]
	if hasNodes && w.kind != "" {
		return admitted
	}
	return w.scheduling.allows(p)
}

// runsNowhere reports whether the cluster has no node for a workload, and the audit plans for none that would do.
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
