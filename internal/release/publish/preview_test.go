package publish_test

import (
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/release/gate"
	"github.com/viaduct-build/viaduct/internal/release/publish"
	"github.com/viaduct-build/viaduct/internal/test/fixture"
	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

func tryRelease(t *testing.T, d *door, spec record.Spec, content string) error {
	o := publish.Options{Holders: publish.Holders{Records: d.site().Store}}
	_, err := publish.Run(t.Context(), pass(t, d.world.door().site(), spec, content), everywhere(d.site(), o))
	return err
}

func previewOf(version string) record.Spec {
	spec := fixture.Spec(version)
	spec.Preview = true
	spec, _, _ = spec.Pushed()
	return spec
}

func TestAReleaseThatDiesWhileItReplacesAPreviewIsFinished(t *testing.T) {
	const v = "v1.0.0-rc.1"
	for survived, finished := 0, false; !finished; survived++ {
		w := newWorld(true)
		Check(t, tryRelease(t, w.door(), previewOf(v), "preview"))
		dying := w.door()
		var calls atomic.Int32
		dying.enter = func(_ string, call func() error) error {
			if int(calls.Add(1)) > survived {
				return errors.New("killed")
			}
			return call()
		}
		finished = tryRelease(t, dying, fixture.Spec(v), "release") == nil
		if !w.record(v).IsPreview() {
			Contains(t, fmt.Sprint(tryRelease(t, w.door(), previewOf(v), "third")), "never replaces a release")
		}
		Check(t, tryRelease(t, w.door(), fixture.Spec(v), "release"))
		release := w.record(v)
		Equal(t, "it is complete", release.Complete, true)
		Equal(t, "it speaks of a preview", release.Preview || release.ReplacesPreview, false)
		Contains(t, fmt.Sprint(tryRelease(t, w.door(), fixture.Spec(v), "other")), "with other content")
	}
}

func TestClaimsKeepTheOrderOfABranch(t *testing.T) {
	for _, atomic := range []bool{true, false} {
		w := newWorld(atomic)
		parent, child := commitAt("v1.0.0-1-gaaaaaaa", 500, "main"), commitAt("v1.0.0-2-gbbbbbbb", 380, "main")
		parent.Generation, child.Generation = 500, 501
		latest := record.Name{Repository: "example.test/ci/app", Tag: "latest"}
		Check(t, tryRelease(t, w.door(), parent, "content"))
		for _, spec := range []record.Spec{child, parent} {
			Check(t, tryRelease(t, w.door(), spec, "content"))
			Equal(t, "the marker", w.objects["latest.txt"], child.Version+"\n")
			Equal(t, "the tag", w.versionAt(latest), child.Version)
		}
		Contains(t, fmt.Sprint(w.objects), "/380.501-"+child.Version)
		Lacks(t, w.claimed(), parent.Version)
	}
}

func TestAReleaseTakesItsNamesBackFromAStoredDirtyClaim(t *testing.T) {
	w := newWorld(false)
	w.objects["latest.txt"] = "v1.0.0-dirty\n"
	w.objects[".claims/markers/latest.txt/1000000000-v1.0.0-dirty"] = `{"latest.txt": "v1.0.0-dirty\n"}`
	Check(t, tryRelease(t, w.door(), fixture.Spec("v1.0.0"), "content"))
	Equal(t, "the marker", w.objects["latest.txt"], "v1.0.0\n")
}

func TestAPreviewThatAReleaseOvertakesLeavesItWhole(t *testing.T) {
	const v = "v1.0.0-rc.1"
	for content, want := range map[string]string{"release": "<nil>", "preview": "another run has replaced"} {
		w := newWorld(true)
		var once sync.Once
		var released string
		slow := w.door()
		slow.enter = func(what string, call func() error) error {
			err := call()
			if what == "swap "+v+"/release.json" {
				once.Do(func() {
					Check(t, tryRelease(t, w.door(), fixture.Spec(v), "release"))
					released = w.objects[v+"/tool"]
				})
			}
			return err
		}
		err := tryRelease(t, slow, previewOf(v), content)
		Equal(t, "the release's file", w.objects[v+"/tool"], released)
		Equal(t, "the record is a preview's", w.record(v).IsPreview(), false)
		Contains(t, fmt.Sprint(err), want)
	}
}

func TestAPreviewKeepsItsProvenanceOffARelease(t *testing.T) {
	const v, provenance = "v1.0.0-rc.1", "v1.0.0-rc.1/provenance.intoto.json"
	w := newWorld(true)
	at := w.door().site()
	attested := func(spec record.Spec) gate.Passed {
		spec.Attest.Provenance = true
		return pass(t, at, spec, "content")
	}
	preview := attested(previewOf(v)) // its gates end before the release starts
	Must(publish.Run(t.Context(), attested(fixture.Spec(v)), everywhere(at, publish.Options{})))
	want := w.objects[provenance]
	Contains(t, want, "subject")
	Must(publish.Run(t.Context(), preview, everywhere(at, publish.Options{})))
	Equal(t, "the provenance is the release's", w.objects[provenance] == want, true)
}

func TestAPreviewWithoutARecordToAsk(t *testing.T) {
	for _, c := range []struct {
		tag, holder, ours string
		isAsked, force    bool // isAsked: the tag is from the command line, or has "preview: true"
		want              string
	}{
		{tag: "abc1234", holder: "abc1234", ours: "abc1234", want: "never replaces a release"},
		{tag: "abc1234", holder: "abc1234", ours: "abc1234", force: true, want: "moved"},
		{tag: "abc1234", holder: "abc1234", ours: "abc1234", isAsked: true, want: "never replaces a release"},
		{tag: "v1.0.0-rc.1", holder: "v1.0.0-rc.1", ours: "v2-dirty", isAsked: true, want: "is the own tag of release"},
		{tag: "v1.0.0", holder: "v1.0.0", ours: "v2-dirty", isAsked: true, force: true, want: "is the own tag"},
		{tag: "edge", holder: "v3.0.0-pr.1", ours: "v2.0.0-pr.2", isAsked: true, want: "moved"},
		{tag: "edge", holder: "v3.0.0", ours: "v2.0.0-pr.2", isAsked: true, want: "stayed"},
		{tag: "dev", holder: "dev", ours: "dev", isAsked: true, want: "moved"},
		{tag: "sha-c0ffee", holder: "v1.0.0-rc.1", ours: "v2.0.0-pr.2", want: "stayed"},
		{tag: "v1-dirty", holder: "", ours: "v1-dirty", want: "moved"},
	} {
		w := newWorld(true)
		at := w.door().site()
		theirs := pass(t, at, tagged(c.holder, c.tag), "theirs")
		Must(publish.Run(t.Context(), theirs, unrecorded(publish.BareTags(at.Images))))
		spec := tagged(c.ours, c.tag)
		spec.Preview = true
		if c.isAsked {
			spec.PreviewTags = []string{c.tag}
		}
		passed := pass(t, at, spec, "ours")
		_, err := publish.Run(t.Context(), passed, unrecorded(publish.Tags(at.Images, publish.Options{Force: c.force})))
		ours := passed.Release().Tags()[0]
		got := result(err, w.tags[ours.Name] == ours.Digest)
		Contains(t, fmt.Sprintf("%s from %s to %s: %s", c.tag, c.holder, c.ours, got), c.want)
	}
}

func TestAPreviewsRecordSpeaksOnlyForItsOwnTags(t *testing.T) {
	const v = "v1.0.0-rc.1"
	t.Run("in another registry", func(t *testing.T) {
		w := newWorld(true)
		at := w.door().site()
		theirs := pass(t, at, fixture.Spec(v), "released without this store")
		Must(publish.Run(t.Context(), theirs, unrecorded(publish.BareTags(at.Images))))
		preview := previewOf(v)
		preview.Registry = "other.test"
		Check(t, tryRelease(t, w.door(), preview, "preview"))
		Contains(t, fmt.Sprint(tryRelease(t, w.door(), fixture.Spec(v), "other")), "with other content")
	})
	t.Run("in another profile", func(t *testing.T) {
		w := newWorld(true)
		preview := previewOf(v)
		preview.Profile = "pr"
		Check(t, tryRelease(t, w.door(), preview, "content"))
		Check(t, tryRelease(t, w.door(), fixture.Spec(v), "content"))
		Contains(t, fmt.Sprint(tryRelease(t, w.door(), preview, "other")), "never replaces a release")
	})
}

func TestForceLetsNoPreviewReplaceADamagedRecord(t *testing.T) {
	const v = "v1.0.0-rc.1"
	w, at := released(t, true)
	w.objects[v+"/release.json"] = "damaged"
	_, foreseen := everywhere(at, force).DryRun(t.Context(), previewOf(v))
	_, err := publish.Run(t.Context(), pass(t, at, previewOf(v), "content"), everywhere(at, force))
	Equal(t, "the run fails", err != nil, true)
	Equal(t, "the plan fails", foreseen != nil, true)
	Equal(t, "the record", w.objects[v+"/release.json"], "damaged")
}

func TestAPreviewIsNotToldToForceItsWayIntoARecord(t *testing.T) {
	const v = "v1.0.0-rc.1"
	w, _ := released(t, true, v)
	preview := previewOf(v)
	preview.Registry = "other.test"
	refusal := fmt.Sprint(tryRelease(t, w.door(), preview, "content"))
	Contains(t, refusal, "as a release to example.test/ci")
	Lacks(t, refusal, "--force")
}
