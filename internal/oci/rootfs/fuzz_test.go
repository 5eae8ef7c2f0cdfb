package rootfs_test

import (
	"archive/tar"
	"bytes"
	"io"
	"path"
	"strings"
	"testing"

	"github.com/viaduct-build/viaduct/internal/oci/rootfs"
	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

// layerOf takes a line for each entry: its type flag, its name, and after a space its link or content.
func layerOf(lines string) []byte {
	var layer bytes.Buffer
	w := tar.NewWriter(&layer)
	for line := range strings.SplitSeq(lines, "\n") {
		if line == "" {
			continue
		}
		name, rest, _ := strings.Cut(line[1:], " ")
		if w.WriteHeader(&tar.Header{Typeflag: line[0], Name: name, Linkname: rest, Size: int64(len(rest))}) == nil {
			_, _ = io.WriteString(w, rest) // only a file takes it
		}
	}
	return layer.Bytes()
}

// The fuzzer mutates lines and not a tar, because a mutated tar would be rejected at its first checksum.
func FuzzLayers(f *testing.F) {
	f.Add("5usr/bin\n2bin usr/bin\n0bin/sh #!/x", "0usr/.wh.bin\n1a bin/sh\n2l l", layerOf("0../x MZ"))
	f.Add("0Files/a b", "0Files/.wh..wh..opq\n2x ../../..", []byte("junk"))
	f.Fuzz(func(t *testing.T, lower, upper string, raw []byte) {
		tree := rootfs.NewTree(strings.Contains(lower, "Files"))
		for n, layer := range [][]byte{layerOf(lower), layerOf(upper), raw} {
			entries, _ := rootfs.Scan(t.Context(), bytes.NewReader(layer), int64(len(layer)))
			if tree.Apply(n, entries) != nil {
				return
			}
		}
		for file := range tree.Files("/") {
			Equal(t, "a path", file.Path, path.Join("/", file.Path))
			if found, ok, _ := tree.Stat(file.Path); ok && found.Type == tar.TypeSymlink {
				t.Errorf("%q resolves to a symlink", file.Path)
			}
		}
	})
}
