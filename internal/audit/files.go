package audit

import (
	"bytes"
	"iter"
	"os"
	"path/filepath"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/viaduct-build/viaduct/internal/sys/disk"
	"github.com/viaduct-build/viaduct/internal/sys/yamlfile"
)

// extension returns a file name's extension in lower case.
func extension(name string) string { return strings.ToLower(filepath.Ext(name)) }

// exists reports whether a file or folder exists.
func exists(name string) bool {
	_, err := os.Stat(name)
	return err == nil
}

// isDir reports whether a name is a folder, or a symlink to one.
func isDir(name string) bool {
	info, err := os.Stat(name)
	return err == nil && info.IsDir()
}

// readYAML returns the first YAML document of a small file, or nil if the file cannot be read.
func readYAML(file string) *yaml.Node {
	text, _ := disk.ReadTextFile(file, maxSettings) // helm or kustomize reports any error
	return firstDocument(text)
}

// firstDocument returns the first valid YAML document of a text, or nil.
func firstDocument(text []byte) *yaml.Node {
	for doc, problem := range yamlfile.Documents(bytes.NewReader(text)) {
		if problem == nil {
			return yamlfile.Resolve(doc)
		}
	}
	return nil
}

// scalarsIn yields every scalar at or below a node, including the keys.
func scalarsIn(n *yaml.Node) iter.Seq[*yaml.Node] {
	return func(yield func(*yaml.Node) bool) {
		for todo := []*yaml.Node{n}; len(todo) > 0; {
			last := todo[len(todo)-1]
			todo = append(todo[:len(todo)-1], last.Content...)
			if last.Kind == yaml.ScalarNode && !yield(last) {
				return
			}
		}
	}
}

// plainKeepingTypes copies a node with its aliases resolved, and keeps each value's type.
func plainKeepingTypes(n *yaml.Node) *yaml.Node {
	return withoutAnchors(n, func(n *yaml.Node) *yaml.Node {
		return &yaml.Node{Kind: n.Kind, Tag: n.Tag, Style: n.Style, Value: n.Value}
	})
}

func withoutAnchors(n *yaml.Node, copyScalar func(*yaml.Node) *yaml.Node) *yaml.Node {
	if n.Kind == yaml.ScalarNode {
		return copyScalar(n)
	}
	copied := &yaml.Node{Kind: n.Kind}
	for key, value := range yamlfile.Pairs(n) {
		copied.Content = append(copied.Content, withoutAnchors(key, copyScalar), withoutAnchors(value, copyScalar))
	}
	for _, item := range yamlfile.Items(n) {
		copied.Content = append(copied.Content, withoutAnchors(item, copyScalar))
	}
	return copied
}

// Limits on the size of what is read, in bytes.
const (
	maxInput    = 256 << 20 // for manifests
	maxSettings = 4 << 20   // for small files, such as .env or an --ignore file
)
