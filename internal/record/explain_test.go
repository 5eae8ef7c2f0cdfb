package record_test

import (
	"fmt"
	"strings"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/viaduct-build/viaduct/internal/record"
	. "github.com/viaduct-build/viaduct/internal/test/testenv"
	"github.com/viaduct-build/viaduct/platforms"
)

func TestExplain(t *testing.T) {
	hash := func(content string) v1.Hash { return v1.Hash{Algorithm: "sha256", Hex: Sum(content)} }
	image := func(arch, base, program string) record.Image {
		return record.Image{
			Platform: platforms.Platform{OS: "linux", Arch: arch},
			Digest:   hash(base + program),
			Base:     base,
			Programs: []record.Program{{Path: "/app", Digest: hash(program)}},
		}
	}
	release := func(file string, images ...record.Image) *record.Release {
		return &record.Release{
			Components: []record.Component{{Name: "app", Digest: hash(fmt.Sprint(images)), Images: images}},
			Files: []record.File{
				{Name: "tool", SHA256: Sum(file)},
				{Name: "SHA256SUMS", Kind: record.KindChecksums, SHA256: Sum(file)},
			},
		}
	}
	earlier := release("a", image("amd64", "a", "a"), image("arm64", "a", "a"), image("s390x", "a", "a"))
	earlier.Viaduct = "v1"
	earlier.Go.Version = "go1.26.1"
	ours := release("b", image("amd64", "b", "a"), image("arm64", "a", "b"))
	ours.Viaduct = "v2"
	ours.Go.Version = "go1.26.2"

	Equal(t, "what differs", strings.Join(ours.Explain(earlier), "\n"), `app linux/amd64: the base
app linux/arm64: the program /app
app linux/s390x, which this build lacks
file tool`)
	Equal(t, "why", strings.Join(ours.Causes(earlier), "\n"), `its Viaduct is "v1", not "v2"
its Go version is "go1.26.1", not "go1.26.2"`)
}
