package rootfs_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"

	"github.com/viaduct-build/viaduct/internal/oci/rootfs"
	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

// layer takes names, and symlinks as name->target. A file holds its own name.
func layer(names string) v1.Layer {
	var entries []Entry
	for word := range strings.FieldsSeq(names) {
		if name, target, isLink := strings.Cut(word, "->"); isLink {
			entries = append(entries, Entry{Name: name, Link: target})
		} else {
			entries = append(entries, Entry{Name: name, Content: name})
		}
	}
	return Layer(entries...)
}

func stack(t *testing.T, windows bool, layers ...v1.Layer) *rootfs.Tree {
	tree := rootfs.NewTree(windows)
	for i, l := range layers {
		stream := Must(l.Uncompressed())
		Check(t, tree.Apply(i, Must(rootfs.Scan(t.Context(), stream, Must(l.Size())))))
		Check(t, stream.Close())
	}
	return tree
}

func TestLayersStack(t *testing.T) {
	for name, test := range map[string]struct {
		lower, upper string
		windows      bool
		want         string // each file, with its layer
	}{
		"a later file wins":     {lower: "a b", upper: "./a", want: "/a:1 /b:0"},
		"a whiteout":            {lower: "a d/b d/c", upper: ".wh.a d/.wh.b", want: "/d/c:0"},
		"an opaque folder":      {lower: "a d/b", upper: "d/c d/.wh..wh..opq", want: "/a:0 /d/c:1"},
		"a file over a folder":  {lower: "d/a", upper: "d", want: "/d:1"},
		"through a symlink":     {lower: "bin->usr/bin", upper: "bin/sh", want: "/bin:0 /usr/bin/sh:1"},
		"never above the root":  {lower: "up->../..", upper: "up/a ../b", want: "/a:1 /b:1 /up:0"},
		"Windows' case and top": {lower: "Files/App Hives/x", upper: "Files/APP", windows: true, want: "/app:1"},
	} {
		var got []string
		for f := range stack(t, test.windows, layer(test.lower), layer(test.upper)).Files("/") {
			if !f.IsDir() {
				got = append(got, fmt.Sprint(f.Path, ":", f.Layer))
			}
		}
		Equal(t, name, strings.Join(got, " "), test.want)
	}
}

func TestUnpackKeepsSymlinksInside(t *testing.T) {
	layers := []v1.Layer{layer("etc/a"), layer("d/absolute->/etc/a d/climbing->../../../etc/a loop->loop")}
	tree := stack(t, false, layers...)
	img := Must(mutate.AppendLayers(empty.Image, layers...))
	dir := t.TempDir()
	Check(t, tree.Unpack(t.Context(), img, slices.Collect(tree.Files("/")), dir))
	for _, name := range []string{"d/absolute", "d/climbing"} {
		Equal(t, name, Must(os.Readlink(filepath.Join(dir, name))), "../etc/a")
	}
	Equal(t, "content", string(Must(os.ReadFile(filepath.Join(dir, "etc/a")))), "etc/a")
	_, err := os.Lstat(filepath.Join(dir, "loop"))
	Equal(t, "a loop is left out", os.IsNotExist(err), true)
}
