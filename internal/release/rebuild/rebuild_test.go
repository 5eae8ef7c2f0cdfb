package rebuild_test

import (
	"bytes"
	"compress/gzip"
	"io"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/viaduct-build/viaduct/internal/oci/registry"
	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/release/check"
	"github.com/viaduct-build/viaduct/internal/release/rebuild"
	"github.com/viaduct-build/viaduct/internal/release/staging"
	"github.com/viaduct-build/viaduct/internal/store"
	"github.com/viaduct-build/viaduct/internal/sys/cache"
	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

// oneDiffID gives every image the same config, whatever its layer holds.
type oneDiffID struct{ v1.Layer }

func (oneDiffID) DiffID() (v1.Hash, error) { return v1.NewHash("sha256:" + Sum("program")) }

// made returns a release with an image and a bundle, which hold the content at one level of compression.
func made(t *testing.T, content string, level int) (*record.Release, staging.Site) {
	var compressed bytes.Buffer
	w := Must(gzip.NewWriterLevel(&compressed, level))
	Must(io.WriteString(w, content))
	Check(t, w.Close())

	layout := registry.NewLayout(t.TempDir(), nil)
	at := staging.InLayout(layout, store.NewFolder(t.TempDir(), nil))
	layer := oneDiffID{static.NewLayer(compressed.Bytes(), types.OCILayer)}
	m := Must(registry.Push(t.Context(), layout, Must(mutate.AppendLayers(empty.Image, layer))))
	bundle, open := staging.WithContent(record.NamedFile("app.tar.gz", record.KindBundle), compressed.Bytes())
	sums, _ := staging.WithContent(record.NamedFile(record.ChecksumsName, record.KindChecksums), []byte(bundle.SHA256))
	release := &record.Release{
		Source:    record.Source{Version: "v1.0.0"},
		Artifacts: []record.Artifact{{Name: "app", Kind: "chart", Digest: m.Digest}},
		Files:     []record.File{bundle, sums},
	}
	Check(t, at.Files(release.Source).Stage(t.Context(), bundle, open))
	return release, at
}

func TestOnlyCompressionMayDiffer(t *testing.T) {
	via := Must(cache.Open(t.Context(), t.TempDir()))
	defer via.Close()
	rebuilt, here := made(t, "program", gzip.BestSpeed)
	for _, c := range []struct {
		content string
		level   int
		want    check.Result
	}{
		{content: "program", level: gzip.BestSpeed, want: check.OK},
		{content: "program", level: gzip.NoCompression, want: check.Noted},
		{content: "tampered", level: gzip.NoCompression, want: check.Mismatch},
	} {
		released, there := made(t, c.content, c.level)
		findings := Must(check.Run(t.Context(), rebuild.NewComparison(released, there, here, via).Checks(rebuilt), nil))
		Equal(t, "findings", len(findings), 3)
		for _, f := range findings {
			Equal(t, f.Name+" with "+c.content, f.Result, c.want)
		}
	}
}

func TestAPartThatOneBuildLacks(t *testing.T) {
	whole, at := made(t, "program", gzip.BestSpeed)
	less := whole.Clone()
	less.Artifacts = nil
	for released, rebuilt := range map[*record.Release]*record.Release{whole: less, less: whole} {
		var mismatches []string
		checks := rebuild.NewComparison(released, at, at, nil).Checks(rebuilt)
		for _, f := range Must(check.Run(t.Context(), checks, nil)) {
			if f.Result == check.Mismatch {
				mismatches = append(mismatches, f.Name)
			}
		}
		Equal(t, "mismatches", len(mismatches), 1)
	}
}
