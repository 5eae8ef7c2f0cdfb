package publish

import (
	"context"
	"testing"

	specs "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/test/testenv"
	"github.com/viaduct-build/viaduct/internal/version"
)

func TestTheTagsOfChartsAndArtifacts(t *testing.T) {
	release := &record.Release{Source: record.Source{Version: "v1.0.0"}, Pushed: true}
	release.Artifacts = []record.Artifact{
		{Kind: string(record.KindChart), Repository: "chart", Tags: []string{"9.59.0"}},
		{Kind: record.KindArtifact, Repository: "manifests", Tags: []string{"v1.0.0", "latest"}},
	}
	for _, tag := range release.Tags() {
		isMoving := tag.Tag == "latest"
		want := charts
		if isMoving {
			want = otherTags
		}
		testenv.Equal(t, "the phase of "+tag.String(), newDecidedTag(built(release), tag).phase, want)
		isDeleted := Removal{Release: release}.IsOwnTag(tag.Repository, tag.Tag)
		testenv.Equal(t, tag.String()+" goes with the release", isDeleted, !isMoving)
	}
}

func TestAHoldersCommitIsReadFromFluxsRevision(t *testing.T) {
	var o Options
	o.Holders.Generation = func(_ context.Context, commit string) int64 { return map[string]int64{"c0ffee": 7}[commit] }
	ours := bid{Release: version.Release{Version: "v2", Generation: 9}, branch: "main"}
	annotations := map[string]string{specs.AnnotationVersion: "v1", specs.AnnotationRevision: "v1@sha1:c0ffee"}
	holder := testenv.Must(o.holderOf(t.Context(), record.Name{Tag: "edge"}, ours, annotations))
	testenv.Equal(t, "its generation", holder.Generation, 7)
}
