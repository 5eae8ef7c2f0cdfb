package chart

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/viaduct-build/viaduct/internal/sys/suggest"
	"github.com/viaduct-build/viaduct/internal/sys/yamlfile"
)

// value is text to put into a YAML file.
type value struct {
	text      string
	isLiteral bool // not made by a template, so it may be meant as a number
}

var errNoKey = errors.New("there is no such key")

// set replaces the text of one value, and so keeps the comments and the layout around it.
func set(text []byte, key string, v value) ([]byte, error) {
	old, err := find(text, key)
	if err != nil {
		return nil, err
	}
	if yamlfile.Resolve(old).Kind != yaml.ScalarNode {
		return nil, fmt.Errorf("%s is a map or a list; set the keys inside it", key)
	}
	written, _ := json.Marshal(v.text) // JSON's strings are YAML's
	if v.isLiteral && yamlfile.IsTyped(v.text) && yamlfile.Resolve(old).ShortTag() != "!!str" {
		written = []byte(v.text)
	}
	edited := yamlfile.Replace(text, old, string(written))
	if now, err := find(edited, key); err != nil || now.Value != v.text {
		return nil, fmt.Errorf("%s cannot be set in place; write its value on one line", key)
	}
	return edited, nil
}

// setOrAdd sets a top-level key, and adds the key if the file lacks it.
func setOrAdd(text []byte, key, to string) ([]byte, error) {
	if _, err := find(text, key); errors.Is(err, errNoKey) {
		text = slices.Concat(bytes.TrimRight(text, "\r\n"), []byte("\n"+key+": unset\n"))
	}
	return set(text, key, value{text: to})
}

func find(text []byte, key string) (*yaml.Node, error) {
	var node *yaml.Node
	for doc, problem := range yamlfile.Documents(bytes.NewReader(text)) {
		if problem != nil {
			return nil, problem
		}
		node = yamlfile.Resolve(doc)
		break
	}
	for _, name := range yamlfile.Steps(key) {
		next, others := child(node, name)
		if next == nil {
			return nil, fmt.Errorf("%s: %w%s", key, errNoKey, suggest.Hint(name, others))
		}
		node = next
	}
	if node == nil {
		return nil, fmt.Errorf("%s: %w", key, errNoKey)
	}
	return node, nil
}

// child returns the value of a key or a list index, and the names of the map's keys. It follows no alias and no merge
// key, since a change there would show in other places too.
func child(node *yaml.Node, name string) (found *yaml.Node, others []string) {
	switch {
	case node == nil:
	case node.Kind == yaml.SequenceNode && name[0] == '[':
		if i, err := strconv.Atoi(strings.Trim(name, "[]")); err == nil && i < len(node.Content) {
			found = node.Content[i]
		}
	case node.Kind == yaml.MappingNode:
		for pair := range slices.Chunk(node.Content, 2) {
			others = append(others, pair[0].Value)
			if pair[0].Value == name {
				found = pair[1]
			}
		}
	}
	return found, others
}
