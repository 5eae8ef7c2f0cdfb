package tarball_test

import (
	"bytes"
	"io"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	reader "github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/klauspost/compress/gzip"

	"github.com/viaduct-build/viaduct/internal/oci/tarball"
	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

func TestCompressedIsThePlainInTwoMembers(t *testing.T) {
	img := Shell("linux/arm64")
	var plain, compressed bytes.Buffer
	Check(t, tarball.Write(&plain, img, "app", "v1_a"))
	Check(t, tarball.WriteCompressed(&compressed, img, "app", "v1_a"))

	whole := Must(gzip.NewReader(bytes.NewReader(compressed.Bytes())))
	Equal(t, "same content", bytes.Equal(Must(io.ReadAll(whole)), plain.Bytes()), true)
	first := Must(gzip.NewReader(&compressed))
	first.Multistream(false)
	Equal(t, "bytes in the first member", len(Must(io.ReadAll(first))), 8)

	open := func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(plain.Bytes())), nil }
	loaded := Must(reader.Image(open, new(Must(name.NewTag("app:v1_a")))))
	Equal(t, "config", Must(loaded.ConfigName()), Must(img.ConfigName()))
}
