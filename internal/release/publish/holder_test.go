package publish_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/release/dist"
	"github.com/viaduct-build/viaduct/internal/release/publish"
	"github.com/viaduct-build/viaduct/internal/release/staging"
	"github.com/viaduct-build/viaduct/internal/test/fixture"
	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

var appLatest = record.Name{Repository: "example.test/ci/app", Tag: "latest"}

// sharing returns a preview that may move "latest" and the marker.
func sharing(version string) record.Spec {
	spec := fixture.Spec(version)
	spec.Preview = true
	spec.PreviewTags = []string{"latest"}
	spec.Markers[0].Preview = true
	return spec
}

// dyingAt returns a door that fails the calls whose description has the given text.
func (w *world) dyingAt(text string) *door {
	return &door{world: w, enter: func(what string, call func() error) error {
		if strings.Contains(what, text) {
			return errors.New("killed")
		}
		return call()
	}}
}

func TestPreviewsShareNamesAndStakeNoClaims(t *testing.T) {
	w := newWorld(false)
	for _, step := range []struct {
		spec record.Spec
		want string
	}{
		{spec: sharing("v3.0.0-pr.9"), want: "v3.0.0-pr.9"},
		{spec: sharing("v2.0.0-pr.1"), want: "v2.0.0-pr.1"},
		{spec: fixture.Spec("v1.0.0-rc.1"), want: "v1.0.0-rc.1"},
		{spec: sharing("v0.9.0-pr.2"), want: "v1.0.0-rc.1"},
	} {
		Check(t, tryRelease(t, w.door(), step.spec, "content"))
		Equal(t, "the tag after "+step.spec.Version, w.versionAt(appLatest), step.want)
		Equal(t, "the marker after "+step.spec.Version, w.objects["latest.txt"], step.want+"\n")
		Lacks(t, w.claimed(), "-pr.")
	}
}

func TestAPreviewTakesTheTagOfItsCommitOnlyFromAPreview(t *testing.T) {
	w := newWorld(true)
	byCommit := record.Name{Repository: appLatest.Repository, Tag: "sha-c0ffee"}
	for _, step := range [][2]string{
		{"v2.0.0-pr.1", "v2.0.0-pr.1"},
		{"v2.0.0-pr.2", "v2.0.0-pr.2"},
		{"v1.0.0-rc.1", "v1.0.0-rc.1"},
		{"v2.0.0-pr.3", "v1.0.0-rc.1"},
	} {
		spec := tagged(step[0], byCommit.Tag)
		spec.Preview = strings.Contains(spec.Version, "-pr.")
		Check(t, tryRelease(t, w.door(), spec, "content"))
		Equal(t, "after "+spec.Version, w.versionAt(byCommit), step[1])
	}
}

func TestAReleaseTakesTheRecordOfAPreviewAndKeepsIt(t *testing.T) {
	const v, key = "v1.0.0-rc.1", "v1.0.0-rc.1/release.json"
	w := newWorld(true)
	Check(t, tryRelease(t, w.door(), previewOf(v), "content"))
	Contains(t, fmt.Sprint(tryRelease(t, w.dyingAt("put example.test"), fixture.Spec(v), "content")), "killed")
	Equal(t, "the unfinished record is a preview's", w.record(v).IsPreview(), false)
	Contains(t, fmt.Sprint(tryRelease(t, w.door(), sharing(v), "content")), "no marker may name it yet")

	Check(t, tryRelease(t, w.door(), fixture.Spec(v), "content"))
	want := w.objects[key]
	Check(t, tryRelease(t, w.door(), previewOf(v), "content"))
	at := w.door().site()
	_, err := publish.Run(t.Context(), pass(t, at, previewOf(v), "other"), publish.To{
		Ledger: publish.Store(at.Store, force),
	})
	Contains(t, fmt.Sprint(err), "never replaces a release")
	Equal(t, "the record is the release's", w.objects[key] == want, true)
}

func TestOnlyItsOwnRerunFinishesTheReplacingOfAPreview(t *testing.T) {
	const v = "v2.0.0-rc.1"
	w := newWorld(true)
	Check(t, tryRelease(t, w.door(), previewOf(v), "preview"))
	Contains(t, fmt.Sprint(tryRelease(t, w.dyingAt("swap .claims"), fixture.Spec(v), "release")), "killed")
	w.tags[appLatest] = w.tags[record.Name{Repository: appLatest.Repository, Tag: v}] // it died just after this

	at := w.door().site()
	options := publish.Options{Holders: publish.Holders{Records: at.Store}}
	outcomes := func(spec record.Spec) string {
		moves := Must(unrecorded(publish.Tags(at.Images, options)).DryRun(t.Context(), spec))
		return fmt.Sprint(moves[0].Outcome, " ", moves[1].Outcome)
	}
	Equal(t, "an older release", outcomes(fixture.Spec("v1.0.0")), "create leave")
	Equal(t, "a preview", outcomes(sharing(v)), "keep keep")
}

func TestAForcedReleaseThatDiesStillReplacesThePreview(t *testing.T) {
	const v = "v1.0.0-rc.1"
	w := newWorld(true)
	Check(t, tryRelease(t, w.door(), previewOf(v), "preview"))
	for _, content := range []string{"first", "second"} {
		at := w.dyingAt("put example.test").site()
		_, err := publish.Run(t.Context(), pass(t, w.door().site(), fixture.Spec(v), content), everywhere(at, force))
		Contains(t, fmt.Sprint(err), "killed")
	}
	Check(t, tryRelease(t, w.door(), fixture.Spec(v), "second"))
}

func TestADamagedRecordOfAHolderNeedsForce(t *testing.T) {
	w, at := released(t, true, "v2.0.0")
	w.objects["v2.0.0/release.json"] = "damaged"
	for _, isForced := range []bool{false, true} {
		options := publish.Options{Force: isForced, Holders: publish.Holders{Records: at.Store}}
		_, err := unrecorded(publish.Tags(at.Images, options)).DryRun(t.Context(), fixture.Spec("v1.0.0"))
		Equal(t, "it goes on", err == nil, isForced)
	}
}

func TestDistKnowsWhichTagsAPreviewHasPushed(t *testing.T) {
	const v = "v1.0.0-rc.1"
	w, out := newWorld(true), Must(dist.Open(t.Context(), t.TempDir(), nil))
	defer out.Close()
	push := func(d *door, spec record.Spec, content string) string {
		at := staging.Site{Images: w.door().site().Images, Store: out.Store, Pushed: true}
		tags := publish.Tags(d.site().Images, publish.Options{Holders: publish.Holders{Records: out.Store}})
		files := publish.Files(at.Store, nil)
		to := publish.To{Destinations: []publish.Destination{files, tags}, Ledger: publish.Dist(out, nil)}
		_, err := publish.Run(t.Context(), pass(t, at, spec, content), to)
		return fmt.Sprint(err)
	}
	Equal(t, "the preview", push(w.door(), previewOf(v), "preview"), "<nil>")
	Contains(t, push(w.dyingAt("put example.test"), fixture.Spec(v), "release"), "killed")
	Equal(t, "the release", push(w.door(), fixture.Spec(v), "release"), "<nil>")
	Equal(t, "a preview of its content", push(w.door(), previewOf(v), "release"), "<nil>")
	Contains(t, push(w.door(), previewOf(v), "other"), "never replaces a release")

	local := publish.To{
		Destinations: []publish.Destination{publish.Files(out.Store, nil), publish.Layout(out)},
		Ledger:       publish.Dist(out, nil),
	}
	Must(publish.Run(t.Context(), pass(t, out.Site(), previewOf(v), "other"), local))
	Contains(t, push(w.door(), previewOf(v), "other"), "never replaces a release")
}

func TestTheFirstTagIsWrittenBeforeTheOthersOfItsVersion(t *testing.T) {
	w := newWorld(true)
	spec := fixture.Spec("v1.0.0")
	for i := range spec.Components {
		spec.Components[i].Tags = []string{"latest", "v1.0.0-alpine", "v1.0.0"}
	}
	Contains(t, fmt.Sprint(tryRelease(t, w.dyingAt("put example.test/ci/app:v1.0.0-"), spec, "content")), "killed")
	isLater := func(written string) bool { return strings.HasSuffix(written, ":v1.0.0") }
	Equal(t, "a later tag is written", slices.ContainsFunc(w.writes, isLater), false)
}

func TestAReleaseDropsTheStoredClaimOfADirtyVersion(t *testing.T) {
	w := newWorld(false)
	Check(t, tryRelease(t, w.door(), fixture.Spec("v0.9.0"), "content"))
	for key, claim := range w.objects {
		if strings.HasPrefix(key, record.ClaimsDir) && strings.HasSuffix(key, "-v0.9.0") {
			w.objects[strings.Replace(key, "v0.9.0", "v2.0.0-dirty", 1)] = claim
		}
	}
	Contains(t, w.claimed(), "-dirty")
	Check(t, tryRelease(t, w.door(), fixture.Spec("v1.0.0"), "content"))
	Lacks(t, w.claimed(), "-dirty")
}
