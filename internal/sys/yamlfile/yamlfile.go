// Package yamlfile reads YAML as nodes, which keep their positions and their
// text, and does for nodes what the library does only for Go values: aliases and merge keys.
package yamlfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"

	"go.yaml.in/yaml/v4"
)

// Error is a mistake at a place in a file.
type Error struct {
	Line, Column int
	Message      string
}

func (e *Error) Error() string { return fmt.Sprintf("%d:%d: %s", e.Line, e.Column, e.Message) }

func errorAt(n *yaml.Node, format string, args ...any) *Error {
	return &Error{Line: n.Line, Column: n.Column, Message: fmt.Sprintf(format, args...)}
}

// Documents yields each document node of a stream, and stops after an error.
// Every alias in them is safe to follow.
func Documents(r io.Reader) iter.Seq2[*yaml.Node, *Error] {
	return func(yield func(*yaml.Node, *Error) bool) {
		for dec := yaml.NewDecoder(r); ; {
			doc := new(yaml.Node)
			err := dec.Decode(doc)
			if errors.Is(err, io.EOF) {
				return
			}
			problem := syntaxError(err)
			if problem == nil {
				problem = checkAliases(doc)
			}
			if !yield(doc, problem) || problem != nil {
				return
			}
		}
	}
}

func syntaxError(err error) *Error {
	var load *yaml.LoadError
	switch {
	case err == nil:
		return nil
	case !errors.As(err, &load):
		return &Error{Line: 1, Column: 1, Message: err.Error()}
	case load.ContextMsg != "" && load.ContextMark.Line > 0 && load.ContextMark.Line != load.Mark.Line:
		load.Message += fmt.Sprintf(", %s that starts on line %d", load.ContextMsg, load.ContextMark.Line)
	}
	return &Error{Line: max(load.Mark.Line, 1), Column: max(load.Mark.Column, 1), Message: load.Message}
}

// Hint returns a likely cause of a syntax error, as a clause to append to the error's message. It also returns the text
// of the line.
func Hint(data []byte, line int) (hint, source string) {
	lines := bytes.SplitN(data, []byte("\n"), line+1)
	lines = lines[max(min(line, len(lines))-2, 0):min(line, len(lines))] // the parser may notice a line late
	source = string(lines[len(lines)-1])
	for _, text := range lines {
		text = bytes.TrimLeft(text, " \ufeff")
		switch {
		case bytes.HasPrefix(text, []byte("\t")):
			hint = "; indent with spaces, not tabs"
		case bytes.HasPrefix(text, []byte("```")):
			hint = "; remove the Markdown fence around the text"
		case bytes.HasPrefix(text, []byte("//")):
			hint = "; neither YAML nor JSON has // comments"
		case bytes.ContainsRune(text, '\u00a0'):
			hint = "; there is a no-break space here, as from a web page"
		}
	}
	return hint, source
}

// Aliases may expand a document by at most maxExpansion bytes. Each node counts as nodeWeight bytes plus its text.
const (
	maxExpansion = 32 << 20
	nodeWeight   = 16
)

func checkAliases(doc *yaml.Node) (problem *Error) {
	sizes := map[*yaml.Node]int{}
	added := 0
	var measure func(n *yaml.Node) int
	measure = func(n *yaml.Node) int {
		if problem != nil {
			return 0
		}
		if n.Kind == yaml.AliasNode {
			size, finished := sizes[n.Alias]
			added += size
			if !finished {
				problem = errorAt(n, "the alias *%s stands inside its own anchor, or in another document", n.Value)
			} else if added > maxExpansion {
				problem = errorAt(n, "aliases expand the file by more than %d MiB, the limit", maxExpansion>>20)
			}
			return size
		}
		size := nodeWeight + len(n.Value)
		for _, child := range n.Content {
			size += measure(child)
		}
		if n.Anchor != "" {
			sizes[n] = size
		}
		return size
	}
	measure(doc)
	return problem
}

// Resolve returns the node that a document or an alias stands for.
func Resolve(n *yaml.Node) *yaml.Node {
	switch {
	case n == nil:
		return nil
	case n.Kind == yaml.AliasNode:
		return n.Alias
	case n.Kind == yaml.DocumentNode && len(n.Content) > 0:
		return Resolve(n.Content[0])
	}
	return n
}

// IsNull reports whether n is absent, empty, "~" or "null".
func IsNull(n *yaml.Node) bool {
	return n == nil || n.Kind == yaml.DocumentNode || n.Kind == yaml.ScalarNode && n.ShortTag() == "!!null"
}

// Pairs yields a mapping's keys and resolved values. The mapping's own keys come first. Keys merged in with "<<"
// follow, unless the mapping already has them.
func Pairs(mapping *yaml.Node) iter.Seq2[*yaml.Node, *yaml.Node] {
	return func(yield func(key, value *yaml.Node) bool) {
		if mapping == nil || mapping.Kind != yaml.MappingNode {
			return
		}
		var merged []*yaml.Node
		for i := 0; i+1 < len(mapping.Content); i += 2 {
			key, value := Resolve(mapping.Content[i]), Resolve(mapping.Content[i+1])
			switch {
			case key.Value == "<<" && value.Kind == yaml.MappingNode:
				merged = append(merged, value)
			case key.Value == "<<" && value.Kind == yaml.SequenceNode:
				merged = append(merged, value.Content...)
			case !yield(key, value):
				return
			}
		}
		if len(merged) == 0 {
			return
		}
		given := map[string]bool{}
		for i := 0; i < len(mapping.Content); i += 2 {
			given[Resolve(mapping.Content[i]).Value] = true
		}
		for _, source := range merged {
			for key, value := range Pairs(Resolve(source)) {
				if !given[key.Value] && !yield(key, value) {
					return
				}
				given[key.Value] = true
			}
		}
	}
}

// Get follows keys down from n, and returns nil where one is missing.
func Get(n *yaml.Node, keys ...string) *yaml.Node {
	n = Resolve(n)
	for _, wanted := range keys {
		var found *yaml.Node
		for key, value := range Pairs(n) {
			if key.Value == wanted {
				found = value
			}
		}
		n = found
	}
	return n
}

// Text returns the scalar that the keys lead to, or "" if they lead to anything else.
func Text(n *yaml.Node, keys ...string) string {
	n = Get(n, keys...)
	if IsNull(n) || n.Kind != yaml.ScalarNode {
		return ""
	}
	return n.Value
}

// Items returns the resolved items of the list that the keys lead to, or nil.
func Items(n *yaml.Node, keys ...string) []*yaml.Node {
	n = Get(n, keys...)
	if n == nil || n.Kind != yaml.SequenceNode {
		return nil
	}
	items := make([]*yaml.Node, len(n.Content))
	for i, item := range n.Content {
		items[i] = Resolve(item)
	}
	return items
}

// IsTemplate reports whether n is an unquoted {{ action }}, which YAML reads as a map whose key is a map.
func IsTemplate(n *yaml.Node) bool {
	inBraces := n.Kind == yaml.MappingNode && n.Style&yaml.FlowStyle != 0
	return inBraces && len(n.Content) > 0 && n.Content[0].Kind == yaml.MappingNode
}
