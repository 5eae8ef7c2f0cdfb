package release

import (
	"errors"
	"fmt"
	"net/http"
	"sync/atomic"
	"testing"

	"github.com/viaduct-build/viaduct/internal/record"
	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

func (r *pruneRig) yankAndDelete(release *record.Release) Yanked {
	o := YankOptions{Version: release.Version, Reason: "bad", Delete: true}
	return Must(Yank(r.t.Context(), r.newRun(), r.history(release.Profile), o))
}

func TestATagThatHeldUpADeleteKeepsItsImages(t *testing.T) {
	t.Parallel()
	for name, deleteProfile := range map[string]func(*pruneRig, *record.Release){
		"yank":  func(r *pruneRig, fast *record.Release) { Check(r.t, r.yankAndDelete(fast).LeftBehind()) },
		"prune": func(r *pruneRig, _ *record.Release) { Check(r.t, r.prune(1).Refusal()) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newPruneRig(t, LikeDistribution)
			full := r.release(r.build(1))
			fast := r.release(asProfile(r.build(1)))
			r.release(r.build(2))
			r.release(asProfile(r.build(2)))
			r.tagByHand(full.Components[0].Subjects()[0], "prod")
			Contains(t, fmt.Sprint(r.yankAndDelete(full).LeftBehind()), "app:prod names it")

			deleteProfile(r, fast)
			Equal(t, "the profile's tag", r.registry.Digest("ci/app:"+fast.Version+"-fast"), "")
			for _, subject := range manifestsOf(full) {
				Equal(t, "what prod needs", r.registry.Digest(r.path(subject.String())), subject.Digest.String())
			}
		})
	}
}

func TestTheLastProfileToBeDeletedTakesTheSharedImages(t *testing.T) {
	t.Parallel()
	r := newPruneRig(t, LikeDistribution)
	full := r.release(r.build(1))
	fast := r.release(asProfile(r.build(1)))
	Check(t, r.yankAndDelete(full).LeftBehind())
	r.checkWhole(fast)
	Check(t, r.yankAndDelete(fast).LeftBehind())
	Equal(t, "what the registry holds", fmt.Sprint(r.standIn.Contents()), "[]")
}

func TestAnUndoThatADeleteOvertakesIsRefused(t *testing.T) {
	t.Parallel()
	r := newPruneRig(t, LikeDistribution)
	r.release(r.build(1))
	bad := r.release(r.build(2))
	o := YankOptions{Version: bad.Version, Reason: "bad"}
	Must(Yank(t.Context(), r.services, r.history(""), o))

	var isOvertaken atomic.Bool
	from := r.history("")
	from.Store = hookedStore{Store: r.store, before: func(key string) error {
		if key == bad.YankKey() && !isOvertaken.Swap(true) {
			Check(t, r.yankAndDelete(bad).LeftBehind())
		}
		return nil
	}}
	_, err := UndoYank(t.Context(), r.services, from, o)
	Contains(t, fmt.Sprint(err), "cannot be restored")
	Contains(t, fmt.Sprint(r.history("").RefuseYanked(t.Context(), bad.Version)), "it is deleted too")
	r.checkEveryName()
}

func TestADeletedReleaseStaysDeletedThroughAnotherYank(t *testing.T) {
	t.Parallel()
	r := newPruneRig(t, LikeDistribution)
	bad := r.release(r.build(1))
	o := YankOptions{Version: bad.Version}
	_, err := Yank(t.Context(), r.services, r.history(""), o)
	Equal(t, "whether a reason is wanted", errors.Is(err, ErrNoReason), true)

	r.yankAndDelete(bad)
	Must(Yank(t.Context(), r.services, r.history(""), o))
	_, err = UndoYank(t.Context(), r.services, r.history(""), o)
	Contains(t, fmt.Sprint(err), "cannot be restored")
}

func TestADeleteWaitsForWhatItCannotRead(t *testing.T) {
	t.Parallel()
	r := newPruneRig(t, LikeDistribution)
	full := r.release(r.build(1))
	fast := r.release(asProfile(r.build(1)))
	Write(t, r.location, Files{fast.RecordKey(): "{"})
	Contains(t, fmt.Sprint(r.yankAndDelete(full).LeftBehind()), "has a damaged record")

	Write(t, r.location, Files{fast.RecordKey(): string(record.Encode(fast))})
	r.proxy.Set(Refuse("/tags/list", http.StatusNotFound, "NAME_UNKNOWN"))
	_, err := Yank(t.Context(), r.services, r.history(""), YankOptions{Version: full.Version, Delete: true})
	Contains(t, fmt.Sprint(err), "are not known")
	Equal(t, "the version's tag", r.registry.Digest("ci/app:"+full.Version), full.Components[0].Digest.String())
}

func TestAnotherProfileInheritsNoName(t *testing.T) {
	t.Parallel()
	r := newPruneRig(t, LikeDistribution)
	good := r.release(r.build(1))
	other := r.build(2)
	other.Profile = "fast"
	r.release(other)
	bad := r.release(r.build(3))
	Must(Yank(t.Context(), r.services, r.history(""), YankOptions{Version: bad.Version, Reason: "bad"}))
	Equal(t, "the tag", r.registry.Digest("ci/app:latest"), good.Components[0].Digest.String())
	Equal(t, "the marker", Must(r.history("").Marker(t.Context(), "latest.txt")).Version, good.Version)
}

func TestAYankLeavesATagThatAnotherProfileHas(t *testing.T) {
	t.Parallel()
	r := newPruneRig(t, LikeDistribution)
	full := r.release(r.build(1))
	fast := r.release(asProfile(r.build(1))).Components[0]
	r.tagByHand(fast.Subjects()[0], "latest")
	Must(Yank(t.Context(), r.services, r.history(""), YankOptions{Version: full.Version, Reason: "bad"}))
	Equal(t, "the tag", r.registry.Digest("ci/app:latest"), fast.Digest.String())
}
