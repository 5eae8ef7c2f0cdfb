package release

import (
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	"github.com/viaduct-build/viaduct/internal/config"
	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/release/history"
	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

// rival is a run that races with the prune of an old build.
type rival struct {
	run func(Services) error
	// check asserts what the run has promised by succeeding.
	check func()
}

func historyOf(r *pruneRig, s Services) history.Releases {
	return Must(OpenHistory(r.t.Context(), s, r.location, ""))
}

var rivals = map[string]func(r *pruneRig, old *record.Release) rival{
	"a release": func(r *pruneRig, _ *record.Release) rival {
		built := r.shard(r.build(3))
		var result Result
		run := func(s Services) (err error) {
			result, err = r.publish(s, built)
			Check(r.t, err)
			return err
		}
		return rival{run: run, check: func() { r.checkWhole(result.Release) }}
	},
	"a rerun with one more marker": func(r *pruneRig, old *record.Release) rival {
		spec := r.build(1)
		spec.Markers = append(spec.Markers, record.Marker{Name: "green.txt", Content: old.Version})
		built := r.shard(spec)
		run := func(s Services) error {
			_, err := r.publish(s, built)
			return err
		}
		return rival{run: run, check: func() { r.checkWhole(old) }}
	},
	"marker set": func(r *pruneRig, old *record.Release) rival {
		run := func(s Services) error {
			return SetMarker(r.t.Context(), s, historyOf(r, s), record.Marker{Name: "green.txt"}, old.Version, false)
		}
		return rival{run: run, check: func() { r.checkWhole(old) }}
	},
	"promote": func(r *pruneRig, old *record.Release) rival {
		p := Promotion{
			Version: old.Version,
			To:      r.proxy.Host + "/prod",
			Project: func() (*config.Project, error) { return nil, config.ErrNoFile },
		}
		run := func(s Services) error {
			_, err := Promote(r.t.Context(), s, historyOf(r, s), p)
			return err
		}
		check := func() {
			for _, platform := range []string{"linux/amd64", "linux/arm64"} {
				Must(r.registry.Image("prod/app:"+old.Version, platform).RawConfigFile())
			}
		}
		return rival{run: run, check: check}
	},
	"a yank of the newer build": func(r *pruneRig, _ *record.Release) rival {
		run := func(s Services) error {
			_, err := Yank(r.t.Context(), s, historyOf(r, s), YankOptions{Version: r.build(2).Version, Reason: "bad"})
			return err
		}
		check := func() {
			Lacks(r.t, Must(r.history("").Marker(r.t.Context(), "latest.txt")).Content, r.build(2).Version)
		}
		return rival{run: run, check: check}
	},
}

// interrupt runs the whole of inner just before the nth write of outer. It reports false if outer has fewer writes.
func (r *pruneRig) interrupt(n int64, outer, inner func(Services)) bool {
	var writes atomic.Int64
	other := r.newRun()
	beforeWrite := func(string) error {
		if writes.Add(1) == n {
			inner(other)
		}
		return nil
	}
	r.proxy.Set(On(Writes, func(w http.ResponseWriter, request *http.Request, next http.Handler) {
		_ = beforeWrite("")
		next.ServeHTTP(w, request)
	}))
	defer r.proxy.Set(nil)
	outer(r.hooked(beforeWrite))
	return writes.Load() >= n
}

// checkEveryName asserts that each marker, and the moving tag, names a whole release.
func (r *pruneRig) checkEveryName() {
	r.t.Helper()
	for name := range Must(history.Scan(r.t.Context(), r.store, nil)).Markers {
		release, err := r.history("").Marked(r.t.Context(), name)
		Check(r.t, err)
		r.checkWhole(release)
	}
	if r.registry.Digest("ci/app:latest") != "" {
		version := record.RankOf(Must(r.registry.Index("ci/app:latest").IndexManifest()).Annotations).Version
		release, err := r.history("").Record(r.t.Context(), version)
		Check(r.t, err)
		r.checkWhole(release)
	}
}

func raceWithPrune(t *testing.T, newRival func(*pruneRig, *record.Release) rival, isPruneOuter bool, n int64) bool {
	t.Log("before write", n)
	r := newPruneRig(t, LikeDistribution)
	old := r.release(r.build(1))
	r.release(r.build(2))
	other := newRival(r, old)

	var failure error
	outer := func(s Services) { failure = other.run(s) }
	today := r.pruning(1)
	today.Now = time.Now()
	inner := func(s Services) { Must(Prune(t.Context(), s, today)) }
	if isPruneOuter {
		outer, inner = inner, outer
	}
	if !r.interrupt(n, outer, inner) {
		return false
	}
	r.checkEveryName()
	if failure == nil {
		other.check()
	}
	Check(t, r.prune(1).Refusal())
	r.checkEveryName()
	return true
}

func TestPruneRacesWithOtherRuns(t *testing.T) {
	t.Parallel()
	stride := int64(4)
	if Long {
		stride = 1
	}
	for name, newRival := range rivals {
		for order, isPruneOuter := range map[string]bool{name + " during prune": true, "prune during " + name: false} {
			t.Run(order, func(t *testing.T) {
				t.Parallel()
				n := int64(1)
				for !t.Failed() && raceWithPrune(t, newRival, isPruneOuter, n) {
					n += stride
				}
				Equal(t, "any race was run", n > 1, true)
			})
		}
	}
}
