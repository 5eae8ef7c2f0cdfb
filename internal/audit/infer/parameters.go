package infer

import (
	"cmp"
	"maps"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/viaduct-build/viaduct/internal/sys/yamlfile"
)

// placeholder matches $(NAME) in a container, and a parameter of Tekton, Argo or an OpenShift Template.
var placeholder = regexp.MustCompile(`\$\((?:(?:inputs\.)?params\.)?([\w.-]+)\)|` +
	`\{\{\s*(?:inputs|workflow)\.parameters\.([\w.-]+)\s*\}\}|\$\{\{?(\w+)\}\}?`)

// expand replaces the placeholders in a text. A placeholder without a value stays unchanged.
func expand(text string, values map[string]string) string {
	if len(values) == 0 || !strings.ContainsAny(text, "${") {
		return text
	}
	return placeholder.ReplaceAllStringFunc(text, func(match string) string {
		m := placeholder.FindStringSubmatch(match)
		return cmp.Or(values[m[1]+m[2]+m[3]], match)
	})
}

var parameterLists = [][]string{{"params"}, {"parameters"}, {"inputs", "parameters"}, {"arguments", "parameters"}}

// PassedImages returns the arguments, anywhere in an object, for parameters that are used as a whole image reference.
func PassedImages(obj *yaml.Node) (values []*yaml.Node) {
	isImage := map[string]bool{}
	var given []*yaml.Node
	for todo := []*yaml.Node{obj}; len(todo) > 0; todo = append(todo[1:], todo[0].Content...) {
		image := yamlfile.Text(todo[0], "image")
		if m := placeholder.FindStringSubmatch(image); m != nil && m[0] == image {
			isImage[m[1]+m[2]+m[3]] = true
		}
		given = append(given, yamlfile.Items(todo[0], "arguments", "parameters")...)
	}
	for _, p := range given {
		if value := yamlfile.Get(p, "value"); value != nil && isImage[yamlfile.Text(p, "name")] {
			values = append(values, value)
		}
	}
	return values
}

// ApplyDefaults replaces each use of a parameter with the parameter's value or default. A declaration applies to the
// node that holds it and to all nodes below.
func ApplyDefaults(n *yaml.Node, outer map[string]string) {
	values, isOwn := outer, false
	for _, keys := range parameterLists {
		for _, p := range yamlfile.Items(n, keys...) {
			passed := outer[yamlfile.Text(p, "name")]
			value := expand(cmp.Or(yamlfile.Text(p, "value"), passed, yamlfile.Text(p, "default")), outer)
			if value == "" {
				continue
			}
			if !isOwn {
				values, isOwn = map[string]string{}, true
				maps.Copy(values, outer)
			}
			values[yamlfile.Text(p, "name")] = value
		}
	}
	if n.Kind == yaml.ScalarNode {
		n.Value = expand(n.Value, values)
	}
	for _, child := range n.Content {
		ApplyDefaults(child, values)
	}
}
