package record_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/viaduct-build/viaduct/internal/record"
	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

func TestWhatAPreviewWrites(t *testing.T) {
	tags := []string{"latest", "edge", "sha-c0ffee1", "debug-v1-dirty", "v1-pr"}
	for v, want := range map[string]string{
		"v1-dirty": "[edge debug-v1-dirty] [] [{shared  true}] []",
		"v1-pr":    "[edge sha-c0ffee1 v1-pr] [] [{shared  true}] [chart]",
	} {
		spec := record.Spec{
			Source: record.Source{Version: v, Commit: "c0ffee123", Preview: true},
			Components: []record.ComponentSpec{{
				Tags:    tags,
				Targets: []record.TargetSpec{{ArchTags: []record.Name{{Tag: "latest"}}}},
			}},
			Markers:   []record.Marker{{Name: "stable"}, {Name: "shared", Preview: true}},
			Templates: record.Templates{Charts: []record.ChartSpec{{Tags: []string{"chart"}}}},
			Standing:  record.Standing{PreviewTags: []string{"edge"}},
			Places:    record.Places{AddedRegistries: []string{"more"}, Page: &record.Page{Tag: v}},
		}
		kept, _, notes := spec.Pushed()
		c := kept.Components[0]
		got := fmt.Sprint(c.Tags, c.Targets[0].ArchTags, kept.Markers, kept.Templates.Charts[0].Tags)
		Equal(t, v, strings.ReplaceAll(got, "   ", "  "), want)
		Equal(t, "it goes further", kept.Page != nil || len(kept.Extras()) > 0, false)
		Contains(t, fmt.Sprint(notes), "the tag latest", "stable", "more", "the release page")
		Equal(t, "the spec's own tags", len(spec.Components[0].Tags), len(tags))
	}
}

func TestRefusal(t *testing.T) {
	const notItsCommit = "would not be made from its commit"
	for _, c := range []struct {
		source   record.Source
		standing record.Standing
		want     string
	}{
		{source: record.Source{Version: "v1.0.0"}, standing: record.Standing{GitTag: "v1.0.0"}, want: "<nil>"},
		{source: record.Source{Version: "v1.0.0", Dirty: true}, want: notItsCommit},
		{source: record.Source{Version: "v1.0.0", Edits: "of an older shard"}, want: notItsCommit},
		{source: record.Source{Version: "v1", Dirty: true}, standing: record.Standing{AllowDirty: true}, want: "<nil>"},
		{source: record.Source{Version: "v1-dirty", Dirty: true}, want: "<nil>"},
		{
			source:   record.Source{Version: "v1-dirty", Dirty: true},
			standing: record.Standing{DirtiedByBefore: true},
			want:     notItsCommit,
		},
		{source: record.Source{Version: "v1-dirty"}, standing: record.Standing{GitTag: "v1"}, want: "for the tag v1"},
		{source: record.Source{Version: "v1.0.0"}, standing: record.Standing{PullRequest: true}, want: "final version"},
		{
			source:   record.Source{Version: "pr-1", Dirty: true, Preview: true},
			standing: record.Standing{PullRequest: true, DirtiedByBefore: true},
			want:     "<nil>",
		},
	} {
		Contains(t, fmt.Sprint(record.Spec{Source: c.source, Standing: c.standing}.Refusal()), c.want)
	}
}

func TestADirtyPullRequestGetsNoTagOfItsCommit(t *testing.T) {
	spec := record.Spec{
		Source:     record.Source{Version: "pr-7", Commit: "c0ffee123", Preview: true, Dirty: true},
		Components: []record.ComponentSpec{{Tags: []string{"pr-7", "sha-c0ffee1"}, Targets: []record.TargetSpec{{}}}},
	}
	kept, _, _ := spec.Pushed()
	Equal(t, "its tags", fmt.Sprint(kept.Components[0].Tags), "[pr-7]")
	trial, _, _ := spec.Under([]string{"try"}).Pushed()
	Equal(t, "those of a trial", fmt.Sprint(trial.Components[0].Tags), "[try]")
}

func TestACommitOffTheDefaultBranchLeavesTheDefaultMarker(t *testing.T) {
	spec := record.Spec{
		Markers:    []record.Marker{{Name: "latest-ci.txt"}},
		OffDefault: "main",
		IsOn:       map[string]bool{"main": true}, // another shard has fetched later
	}
	kept := spec.OnItsBranches()
	Equal(t, "markers", len(kept.Markers), 0)
	Equal(t, "its branch", kept.OffBranch[0].Branch, "main")
}

func TestFirstTag(t *testing.T) {
	for tags, want := range map[string]string{
		"":                         "",
		"latest edge":              "latest",
		"latest 1.0.0-slim v1.0.0": "1.0.0-slim",
	} {
		Equal(t, "of "+tags, record.FirstTag(strings.Fields(tags), "v1.0.0"), want)
	}
}
