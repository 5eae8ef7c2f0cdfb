package publish_test

import (
	"errors"
	"fmt"
	"sync/atomic"
	"testing"

	"github.com/viaduct-build/viaduct/internal/fixture"
	"github.com/viaduct-build/viaduct/internal/publish"
	"github.com/viaduct-build/viaduct/internal/record"
	. "github.com/viaduct-build/viaduct/internal/testenv"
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
