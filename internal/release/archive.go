package release

import (
	"io"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/klauspost/compress/gzip"
)

// writeArchive writes what "docker load" and "podman load" read. Callers that
// store it leave the registry out of the name, so that its hash is the same for all.
func writeArchive(w io.Writer, img v1.Image, repository string, tags ...string) error {
	names := map[name.Reference]v1.Image{}
	for _, tag := range tags {
		ref, err := name.NewTag(repository + ":" + strings.ReplaceAll(tag, "+", "_"))
		if err != nil {
			return err
		}
		names[ref] = img
	}
	return tarball.MultiRefWrite(names, w)
}

// archiveCompressor gives the first eight bytes a gzip member of their own, which
// every reader takes in its stride. Debian 12's podman and skopeo read that much
// to learn the format, and then lose the rest of the block that it came from.
type archiveCompressor struct {
	*gzip.Writer
	out  io.Writer
	head int // what the first member still lacks
}

func newArchiveCompressor(out io.Writer) *archiveCompressor {
	w, _ := gzip.NewWriterLevel(out, gzip.BestSpeed) // a valid level; the layers are compressed already
	return &archiveCompressor{w, out, 8}
}

func (c *archiveCompressor) Write(p []byte) (int, error) {
	if c.head == 0 {
		return c.Writer.Write(p)
	}
	n, err := c.Writer.Write(p[:min(c.head, len(p))])
	if c.head -= n; err != nil || c.head > 0 {
		return n, err
	}
	if err := c.Close(); err != nil {
		return n, err
	}
	c.Reset(c.out)
	rest, err := c.Writer.Write(p[n:])
	return n + rest, err
}
