package history_test

import (
	"fmt"
	"testing"
	"time"

	specs "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/viaduct-build/viaduct/internal/oci/registry"
	"github.com/viaduct-build/viaduct/internal/oci/verify"
	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/release/history"
	"github.com/viaduct-build/viaduct/internal/release/staging"
	"github.com/viaduct-build/viaduct/internal/store"
	"github.com/viaduct-build/viaduct/internal/sys/exitcode"
	. "github.com/viaduct-build/viaduct/internal/test/testenv"
	"github.com/viaduct-build/viaduct/manifest"
)

func stored(v string, commitTime int64, complete bool) *record.Release {
	source := record.Source{Version: v, CommitTime: time.Unix(commitTime, 0), Config: "config"}
	files := []record.File{{Name: "tool", SHA256: Sum("")}}
	return &record.Release{Schema: record.ReleaseSchema, Source: source, Complete: complete, Files: files}
}

func newHistory(t *testing.T, markers Files, releases ...*record.Release) history.Releases {
	dir := t.TempDir()
	Write(t, dir, markers)
	for _, r := range releases {
		Write(t, dir, Files{r.RecordKey(): string(record.Encode(r))})
	}
	return history.Releases{Store: store.NewFolder(dir, nil)}
}

func TestMarked(t *testing.T) {
	s := newHistory(t, Files{
		"plain": "v1\n", "url": "https://example.test/ci/v1/\r\n", "pending": "v2", "unknown": "v3", "damaged": "v4",
		"v4/release.json": "{",
		"hollow":          "v5", "v5/release.json": `{"schema": 1, "complete": true, "version": "v5"}`,
		"copied": "v6", "v6/release.json": string(record.Encode(stored("v1", 0, true))),
	}, stored("v1", 0, true), stored("v2", 0, false))
	for _, marker := range []string{"plain", "url"} {
		Equal(t, marker, Must(s.Marked(t.Context(), marker)).Version, "v1")
	}
	for marker, want := range map[string]string{
		"none":    "there is no marker none",
		"pending": "release v2 is not complete",
		"unknown": "has no release v3",
		"damaged": "v4/release.json cannot be read",
		"hollow":  "does not say what it was built from",
		"copied":  `it is the record of "v1"`,
	} {
		_, err := s.Marked(t.Context(), marker)
		Contains(t, fmt.Sprint(err), want)
		readable := marker != "damaged" && marker != "copied"
		Equal(t, marker+" is an answer, and no failure", exitcode.IsRefusal(err), readable)
	}
	s.Profile = "fast"
	_, err := s.Marked(t.Context(), "plain")
	Contains(t, fmt.Sprint(err), "has no release v1 in profile fast")
}

func TestReached(t *testing.T) {
	s := newHistory(t, nil, stored("aaaaaaa", 10, false), stored("ccccccc", 30, true), stored("v1.2.0+a", 10, true))
	for _, c := range []struct {
		marked, wanted string
		want           bool
	}{
		{"v1.2.0", "v1.2.0", true},
		{"v1.2.0", "1.2.0", true},
		{"v1.10.0", "v1.9.0", true},
		{"v1.2.0-rc.1", "v1.2.0", false},
		{"v1.2.0+b", "v1.2.0+a", true},
		{"v1.2.0+b", "v1.2.0+c", false},
		{"bbbbbbb", "aaaaaaa", true},
		{"bbbbbbb", "ccccccc", false},
		{"bbbbbbb", "ddddddd", false},
	} {
		reached := Must(s.Reached(t.Context(), stored(c.marked, 20, true), "m", c.wanted))
		Equal(t, c.marked+" has reached "+c.wanted, reached, c.want)
	}

	onBranch := stored("v9.0.0", 20, true)
	onBranch.Markers = []record.Marker{{Name: "m", Branch: "main"}}
	for wanted, want := range map[string]bool{"v1.2.0+a": true, "ccccccc": false, "v1.0.0": false, "9.0.0": true} {
		Equal(t, "a branch's marker has reached "+wanted, Must(s.Reached(t.Context(), onBranch, "m", wanted)), want)
	}
}

func TestCheckVersionTags(t *testing.T) {
	indexOf := func(v string) registry.Manifest {
		return Must(registry.ParseManifest(Must(manifest.Index(nil, map[string]string{specs.AnnotationVersion: v}))))
	}
	for _, c := range []struct {
		version, tag, holder string
		whole                bool
	}{
		{"1.2", "1.2", "1.2", true},
		{"1.2", "1.2", "", false},
		{"1.2", "1.2", "1.2.1", false},
		{"1.2", "1.2-alpine", "1.2.1", true},
		{"1.2", "1.2-alpine", "1.3", false},
		{"1.2", "latest", "1.3", true},
		{"dev", "dev", "", true},
	} {
		at := staging.InLayout(registry.NewLayout(t.TempDir(), nil), nil)
		at.Pushed = true
		if c.holder != "" {
			Check(t, Must(at.Images("app")).PutManifest(t.Context(), c.tag, indexOf(c.holder)))
		}
		release := stored(c.version, 0, true)
		release.Components = []record.Component{{Tags: []string{c.tag}, Digest: indexOf(c.version).Digest}}
		err := history.CheckVersionTags(t.Context(), at, release)
		Equal(t, fmt.Sprint(c, ": no error"), err == nil, c.whole)
		Equal(t, fmt.Sprint(c, ": a mismatch"), verify.IsMismatch(err), !c.whole)
	}
}

func TestWhyMissing(t *testing.T) {
	fast := stored("v2", 0, true)
	fast.Profile = "fast"
	s := newHistory(t, Files{"v3/profiles/half/shards/a.json": ""}, stored("v1", 0, true), fast)
	Equal(t, "without its v", s.WhyMissing(t.Context(), "1"), "; did you mean v1?")
	Equal(t, "a profile's", s.WhyMissing(t.Context(), "v2"), "; a profile has it, so pass --profile fast")
	Equal(t, "none's", s.WhyMissing(t.Context(), "v3"), "")
	Equal(t, "whose record it is", Must(s.FindInAnyProfile(t.Context(), "v2")).Profile, "fast")
	s.Profile = "fast"
	Contains(t, s.WhyMissing(t.Context(), "v1"), "leave out --profile")

	output := newHistory(t, Files{"release.json": string(record.Encode(fast))})
	Contains(t, output.WhyMissing(t.Context(), "v1"), "keeps only its last build")
}
