package kubernetes

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/viaduct-build/viaduct/internal/audit/infer"
	"github.com/viaduct-build/viaduct/internal/audit/inventory"
	"github.com/viaduct-build/viaduct/internal/audit/source"
	"github.com/viaduct-build/viaduct/internal/sys/yamlfile"
)

// finder looks for images anywhere in an object, since a custom resource may have any shape.
type finder struct {
	infer.Finder
	builtIn bool
	units   *[]*inventory.Workload
}

var containerLists = []string{"containers", "initContainers", "ephemeralContainers"}

func (f finder) search(obj *yaml.Node, whole *inventory.Workload) {
	if whole.Kind == "ConfigMap" {
		f.FromData(whole, yamlfile.Get(obj, "data"), 0)
		return
	}
	if !f.builtIn {
		passed := infer.PassedImages(obj)
		infer.ApplyDefaults(obj, nil)
		for _, value := range passed {
			f.takeContainerImage(whole, value.Value, value.Line)
		}
	}
	f.FromAnnotations(whole, yamlfile.Get(obj, "metadata"))
	for key, value := range yamlfile.Pairs(obj) {
		if key.Value != "metadata" && key.Value != "status" {
			f.walk(value, []string{key.Value}, whole)
		}
	}
}

// holdsNothingThatRuns reports whether a field can be skipped. Examples are an image volume and the output image of a
// build.
func holdsNothingThatRuns(kind, key string, value *yaml.Node) bool {
	switch key {
	case "affinity", "nodeSelector", "openAPIV3Schema", "volumes":
		return true
	case "image":
		return yamlfile.Get(value, "reference") != nil
	case "output", "outputs":
		return strings.Contains(kind, "Build")
	}
	return false
}

func (f finder) walk(n *yaml.Node, path []string, unit *inventory.Workload) {
	for i, item := range yamlfile.Items(n) {
		step := "[" + cmp.Or(yamlfile.Text(item, "name"), fmt.Sprint(i)) + "]"
		f.walk(item, append(slices.Clip(path), step), unit)
	}
	if n.Kind != yaml.MappingNode {
		return
	}
	isPodSpec := yamlfile.Items(n, "containers") != nil
	if own := inventory.SchedulingOf(n); isPodSpec || len(own.Rules) > 0 {
		inner := *unit
		inner.Images, inner.SpecPath = nil, nil
		inner.Part = strings.ReplaceAll(strings.Join(path, "."), ".[", "[")
		if isPodSpec && !strings.Contains(inner.Part, "[") {
			inner.SpecPath = path
		}
		if len(own.Rules) > 0 || own.Terms != nil {
			inner.Scheduling = own
		}
		inner.Scheduling.Placement = inventory.PlacementOf(n, f.builtIn)
		unit = &inner
		*f.units = append(*f.units, unit)
	}
	hasInferred := false
	inContainer := len(path) > 1 && slices.Contains(containerLists, path[len(path)-2])
	for key, value := range yamlfile.Pairs(n) {
		switch text := strings.TrimSpace(yamlfile.Text(value)); {
		case key.Value == "image" && inContainer && text != "":
			f.takeContainerImage(unit, text, value.Line)
		case key.Value == "args" || key.Value == "command" || key.Value == "env" && value.Kind == yaml.SequenceNode:
			if !hasInferred {
				f.FromContainer(unit, n)
			}
			hasInferred = true
		case key.Value == "metadata":
			f.FromAnnotations(unit, value)
		case holdsNothingThatRuns(unit.Kind, key.Value, value):
		case value.Kind == yaml.ScalarNode && f.builtIn:
		default:
			if !f.builtIn {
				f.FromField(unit, n, key.Value, value)
			}
			f.walk(value, append(slices.Clip(path), key.Value), unit)
		}
	}
}

func (f finder) takeContainerImage(unit *inventory.Workload, image string, line int) {
	at := source.Place{File: f.File, Line: line}
	switch {
	case f.builtIn && strings.Contains(image, "{{"):
		f.Fail(f.File, line, Unrendered)
	case !f.builtIn && strings.ContainsAny(image, "${"):
		f.Omit(at, "the image %.100s is known only in the cluster", image)
	default:
		unit.AddImage(inventory.ImageUse{Image: image, At: at})
	}
}
