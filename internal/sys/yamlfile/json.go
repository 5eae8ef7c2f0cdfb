package yamlfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"

	"go.yaml.in/yaml/v4"
)

// DocumentsOrJSON yields the documents of YAML or JSON text. Not all JSON is valid YAML: jq writes one value after
// another, and Python escapes emoji as surrogate pairs.
func DocumentsOrJSON(data []byte) iter.Seq2[*yaml.Node, *Error] {
	docs, ok := jsonDocuments(data)
	if !ok {
		return Documents(bytes.NewReader(data))
	}
	return func(yield func(*yaml.Node, *Error) bool) {
		for _, doc := range docs {
			if !yield(doc, nil) {
				return
			}
		}
	}
}

func jsonDocuments(data []byte) (docs []*yaml.Node, ok bool) {
	const maxDepth = 10_000
	dec := json.NewDecoder(bytes.NewReader(data))
	dec.UseNumber()
	top := &yaml.Node{}
	open := []*yaml.Node{top}
	line := 1
	var counted int64 // the offset up to which newlines have been counted
	for len(open) < maxDepth {
		token, err := dec.Token()
		if err != nil {
			return top.Content, errors.Is(err, io.EOF) && len(open) == 1
		}
		line += bytes.Count(data[counted:dec.InputOffset()], []byte("\n"))
		counted = dec.InputOffset()
		n := &yaml.Node{Kind: yaml.ScalarNode, Line: line, Column: 1}
		parent := open[len(open)-1]
		switch token := token.(type) {
		case json.Delim:
			if token == '}' || token == ']' {
				open = open[:len(open)-1]
				continue
			}
			open = append(open, n)
			n.Kind = yaml.MappingNode
			if token == '[' {
				n.Kind = yaml.SequenceNode
			}
		case string:
			n.Tag, n.Value = "!!str", token
		case nil:
			n.Tag = "!!null"
		default:
			n.Value = fmt.Sprint(token)
		}
		parent.Content = append(parent.Content, n)
	}
	return nil, false
}
