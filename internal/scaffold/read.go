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

// maxConfig limits the size of a file that init reads.
const maxConfig = 4 << 20

// readConfig parses the first of the named files that exists in dir. Later calls of Drop refer to that file.
func (d *Draft) readConfig(dir string, names ...string) (*yaml.Node, error) {
	for _, name := range names {
		data, err := disk.ReadTextFile(filepath.Join(dir, name), maxConfig)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return nil, err
		}
		d.sourceFile = name
		return firstDocument(name, data)
	}
	return nil, noFileError(names[0])
}

// noFileError reports that the other tool's config does not exist.
type noFileError string

func (name noFileError) Error() string { return "there is no " + string(name) + " here" }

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
