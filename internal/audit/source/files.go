package source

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

// Extension returns a file name's extension in lower case.
func Extension(name string) string { return strings.ToLower(filepath.Ext(name)) }

// Exists reports whether a file or folder exists.
func Exists(name string) bool {
	_, err := os.Stat(name)
	return err == nil
}

// IsDir reports whether a name is a folder, or a symlink to one.
func IsDir(name string) bool {
	info, err := os.Stat(name)
	return err == nil && info.IsDir()
}

// ReadYAML returns the first YAML document of a small file, or nil if the file cannot be read.
func ReadYAML(file string) *yaml.Node {
	text, _ := disk.ReadTextFile(file, MaxSettings) // helm or kustomize reports any error
	return FirstDocument(text)
}

// FirstDocument returns the first valid YAML document of a text, or nil.
func FirstDocument(text []byte) *yaml.Node {
	for doc, problem := range yamlfile.Documents(bytes.NewReader(text)) {
		if problem == nil {
			return yamlfile.Resolve(doc)
		}
	}
	return nil
}

// ScalarsIn yields every scalar at or below a node, including the keys.
func ScalarsIn(n *yaml.Node) iter.Seq[*yaml.Node] {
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

// PlainKeepingTypes copies a node with its aliases resolved, and keeps each value's type.
func PlainKeepingTypes(n *yaml.Node) *yaml.Node {
	return WithoutAnchors(n, func(n *yaml.Node) *yaml.Node {
		return &yaml.Node{Kind: n.Kind, Tag: n.Tag, Style: n.Style, Value: n.Value}
	})
}

// WithoutAnchors copies a node with its aliases resolved. copyScalar makes the copy of each scalar.
func WithoutAnchors(n *yaml.Node, copyScalar func(*yaml.Node) *yaml.Node) *yaml.Node {
	if n.Kind == yaml.ScalarNode {
		return copyScalar(n)
	}
	copied := &yaml.Node{Kind: n.Kind}
	for key, value := range yamlfile.Pairs(n) {
		copied.Content = append(copied.Content, WithoutAnchors(key, copyScalar), WithoutAnchors(value, copyScalar))
	}
	for _, item := range yamlfile.Items(n) {
		copied.Content = append(copied.Content, WithoutAnchors(item, copyScalar))
	}
	return copied
}

// Limits on the size of what is read, in bytes.
const (
	MaxInput    = 256 << 20 // for manifests
	MaxSettings = 4 << 20   // for small files, such as .env or an --ignore file
)
