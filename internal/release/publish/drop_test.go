package publish_test

import (
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/release/publish"
	"github.com/viaduct-build/viaduct/internal/sys/progress"
	"github.com/viaduct-build/viaduct/internal/test/fixture"
	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

// claimed lists the versions that have claims on the tag "latest", and those that have on the marker.
func (w *world) claimed() string {
	var tags, markers []string
	for _, key := range slices.Sorted(maps.Keys(w.objects)) {
		_, version, _ := strings.Cut(path.Base(key), "-")
		if strings.HasPrefix(key, ".claims/tags/") {
			tags = append(tags, version)
		} else if strings.HasPrefix(key, ".claims/markers/") {
			markers = append(markers, version)
		}
	}
	return fmt.Sprint(tags, markers)
}

func releaseThrough(t *testing.T, d *door, spec record.Spec) (said string) {
	var out strings.Builder
	o := publish.Options{Log: progress.New(&out, progress.Options{})}
	Must(publish.Run(t.Context(), pass(t, d.site(), spec, "content"), everywhere(d.site(), o)))
	return out.String()
}

func TestClaimsThatCannotMatterAreDropped(t *testing.T) {
	w, _ := released(t, false, "v1.0.0", "v1.2.0", "v1.1.0", "v1.3.0")
	Equal(t, "claims", w.claimed(), "[v1.3.0] [v1.3.0]")

	withoutAPI := fixture.Spec("v1.4.0")
	withoutAPI.Components = withoutAPI.Components[:1]
	releaseThrough(t, w.door(), withoutAPI)
	Equal(t, "claims, where one has a slot that ours lacks", w.claimed(), "[v1.3.0 v1.4.0] [v1.4.0]")

	w.writes = nil
	releaseThrough(t, w.door(), fixture.Spec("v1.3.0"))
	Equal(t, "writes of a rerun that has lost a slot", fmt.Sprint(w.writes), "[]")
}

func TestABacklogGoesBitByBit(t *testing.T) {
	w, _ := released(t, true, "v1.0.0")
	for key, content := range maps.Clone(w.objects) {
		for n := range 300 {
			if strings.HasPrefix(key, ".claims/") {
				w.objects[fmt.Sprintf("%s/%d-v0.%[2]d.0", path.Dir(key), n)] = content
			}
		}
	}
	count := func() int { return strings.Count(w.claimed(), "v") }
	releaseThrough(t, w.door(), fixture.Spec("v1.0.0"))
	Equal(t, "claims after a rerun", count(), 301)
	releaseThrough(t, w.door(), fixture.Spec("v1.1.0"))
	Equal(t, "claims after a release", count(), 102)
	releaseThrough(t, w.door(), fixture.Spec("v1.2.0"))
	Equal(t, "claims after another", w.claimed(), "[v1.2.0] []")
}

func TestADropFailsNoRelease(t *testing.T) {
	for refusal, warns := range map[error]bool{errors.New("denied"): true, errors.ErrUnsupported: false} {
		w, _ := released(t, true, "v1.0.0")
		d := w.door()
		d.enter = func(what string, call func() error) error {
			if !strings.HasPrefix(what, "delete .claims") {
				return call()
			}
			Equal(t, "the marker when a claim is dropped", w.objects["latest.txt"], "v1.1.0\n")
			return refusal
		}
		said := releaseThrough(t, d, fixture.Spec("v1.1.0"))
		Equal(t, "it warns", strings.Contains(said, "old claims are left"), warns)
		Equal(t, "claims", w.claimed(), "[v1.0.0 v1.1.0] []")
	}
}

// An older run that cannot see our claim takes the name from us, and keeps it.
func TestAHiddenClaimIsNoticed(t *testing.T) {
	for hiddenLists, warns := range map[int]bool{1: false, 100: true} {
		w, _ := released(t, true, "v1.0.0")
		older := maps.Clone(w.tags)
		d := w.door()
		d.enter = func(what string, call func() error) error {
			if !strings.HasPrefix(what, "list .claims/tags") || hiddenLists == 0 {
				return call()
			}
			hiddenLists--
			maps.Copy(w.tags, older)
			return nil
		}
		said := releaseThrough(t, d, fixture.Spec("v1.1.0"))
		Equal(t, "it warns", strings.Contains(said, "does not list what is written"), warns)
		Equal(t, "latest", w.versionAt(record.Name{Repository: "example.test/ci/app", Tag: "latest"}), "v1.1.0")
	}
}

func TestATagThatMovesMeanwhileIsJudgedAgain(t *testing.T) {
	w, at := released(t, true, "v1.0.0")
	newer := pass(t, at, tagged("v3.0.0", "latest"), "content")
	d := w.door()
	d.enter = func(what string, call func() error) error {
		if strings.HasPrefix(what, "swap .claims/") { // by a run that leaves no claim
			Must(publish.Run(t.Context(), newer, unrecorded(publish.BareTags(at.Images))))
		}
		return call()
	}
	releaseThrough(t, d, fixture.Spec("v2.0.0"))
	Equal(t, "latest", w.versionAt(record.Name{Repository: "example.test/ci/app", Tag: "latest"}), "v3.0.0")
}
