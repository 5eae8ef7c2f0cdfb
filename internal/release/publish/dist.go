package publish

import (
	"context"

	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/release/dist"
	"github.com/viaduct-build/viaduct/internal/release/gate"
	"github.com/viaduct-build/viaduct/internal/release/history"
	"github.com/viaduct-build/viaduct/internal/store"
	"github.com/viaduct-build/viaduct/internal/sys/progress"
)

// Dist returns the ledger of a release that has no store. dist/ is plain output: each release replaces the last one, in
// any order of versions.
func Dist(out *dist.Folder, log *progress.Log) Ledger {
	always := func(context.Context, history.Releases, record.Marker, bid, history.Marker) (action, error) {
		return move, nil
	}
	return output{out: out, markers: markers{store: out.Store, log: log, local: true, rule: always}}
}

type output struct {
	markers
	out *dist.Folder
}

func (l output) reserve(ctx context.Context, passed gate.Passed) error {
	if passed.Partial() {
		return errPartial
	}
	release := pending(passed)
	if err := firstConflict(l.decide(ctx, built(release))); err != nil {
		return err
	}
	// Retire may delete this record. One that cannot be read is dealt with below.
	replaced, _, _ := store.ReadRecord[record.Release](ctx, l.out.Store, release.RecordKey())
	release.ReplacesPreview = replacesPreview(release, replaced)
	if err := l.out.Retire(ctx, release); err != nil {
		return err
	}
	existing, info, err := store.ReadRecord[record.Release](ctx, l.out.Store, release.RecordKey())
	if err != nil && info.Revision == "" { // one that is damaged is replaced
		return err
	}
	if existing != nil && len(existing.Differences(release)) == 0 {
		isPushedRelease := existing.Pushed && release.Pushed && !existing.IsPreview()
		if isPushedRelease || existing.IsPreview() == release.IsPreview() {
			return nil
		}
	}
	return l.out.Store.Swap(ctx, release.RecordKey(), info.Revision, store.Record(release))
}

func (l output) pause(ctx context.Context, passed gate.Passed) (*record.Release, error) {
	return pauseRecord(ctx, l.out.Store, passed)
}

// checkStillStands has nothing to check, since a run has dist/ to itself.
func (output) checkStillStands(context.Context, gate.Passed, []Destination) error { return nil }

func (l output) complete(ctx context.Context, passed gate.Passed) (*record.Release, error) {
	inheritNothing := func(_, _ *record.Release) {}
	release, err := completeRecord(ctx, l.out.Store, passed, inheritNothing)
	if err != nil {
		return nil, err
	}
	return release, l.out.Store.Put(ctx, dist.MarkedKey, store.Record(release))
}

// Unrecorded is the ledger of a run that leaves no record and moves no marker.
func Unrecorded() Ledger { return unrecorded{} }

type unrecorded struct{}

func (unrecorded) decide(context.Context, proposal) ([]Move, error)    { return nil, nil }
func (unrecorded) reserve(context.Context, gate.Passed) error          { return nil }
func (unrecorded) mark(context.Context, gate.Passed) ([]string, error) { return nil, nil }

func (unrecorded) checkStillStands(context.Context, gate.Passed, []Destination) error { return nil }

func (unrecorded) pause(_ context.Context, passed gate.Passed) (*record.Release, error) {
	return pending(passed), nil
}

func (unrecorded) complete(_ context.Context, passed gate.Passed) (*record.Release, error) {
	release := final(passed)
	release.Markers = nil
	return release, nil
}

// Scratch returns the ledger of a part or a trial, which leaves no record and moves no marker. Its files may overwrite
// those of the release that is marked in dist/, so it removes that release's markers first.
func Scratch(out *dist.Folder) Ledger { return scratch{out: out} }

type scratch struct {
	unrecorded
	out *dist.Folder
}

func (l scratch) reserve(ctx context.Context, passed gate.Passed) error {
	return l.out.Retire(ctx, passed.Release())
}
