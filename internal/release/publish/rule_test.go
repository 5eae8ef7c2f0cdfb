package publish_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/release/gate"
	"github.com/viaduct-build/viaduct/internal/release/publish"
	"github.com/viaduct-build/viaduct/internal/sys/progress"
	"github.com/viaduct-build/viaduct/internal/test/fixture"
	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

// commitAt returns the spec of a commit at some second. With a branch, its marker and "latest" belong to that.
func commitAt(version string, second int64, branch string) record.Spec {
	spec := fixture.SpecAt(version, time.Unix(second, 0).UTC())
	if branch != "" {
		spec.Markers[0].Branch = branch
		spec.TagBranches = map[string]string{"latest": branch}
	}
	return spec
}

func TestNamesOfABranchGoByCommitTime(t *testing.T) {
	const afterTag = "v2.9.0-36-gabc1234"
	for _, c := range []struct {
		ours          string
		second        int64
		branch        string
		holder, warns string
	}{
		{afterTag, 30, "main", afterTag, ""},
		{afterTag, 10, "main", "v2.9.1", ""},
		{"v3.0.0", 10, "main", "v2.9.1", "the later commit wins"},
		{"v3.0.0", 20, "main", "v3.0.0", ""},
		{afterTag, 30, "", "v2.9.1", `give it "branch: main"`},
		{afterTag, 10, "", "v2.9.1", ""},
		{"v2.8.5", 30, "", "v2.9.1", ""}, // a backport
	} {
		for _, atomic := range []bool{true, false} {
			w, at := released(t, atomic)
			var said strings.Builder
			to := func() publish.To {
				return everywhere(at, publish.Options{Log: progress.New(&said, progress.Options{})})
			}
			// The first leaves claims, which the second must order as it does the names.
			Must(publish.Run(t.Context(), pass(t, at, commitAt("v2.9.1", 20, ""), "content"), to()))
			Must(publish.Run(t.Context(), pass(t, at, commitAt(c.ours, c.second, c.branch), "content"), to()))
			Equal(t, fmt.Sprint(c, ": the marker"), w.objects["latest.txt"], c.holder+"\n")
			latest := record.Name{Repository: "example.test/ci/app", Tag: "latest"}
			Equal(t, fmt.Sprint(c, ": the tag"), w.versionAt(latest), c.holder)
			Equal(t, fmt.Sprint(c, ": it warns"), strings.Contains(said.String(), "warning"), c.warns != "")
			if c.warns != "" {
				Equal(t, "warnings, for the tag and the marker", strings.Count(said.String(), c.warns), 2)
			}
		}
	}
}

func TestAMarkerThatCannotBeReadIsNotTaken(t *testing.T) {
	const unreadable = `"viaduct marker set --force latest.txt`
	for content, want := range map[string]string{
		"":                              unreadable,
		"\n":                            unreadable,
		"v2":                            unreadable,
		"v2.":                           unreadable,
		"v2.1":                          unreadable,
		"v2.1\n":                        unreadable,
		"v2.10.":                        unreadable,
		"v3.0.0-4":                      unreadable,
		"hello\n":                       unreadable,
		"\x00\x00\x00":                  unreadable,
		"https://example.test/c":        unreadable,
		"<html><p>Not found</p></html>": unreadable,
		// Another tool's, or a release whose record has been pruned:
		"v2.9.0":                        "moved",
		"v2.9.0-4-gabc1234\r\n":         "moved",
		"https://example.test/v2.9.0\n": "moved",
		"abc1234\n":                     "moved",
		"v4.0.0":                        "stayed",
	} {
		w, at := released(t, true, "v2.10.0")
		w.objects["latest.txt"] = content
		passed := pass(t, at, fixture.Spec("v3.0.0"), "content")
		w.writes = nil
		_, err := publish.Run(t.Context(), passed, everywhere(at, publish.Options{}))
		Contains(t, fmt.Sprintf("%q: %s", content, result(err, w.objects["latest.txt"] != content)), want)
		Equal(t, "it writes, and fails", err != nil && len(w.writes) > 0, false)

		stored := Must(gate.Released(t.Context(), at, w.record("v2.10.0")))
		Check(t, publish.SetMarker(t.Context(), stored, record.Marker{Name: "latest.txt"}, force))
		Equal(t, "after the cure", w.objects["latest.txt"], "v2.10.0\n")
	}
}

func TestWhatTakesABranchsMarkerSaysSo(t *testing.T) {
	for says, next := range map[string]record.Spec{
		"latest.txt goes from v2.9.0 to abc1234, which is no version": commitAt("abc1234", 30, "main"),
		"latest.txt belonged to the branch main in release v2.9.0":    commitAt("v2.9.1", 30, ""),
	} {
		_, at := released(t, true)
		var said strings.Builder
		for _, spec := range []record.Spec{commitAt("v2.9.0", 20, "main"), next} {
			to := everywhere(at, publish.Options{Log: progress.New(&said, progress.Options{})})
			Must(publish.Run(t.Context(), pass(t, at, spec, "content"), to))
		}
		Contains(t, said.String(), says)
	}
}

func TestTheAdviceForAVersionAfterADateTag(t *testing.T) {
	_, at := released(t, true, "v1.0.0")
	passed := pass(t, at, fixture.Spec("20260101-1-gabc1234"), "content")
	_, err := publish.Run(t.Context(), passed, everywhere(at, publish.Options{}))
	Contains(t, fmt.Sprint(err), "gitTagPrefix")
}
