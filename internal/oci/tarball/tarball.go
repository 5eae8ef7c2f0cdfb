// Package tarball writes an image as the tarball that "docker load" and "podman load" read.
package tarball

import (
	"errors"
	"io"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/klauspost/compress/gzip"
)

// Write writes an uncompressed tarball. A caller that stores the tarball omits the registry from repository, so that
// the tarball's hash is the same for every registry.
func Write(w io.Writer, img v1.Image, repository string, tags ...string) error {
	names := map[name.Reference]v1.Image{}
	for _, tag := range tags {
		ref, err := name.NewTag(repository + ":" + tag)
		if err != nil {
			return err
		}
		names[ref] = img
	}
	return tarball.MultiRefWrite(names, w)
}

// WriteCompressed writes the same tarball as Write, compressed with gzip.
func WriteCompressed(w io.Writer, img v1.Image, repository string, tags ...string) error {
	compressor, _ := gzip.NewWriterLevel(w, gzip.BestSpeed) // a valid level; the layers are compressed already
	members := &splitGzip{Writer: compressor, out: w, head: 8}
	return errors.Join(Write(members, img, repository, tags...), members.Close())
}

// splitGzip writes the first eight bytes as a separate gzip member, which every gzip reader accepts. Debian 12's podman
// and skopeo read eight bytes to detect the format, and then lose the rest of the block that held those bytes.
type splitGzip struct {
	*gzip.Writer
	out  io.Writer
	head int // the number of bytes that the first member still needs
}

func (s *splitGzip) Write(p []byte) (int, error) {
	if s.head == 0 {
		return s.Writer.Write(p)
	}
	n, err := s.Writer.Write(p[:min(s.head, len(p))])
	s.head -= n
	if err != nil || s.head > 0 {
		return n, err
	}
	if err := s.Close(); err != nil {
		return n, err
	}
	s.Reset(s.out)
	rest, err := s.Writer.Write(p[n:])
	return n + rest, err
}
