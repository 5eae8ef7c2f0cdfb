package rootfs

import (
	"archive/tar"
	"fmt"
	"iter"
	"maps"
	"path"
	"slices"
	"strings"
)

// Tree is the file system that a stack of layers unpacks to.
type Tree struct {
	root    *node
	windows bool
	entries int
}

type node struct {
	entry    *Entry // nil for a folder that no layer lists
	children map[string]*node
	layer    int
}

// NewTree returns an empty tree. A Windows tree ignores case, and its root is the folder "Files" in the layers.
func NewTree(windows bool) *Tree { return &Tree{root: &node{}, windows: windows} }

// Apply adds the entries of layer number n to the tree. The tree keeps pointers into the slice.
func (t *Tree) Apply(n int, entries []Entry) error {
	t.entries += len(entries)
	if t.entries > maxEntries {
		return fmt.Errorf("the image holds more than %d files, the limit", maxEntries)
	}
	// Apply the whiteouts first: they hide only the files of lower layers, whatever their position in this layer.
	for _, e := range entries {
		dir, name := path.Split(t.inner(e.Path))
		if hidden, ok := strings.CutPrefix(name, ".wh."); ok {
			if parent := t.find(dir); parent != nil && hidden == ".wh..opq" {
				parent.children = nil
			} else if parent != nil {
				delete(parent.children, t.key(hidden))
			}
		}
	}
	for i := range entries {
		if err := t.add(n, &entries[i]); err != nil {
			return err
		}
	}
	return nil
}

// inner maps a path in a layer to the path in the container, or to "".
func (t *Tree) inner(name string) string {
	if !t.windows {
		return name
	}
	if rest, ok := strings.CutPrefix(name, "/Files/"); ok {
		return "/" + rest
	}
	return ""
}

func (t *Tree) key(name string) string {
	if t.windows {
		return strings.ToLower(name)
	}
	return name
}

func (t *Tree) add(layer int, e *Entry) error {
	dir, name := path.Split(t.inner(e.Path))
	if name == "" || strings.HasPrefix(name, ".wh.") {
		return nil
	}
	if e.Type == tar.TypeLink {
		if shared := t.find(t.inner(e.Link)); shared != nil && shared.entry != nil {
			e, layer = shared.entry, shared.layer
		}
	}
	dir, err := Resolve(dir, t.readlink)
	if err != nil {
		return err
	}
	parent := t.root
	for part := range parts(dir) {
		parent = parent.child(t.key(part))
	}
	n := parent.child(t.key(name))
	n.entry, n.layer = e, layer
	if !e.IsDir() {
		n.children = nil
	}
	return nil
}

func (n *node) child(name string) *node {
	if n.children == nil {
		n.children = map[string]*node{}
	}
	if n.children[name] == nil {
		n.children[name] = &node{}
	}
	return n.children[name]
}

func parts(name string) iter.Seq[string] {
	return strings.FieldsFuncSeq(name, func(r rune) bool { return r == '/' })
}

func (t *Tree) find(name string) *node {
	n := t.root
	for part := range parts(name) {
		n = n.children[t.key(part)]
		if n == nil {
			return nil
		}
	}
	return n
}

// File is an entry at its place in the tree.
type File struct {
	Entry
	Layer  int    // the index of the layer that holds the file's content
	Source string // the file's name in that layer
}

func (n *node) file(name string) File {
	if n.entry == nil {
		return File{Entry: Entry{Path: name, Type: tar.TypeDir, Mode: 0o755}}
	}
	f := File{Entry: *n.entry, Layer: n.layer, Source: n.entry.Path}
	f.Path = name
	return f
}

// Lstat returns what is at name, following no symlink.
func (t *Tree) Lstat(name string) (File, bool) {
	n := t.find(name)
	if n == nil {
		return File{}, false
	}
	return n.file(name), true
}

// Stat returns the file that name leads to.
func (t *Tree) Stat(name string) (File, bool, error) {
	resolved, err := Resolve(name, t.readlink)
	if err != nil {
		return File{}, false, err
	}
	f, ok := t.Lstat(resolved)
	return f, ok, nil
}

func (t *Tree) readlink(name string) (string, bool) {
	f, ok := t.Lstat(name)
	return f.Link, ok && f.Type == tar.TypeSymlink
}

// Files yields dir and all below it, in order.
func (t *Tree) Files(dir string) iter.Seq[File] {
	return func(yield func(File) bool) {
		if n := t.find(dir); n != nil {
			n.walk(dir, yield)
		}
	}
}

func (n *node) walk(name string, yield func(File) bool) bool {
	if !yield(n.file(name)) {
		return false
	}
	for _, child := range slices.Sorted(maps.Keys(n.children)) {
		if !n.children[child].walk(path.Join(name, child), yield) {
			return false
		}
	}
	return true
}

// Resolve follows the symlinks in name as the kernel would inside a container.
// The path need not exist.
func Resolve(name string, readlink func(string) (target string, isLink bool)) (string, error) {
	const maxLinks, maxDepth = 40, 256 // the first is Linux's own limit
	resolved := "/"
	todo := slices.Collect(parts(name))
	for links := 0; len(todo) > 0; {
		if len(todo)+strings.Count(resolved, "/") > maxDepth {
			return "", fmt.Errorf("%.60s... is more than %d folders deep, the limit", name, maxDepth)
		}
		next := path.Join(resolved, todo[0])
		todo = todo[1:]
		target, isLink := readlink(next)
		if !isLink {
			resolved = next
			continue
		}
		links++
		if links > maxLinks {
			return "", fmt.Errorf("%s is a loop of symlinks", name)
		}
		if path.IsAbs(target) {
			resolved = "/"
		}
		todo = append(slices.Collect(parts(target)), todo...)
	}
	return resolved, nil
}
