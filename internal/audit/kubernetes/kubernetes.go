// Package kubernetes reads Kubernetes objects into an inventory: built-in workloads, custom resources and nodes.
package kubernetes

import (
	"cmp"
	"slices"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"go.yaml.in/yaml/v4"

	"github.com/viaduct-build/viaduct/internal/audit/helm"
	"github.com/viaduct-build/viaduct/internal/audit/infer"
	"github.com/viaduct-build/viaduct/internal/audit/inventory"
	"github.com/viaduct-build/viaduct/internal/audit/source"
	"github.com/viaduct-build/viaduct/internal/sys/yamlfile"
	"github.com/viaduct-build/viaduct/platforms"
)

// Reader adds Kubernetes objects to an inventory.
type Reader struct {
	*inventory.Collector
	Chart *helm.Chart // the chart that the objects were rendered from, or nil
	// TakeGitOps is offered each object, and reports whether the caller handles it as a GitOps object.
	TakeGitOps func(file string, obj *yaml.Node, kind string) bool
}

// podSpecs holds the path to the pod spec of each built-in kind.
var podSpecs = map[string][]string{
	"Pod":                   {"spec"},
	"PodTemplate":           {"template", "spec"},
	"CronJob":               {"spec", "jobTemplate", "spec", "template", "spec"},
	"Deployment":            inTemplate,
	"StatefulSet":           inTemplate,
	"DaemonSet":             inTemplate,
	"ReplicaSet":            inTemplate,
	"Job":                   inTemplate,
	"ReplicationController": inTemplate,
}

var inTemplate = []string{"spec", "template", "spec"}

// imageless lists the kinds that may mention images but run none.
var imageless = []string{"CustomResourceDefinition", "Secret", "Event", "ControllerRevision", "Kustomization"}

// Read adds the workloads or the node that a Kubernetes object describes. The object may be a list.
func (r Reader) Read(file string, obj *yaml.Node) {
	kind := yamlfile.Text(obj, "kind")
	itemKind, isList := strings.CutSuffix(kind, "List")
	items := yamlfile.Items(obj, "items")
	if kind != "List" && (!isList || items == nil) {
		r.item(file, obj, kind)
		return
	}
	for _, item := range items {
		r.item(file, item, cmp.Or(yamlfile.Text(item, "kind"), itemKind)) // the API leaves an item's kind out
	}
}

func (r Reader) item(file string, obj *yaml.Node, kind string) {
	if template := findTemplate(obj); template != nil {
		r.Fail(file, template.Line, Unrendered)
		return
	}
	switch {
	case kind == "List":
		r.Read(file, obj)
		return
	case kind == "Node":
		r.node(obj)
		return
	case r.TakeGitOps(file, obj, kind):
		return
	case slices.Contains(imageless, kind):
		return
	case kind == "ReplicaSet" && yamlfile.Text(obj, "spec", "replicas") == "0" && controller(obj) != nil:
		return // a past rollout
	}
	whole := &inventory.Workload{
		APIVersion: yamlfile.Text(obj, "apiVersion"),
		Kind:       kind,
		Namespace:  yamlfile.Text(obj, "metadata", "namespace"),
		Name:       cmp.Or(yamlfile.Text(obj, "metadata", "name"), yamlfile.Text(obj, "metadata", "generateName")),
		At:         source.Place{File: file, Line: obj.Line},
		Chart:      r.Chart,
	}
	whole.FromPods = foldIntoOwner(whole, obj)
	whole.Service = serviceOf(obj, cmp.Or(r.Chart.ReleaseName(), whole.Namespace, whole.Name))
	f := finder{
		Finder:  infer.Finder{Collector: r.Collector, File: file},
		units:   &[]*inventory.Workload{whole},
		builtIn: podSpecs[kind] != nil,
	}
	f.search(obj, whole)
	units := slices.DeleteFunc(*f.units, func(w *inventory.Workload) bool { return len(w.Images) == 0 })
	for _, w := range units {
		if len(units) == 1 {
			w.Part = ""
		}
		if w.FromPods {
			w.SpecPath = podSpecs[w.Kind]
		}
		r.Inventory.Add(w)
	}
}

func findTemplate(n *yaml.Node) *yaml.Node {
	if yamlfile.IsTemplate(n) {
		return n
	}
	for _, child := range n.Content {
		if found := findTemplate(child); found != nil {
			return found
		}
	}
	return nil
}

func (r Reader) node(obj *yaml.Node) {
	labels := yamlfile.Get(obj, "metadata", "labels")
	info := yamlfile.Get(obj, "status", "nodeInfo")
	arch := cmp.Or(
		yamlfile.Text(labels, inventory.ArchLabel),
		yamlfile.Text(info, "architecture"),
		yamlfile.Text(labels, "beta."+inventory.ArchLabel),
	)
	if arch == "" {
		return
	}
	os := cmp.Or(yamlfile.Text(labels, inventory.OSLabel), yamlfile.Text(info, "operatingSystem"), "linux")
	name := yamlfile.Text(obj, "metadata", "name")
	platform := platforms.FromOCI(v1.Platform{OS: os, Architecture: arch})
	r.Inventory.Nodes[name] = inventory.Node{Platform: platform, Labels: labels, Taints: inventory.TaintsOf(obj)}
}

func controller(obj *yaml.Node) *yaml.Node {
	for _, owner := range yamlfile.Items(obj, "metadata", "ownerReferences") {
		if yamlfile.Text(owner, "controller") != "false" && yamlfile.Text(owner, "kind") != "Node" {
			return owner
		}
	}
	return nil
}

// foldIntoOwner gives a pod from a live cluster the name and kind of its owner. It reports whether there is an owner.
func foldIntoOwner(w *inventory.Workload, obj *yaml.Node) bool {
	owner := controller(obj)
	if owner == nil || !slices.Contains([]string{"Pod", "ReplicaSet", "Job"}, w.Kind) {
		return false
	}
	w.APIVersion = yamlfile.Text(owner, "apiVersion")
	w.Kind = yamlfile.Text(owner, "kind")
	w.Name = yamlfile.Text(owner, "name")
	hash := yamlfile.Text(obj, "metadata", "labels", "pod-template-hash")
	if name, ok := strings.CutSuffix(w.Name, "-"+hash); ok && w.Kind == "ReplicaSet" {
		w.Kind = "Deployment"
		w.Name = name
	}
	return true
}

func serviceOf(obj *yaml.Node, otherwise string) string {
	label := func(name string) string {
		return cmp.Or(
			yamlfile.Text(obj, "metadata", "labels", name),
			yamlfile.Text(obj, "spec", "template", "metadata", "labels", name),
		)
	}
	return cmp.Or(
		label("app.kubernetes.io/part-of"),
		label("app.kubernetes.io/instance"),
		label("app.kubernetes.io/name"),
		yamlfile.Text(obj, "metadata", "annotations", "meta.helm.sh/release-name"),
		label("release"),
		otherwise,
	)
}

// Unrendered is the message for a manifest that still holds template actions.
const Unrendered = "this is a template that has not been rendered; " +
	`name the chart's folder, or pipe in "helm template"`
