package chart

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/viaduct-build/viaduct/internal/sys/suggest"
	"github.com/viaduct-build/viaduct/internal/sys/yamlfile"
)

// setting is a value to put into a YAML file.
type setting struct {
	key, text string
	isLiteral bool // not made by a template, so it may be meant as a number
	mayAdd    bool // the file need not have the key
}

// written returns the YAML text of the setting, in place of a node that may be nil.
func (s setting) written(old *yaml.Node) string {
	wasText := old != nil && yamlfile.Resolve(old).ShortTag() == "!!str"
	if s.isLiteral && yamlfile.IsTyped(s.text) && !wasText {
		return s.text
	}
	return quote(s.text)
}

func quote(text string) string {
	quoted, _ := json.Marshal(text) // JSON's strings are YAML's
	return string(quoted)
}

var errNoKey = errors.New("there is no such key")

// editor collects the changes to one file, so that the file is parsed only twice, however many there are.
type editor struct {
	documents []*yaml.Node
	edits     []yamlfile.Edit
	added     map[*yaml.Node]additions // by the node that gets them; nil stands for a file without a map
	keys      map[*yaml.Node]string    // for messages
}

// set changes the text of some values, and so keeps the comments and the layout around them.
func set(text []byte, settings ...setting) ([]byte, error) {
	e := editor{added: map[*yaml.Node]additions{}, keys: map[*yaml.Node]string{}}
	var err error
	e.documents, err = mapsIn(text)
	if err != nil {
		return nil, err
	}
	for _, s := range settings {
		if err := e.plan(s); err != nil {
			return nil, err
		}
	}
	for node, added := range e.added {
		if node != nil {
			e.edits = append(e.edits, yamlfile.Edit{Node: node, Text: added.into(node)})
		}
	}
	edited, failed := yamlfile.Apply(text, e.edits)
	if failed != nil {
		return nil, notInPlace(e.keys[failed])
	}
	if added := e.added[nil]; added != nil {
		edited = fmt.Appendf(edited, "\n%s\n", added.block())
	}
	return edited, checkEdits(edited, settings)
}

func notInPlace(key string) error {
	return fmt.Errorf("%s cannot be set in place; write its value on one line", key)
}

// mapsIn returns the documents that are maps. Helm merges them all.
func mapsIn(text []byte) (documents []*yaml.Node, err error) {
	for doc, problem := range yamlfile.Documents(bytes.NewReader(text)) {
		if problem != nil {
			return nil, problem
		}
		if top := yamlfile.Resolve(doc); top.Kind == yaml.MappingNode {
			documents = append(documents, top)
		}
	}
	return documents, nil
}

func checkEdits(edited []byte, settings []setting) error {
	documents, _ := mapsIn(edited) // a broken file has none, and so lacks every value
	for _, s := range settings {
		found := valuesOf(documents, s.key)
		if len(found) == 0 || found[len(found)-1].Value != s.text {
			return notInPlace(s.key)
		}
	}
	return nil
}

func (e *editor) plan(s setting) error {
	found := valuesOf(e.documents, s.key)
	for _, old := range found {
		if yamlfile.Resolve(old).Kind != yaml.ScalarNode {
			return fmt.Errorf("%s is a map or a list; set the keys inside it", s.key)
		}
		if other, isTaken := e.keys[old]; isTaken {
			return fmt.Errorf("%s and %s cannot both be set", other, s.key)
		}
		e.keys[old] = s.key
		e.edits = append(e.edits, yamlfile.Edit{Node: old, Text: s.written(old)})
	}
	if len(found) > 0 {
		return nil
	}
	var parent *yaml.Node
	rest := yamlfile.Steps(s.key)
	if len(e.documents) > 0 { // the first, since Helm 3 reads no other
		parent, rest = follow(e.documents[0], rest)
	}
	switch {
	case len(rest) == 0:
		return fmt.Errorf("%q: %w", s.key, errNoKey)
	case !s.mayAdd:
		hint := suggest.Hint(rest[0], keysOf(parent))
		if hint == "" {
			hint = `; "addValues" adds one`
		}
		return fmt.Errorf("%s: %w%s", s.key, errNoKey, hint)
	}
	return e.add(parent, rest, s)
}

func (e *editor) add(parent *yaml.Node, steps []string, s setting) error {
	other, isEdited := e.keys[parent]
	switch {
	case slices.ContainsFunc(steps, isIndex):
		return fmt.Errorf("%s cannot be added, since it needs a new item in a list", s.key)
	case parent != nil && parent.Kind == yaml.AliasNode, len(steps) > 1 && yamlfile.Get(parent, steps[0]) != nil:
		return fmt.Errorf("%s cannot be added to a map that comes from an anchor; write that map out", s.key)
	case parent != nil && parent.Kind != yaml.MappingNode && !yamlfile.IsNull(parent):
		return fmt.Errorf("%s cannot be added, since the value on line %d is no map", s.key, parent.Line)
	case isEdited && e.added[parent] == nil:
		return fmt.Errorf("%s and %s cannot both be set", other, s.key)
	}
	if e.added[parent] == nil {
		e.added[parent] = additions{}
		e.keys[parent] = s.key
	}
	if !e.added[parent].add(steps, s.written(nil)) {
		return fmt.Errorf("%s is set twice, or with keys inside it", s.key)
	}
	return nil
}

// valuesOf returns a key's value in each document that has the key.
func valuesOf(documents []*yaml.Node, key string) (found []*yaml.Node) {
	steps := yamlfile.Steps(key)
	for _, top := range documents {
		if node, rest := follow(top, steps); len(rest) == 0 && node != top {
			found = append(found, node)
		}
	}
	return found
}

// follow goes down from node as far as the steps lead, and returns the steps that are left. It follows no alias and no
// merge key, since a change there would show in other places too.
func follow(node *yaml.Node, steps []string) (last *yaml.Node, rest []string) {
	for i, step := range steps {
		next := child(node, step)
		if next == nil {
			return node, steps[i:]
		}
		node = next
	}
	return node, nil
}

var index = regexp.MustCompile(`^\[\d+\]$`)

func isIndex(step string) bool { return index.MatchString(step) }

func child(node *yaml.Node, step string) (found *yaml.Node) {
	switch {
	case node.Kind == yaml.SequenceNode && isIndex(step):
		if i, err := strconv.Atoi(strings.Trim(step, "[]")); err == nil && i < len(node.Content) {
			found = node.Content[i]
		}
	case node.Kind == yaml.MappingNode:
		for pair := range slices.Chunk(node.Content, 2) {
			if pair[0].Value == step {
				found = pair[1]
			}
		}
	}
	return found
}

func keysOf(mapping *yaml.Node) (keys []string) {
	for key := range yamlfile.Pairs(mapping) {
		keys = append(keys, key.Value)
	}
	return keys
}
