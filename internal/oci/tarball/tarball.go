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

// Write writes the plain tarball. Callers that store it leave the registry
// out of the repository's name, so that its hash is the same for all.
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

// WriteCompressed is Write through gzip.
func WriteCompressed(w io.Writer, img v1.Image, repository string, tags ...string) error {
	compressor, _ := gzip.NewWriterLevel(w, gzip.BestSpeed) // a valid level; the layers are compressed already
	members := &splitGzip{Writer: compressor, out: w, head: 8}
	return errors.Join(Write(members, img, repository, tags...), members.Close())
}

// splitGzip gives the first eight bytes a gzip member of their own, which
// every reader takes in its stride. Debian 12's podman and skopeo read that much
// to learn the format, and then lose the rest of the block that it came from.
type splitGzip struct {
	*gzip.Writer
	out  io.Writer
	head int // what the first member still lacks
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
