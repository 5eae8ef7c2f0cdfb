package scaffold

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/viaduct-build/viaduct/internal/sys/disk"
	"github.com/viaduct-build/viaduct/internal/sys/yamlfile"
)

const maxConfig = 4 << 20

// readConfig returns the first of another tool's files that exists. Notes are about that one from then on.
func (d *Draft) readConfig(dir string, names ...string) (*yaml.Node, error) {
	for _, name := range names {
		data, err := disk.ReadTextFile(filepath.Join(dir, name), maxConfig)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return nil, err
		}
		d.source = name
		return firstDocument(name, data)
	}
	return nil, noFile(names[0])
}

type noFile string

func (name noFile) Error() string { return "there is no " + string(name) + " here" }

func firstDocument(name string, data []byte) (*yaml.Node, error) {
	for doc, problem := range yamlfile.Documents(bytes.NewReader(data)) {
		if problem != nil {
			hint, _ := yamlfile.Hint(data, problem.Line)
			return nil, fmt.Errorf("%s:%w%s", name, problem, hint)
		}
		switch root := yamlfile.Resolve(doc); {
		case yamlfile.IsNull(root):
		case root.Kind != yaml.MappingNode:
			return nil, fmt.Errorf("%s:%d: it holds no keys", name, root.Line)
		default:
			return root, nil
		}
	}
	return nil, nil
}

// get ignores the case of keys, as ko does.
func get(n *yaml.Node, wanted string) *yaml.Node {
	for key, value := range yamlfile.Pairs(n) {
		if strings.EqualFold(key.Value, wanted) {
			return value
		}
	}
	return nil
}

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

// value is a text of the other tool's file. A default has no line.
type value struct {
	text string
	line int
}

// values takes a lone value for a list of one.
func values(n *yaml.Node, key string) (list []value) {
	for _, item := range append(yamlfile.Items(get(n, key)), get(n, key)) {
		if text := strings.TrimSpace(yamlfile.Text(item)); text != "" {
			list = append(list, value{text, item.Line})
		}
	}
	return list
}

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

func textsOf(list []value) (texts []string) {
	for _, v := range list {
		texts = append(texts, v.text)
	}
	return texts
}

func texts(n *yaml.Node, key string) []string { return textsOf(values(n, key)) }

// firstOf is cmp.Or for lists: a list that is set replaces its default whole.
func firstOf[T any](lists ...[]T) []T {
	for _, list := range lists {
		if len(list) > 0 {
			return list
		}
	}
	return nil
}
