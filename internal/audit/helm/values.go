package helm

import (
	"fmt"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/viaduct-build/viaduct/internal/audit/source"
	"github.com/viaduct-build/viaduct/internal/sys/yamlfile"
)

// ValuesFile is a set of values that a chart was rendered with.
type ValuesFile struct {
	name string
	root *yaml.Node
}

// KeyOf returns the values key that sets an image, and the key's place. The value that matches the longest part of the
// reference wins. Among equal matches, the last file wins.
func (c *Chart) KeyOf(image string) (key string, at source.Place) {
	longest := 0
	for _, file := range c.ValuesFiles() {
		walkValues(file.root, "", func(path string, n *yaml.Node) {
			isImageKey := strings.Contains(strings.ToLower(path), "image")
			if len(n.Value) >= longest && isImageKey && source.IsPartOf(n.Value, image) {
				longest = len(n.Value)
				key, at = path, source.Place{File: file.name, Line: n.Line}
			}
		})
	}
	for _, setting := range c.Set {
		if name, value, _ := strings.Cut(setting, "="); source.IsPartOf(value, image) && len(value) >= longest {
			key, at = name, source.Place{}
		}
	}
	return key, at
}

func walkValues(n *yaml.Node, path string, visit func(path string, scalar *yaml.Node)) {
	if n != nil && n.Kind == yaml.ScalarNode {
		visit(strings.TrimPrefix(path, "."), n)
	}
	for key, value := range yamlfile.Pairs(n) {
		walkValues(value, path+"."+strings.ReplaceAll(key.Value, ".", `\.`), visit)
	}
	for i, item := range yamlfile.Items(n) {
		walkValues(item, fmt.Sprintf("%s[%d]", path, i), visit)
	}
}
