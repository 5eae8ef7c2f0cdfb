package gate_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/viaduct-build/viaduct/internal/oci/registry"
	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/release/gate"
	"github.com/viaduct-build/viaduct/internal/release/staging"
	"github.com/viaduct-build/viaduct/internal/test/fixture"
	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

func TestAReleaseThatLacksAnAssetDoesNotPass(t *testing.T) {
	r := newRig(t, fixture.Site(t), fixture.Spec("v1"))
	r.candidate.Spec.Given = []record.File{record.NamedFile("LICENSE", record.KindAsset)}
	_, err := r.pass()
	Contains(t, fmt.Sprint(err), "it has no file LICENSE")
}

func TestAChartThatLacksABlobIsNotWhole(t *testing.T) {
	r := newRig(t, fixture.Site(t), fixture.Spec("v1"))
	// An image's manifest stands in for the chart's.
	app := r.app()
	chart := record.Artifact{Name: "app", Kind: "chart", Repository: app.Repository, Digest: app.Images[0].Digest}
	onlyChart := &record.Release{Artifacts: []record.Artifact{chart}}
	Check(t, gate.Holds(t.Context(), r.at, onlyChart, gate.BySize))

	repo := Must(r.at.Images(chart.Repository))
	r.lose(Must(repo.Manifest(t.Context(), chart.Digest.String())).Config.Digest)
	// A Layout remembers the blobs that it has seen, so the folder is opened again.
	later := staging.InLayout(registry.NewLayout(strings.TrimPrefix(repo.String(), "oci:"), nil), nil)
	Contains(t, fmt.Sprint(gate.Holds(t.Context(), later, onlyChart, gate.BySize)), "the chart app: its blob")
}

func TestAReleaseWhoseRecordWasReplacedGetsNoFurtherNames(t *testing.T) {
	r := newRig(t, fixture.Site(t), fixture.Spec("v1"))
	release := r.candidate.Release
	release.Complete = true
	for _, f := range release.Files {
		Check(t, r.at.Store.Copy(t.Context(), release.StagedKey(f), release.FileKey(f)))
	}
	replacement := release.Clone()
	replacement.Components[0].Digest.Hex = Sum("other")
	r.overwrite(release.RecordKey(), string(record.Encode(replacement)))

	_, err := gate.Released(t.Context(), r.at, release)
	Contains(t, fmt.Sprint(err), "its record is not the one in")
}

func TestAReleaseThatLacksAnArtifactDoesNotPass(t *testing.T) {
	c := gate.Candidate{Release: &record.Release{}}
	c.Spec.Templates.Artifacts = []record.ArtifactSpec{{Name: "manifests"}}
	_, err := gate.Pass(t.Context(), staging.Site{}, c, gate.Host{}, nil)
	Contains(t, fmt.Sprint(err), "it is not whole")
}
