package scaffold

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/viaduct-build/viaduct/internal/sys/yamlfile"
)

// firstDocument returns the first YAML document that is not empty, or nil. The document must be a mapping.
func firstDocument(name string, data []byte) (*yaml.Node, error) {
	for doc, problem := range yamlfile.Documents(bytes.NewReader(data)) {
		if problem != nil {
			hint, _ := yamlfile.Hint(data, problem.Line)
			return nil, fmt.Errorf("%s:%w%s", name, problem, hint)
		}
		switch root := yamlfile.Resolve(doc); {
		case yamlfile.IsNull(root):
		case root.Kind != yaml.MappingNode:
			return nil, fmt.Errorf("%s:%d: the file is not a YAML mapping", name, root.Line)
		default:
			return root, nil
		}
	}
	return nil, nil
}

// get returns the value of a key, or nil. It ignores the case of keys, as ko does.
func get(n *yaml.Node, wanted string) *yaml.Node {
	for key, value := range yamlfile.Pairs(n) {
		if strings.EqualFold(key.Value, wanted) {
			return value
		}
	}
	return nil
}

// text returns the text of a key's value, or "".
func text(n *yaml.Node, key string) string { return yamlfile.Text(get(n, key)) }

// lineOf returns the line of a key's value, or else of the mapping.
func lineOf(n *yaml.Node, key string) int {
	if value := get(n, key); value != nil {
		return value.Line
	}
	if n == nil {
		return 0
	}
	return n.Line
}

// value is a string from the other tool's config, with its line. A default value has line 0.
type value struct {
	text string
	line int
}

// values returns the items of a key's list. A single value counts as a list of one.
func values(n *yaml.Node, key string) (list []value) {
	for _, item := range append(yamlfile.Items(get(n, key)), get(n, key)) {
		if text := strings.TrimSpace(yamlfile.Text(item)); text != "" {
			list = append(list, value{text, item.Line})
		}
	}
	return list
}

// defaults turns strings into values that have no line.
func defaults(texts ...string) (list []value) {
	for _, text := range texts {
		list = append(list, value{text: text})
	}
	return list
}

// settingsOf returns a mapping as NAME=value items.
func settingsOf(mapping *yaml.Node) (settings []value) {
	for key, v := range yamlfile.Pairs(mapping) {
		settings = append(settings, value{key.Value + "=" + v.Value, key.Line})
	}
	return settings
}

// textsOf returns the text of each value.
func textsOf(list []value) (texts []string) {
	for _, v := range list {
		texts = append(texts, v.text)
	}
	return texts
}

// texts returns the text of each item of a key's list.
func texts(n *yaml.Node, key string) []string { return textsOf(values(n, key)) }

// firstOf returns the first list that is not empty.
func firstOf[T any](lists ...[]T) []T {
	for _, list := range lists {
		if len(list) > 0 {
			return list
		}
	}
	return nil
}

// union returns the items of a, followed by the items of b that a lacks.
func union(a, b []string) []string {
	a = slices.Clone(a)
	for _, item := range b {
		if !slices.Contains(a, item) {
			a = append(a, item)
		}
	}
	return a
}
