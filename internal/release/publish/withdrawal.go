package publish

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/viaduct-build/viaduct/internal/oci/verify"
	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/release/gate"
	"github.com/viaduct-build/viaduct/internal/release/history"
	"github.com/viaduct-build/viaduct/internal/sys/parallel"
)

// withdrawal is one pass over the names of a yanked release. Each name goes to its heir: the newest whole release
// that has had the name, and that is of the same profile, of another commit, and neither a preview nor yanked.
type withdrawal struct {
	Yanker
	note       record.Yank
	release    history.Stored
	inventory  *history.Inventory
	moving     []string // the names in the note, and those that this pass has added
	removedAny bool

	whole parallel.Memo[string, gate.Passed] // by version and registry; not valid for a release that is not whole

	mu    sync.Mutex
	heirs []string // the versions that were chosen for a name
}

// newWithdrawal returns nil for a release whose record has gone.
func (y Yanker) newWithdrawal(ctx context.Context, note record.Yank) (*withdrawal, error) {
	inventory, err := history.Scan(ctx, y.At.Store, y.Log)
	if err != nil {
		return nil, err
	}
	release, err := y.releases(note).Stored(ctx, note.Version) // the scan's listing may lack a new record
	if err != nil || release.Release == nil {
		return nil, cmp.Or(err, release.Damage)
	}
	y.Holders.Records = y.At.Store
	moving := slices.Clone(note.Moving)
	return &withdrawal{Yanker: y, note: note, release: release, inventory: inventory, moving: moving}, nil
}

// run moves the markers first, since they are what deployments read. One destination's failure stops no other.
func (w *withdrawal) run(ctx context.Context) ([]Move, error) {
	moves, err := w.withdrawMarkers(ctx)
	failures := []error{err}
	for _, d := range w.Destinations {
		more, err := d.withdraw(ctx, w)
		moves = append(moves, more...)
		failures = append(failures, err)
	}
	return moves, parallel.Distinct(failures)
}

// heir is a release that gets a name back.
type heir struct {
	history.Stored
	passed gate.Passed // its images, as the name's registry holds them
}

// wanted says which releases could inherit one name.
type wanted struct {
	onBranch bool
	had      func(history.Stored) bool
	// readBack returns a mismatch if the name's registry lacks the release's images. It is nil for the first registry.
	readBack func(context.Context, *record.Release) (gate.Passed, error)
	registry string
}

// findHeir returns nil if no release can have the name.
func (w *withdrawal) findHeir(ctx context.Context, want wanted) (*heir, error) {
	candidates := slices.DeleteFunc(slices.Clone(w.inventory.Releases), func(s history.Stored) bool {
		return !w.mayInherit(s) || !want.had(s)
	})
	history.SortNewestFirst(candidates, want.onBranch)
	for _, s := range candidates {
		passed, err := w.readWhole(ctx, s.Release, want)
		if err != nil {
			return nil, err
		}
		// The scan's listing may lack a new note.
		note, err := w.releases(w.note).Yank(ctx, s.Version)
		if err != nil {
			return nil, err
		}
		if passed.Valid() && note == nil {
			w.mu.Lock()
			defer w.mu.Unlock()
			w.heirs = append(w.heirs, s.Version)
			return &heir{Stored: s, passed: passed}, nil
		}
	}
	return nil, nil
}

func (w *withdrawal) mayInherit(s history.Stored) bool {
	if s.Release == nil || s.Profile != w.release.Profile || s.Version == w.release.Version {
		return false
	}
	isOfTheSameCommit := s.Commit != "" && s.Commit == w.release.Commit
	return s.Pushed && s.StateWith(s.Yank) == record.StateComplete && !isOfTheSameCommit
}

// readWhole returns a Passed that is not valid, with a warning, for a release that is not whole.
func (w *withdrawal) readWhole(ctx context.Context, release *record.Release, want wanted) (gate.Passed, error) {
	orSkip := func(passed gate.Passed, err error) (gate.Passed, error) {
		if verify.IsMismatch(err) {
			w.Log.Warn("%s is passed over, since it is not whole: %v", release.Version, err)
			return gate.Passed{}, nil
		}
		return passed, err
	}
	passed, err := w.whole.Get(release.Version, func() (gate.Passed, error) {
		if err := history.CheckVersionTags(ctx, w.At, release); err != nil {
			return orSkip(gate.Passed{}, err)
		}
		return orSkip(gate.Standing(ctx, w.At, release))
	})
	if err != nil || !passed.Valid() || want.readBack == nil {
		return passed, err
	}
	return w.whole.Get(release.Version+" "+want.registry, func() (gate.Passed, error) {
		return orSkip(want.readBack(ctx, release))
	})
}

// checkHeirs reports whether an heir has been yanked meanwhile, so that the names must move again.
// That heir's own yank may have looked at the names before we moved them.
func (w *withdrawal) checkHeirs(ctx context.Context) (anyYanked bool, err error) {
	slices.Sort(w.heirs)
	for _, v := range slices.Compact(w.heirs) {
		note, err := w.releases(w.note).Yank(ctx, v)
		if err != nil {
			return anyYanked, err
		}
		anyYanked = anyYanked || note != nil
	}
	return anyYanked, nil
}

// wasMoving reports whether an earlier attempt, or an earlier pass, has begun to move a name. That attempt may have
// overwritten a newer release, so the name is checked whatever it holds. Any other name may have been moved by a
// person.
func (w *withdrawal) wasMoving(name string) bool { return slices.Contains(w.note.Moving, name) }

// beginMoving enters names in the note. It must come before their first write.
func (w *withdrawal) beginMoving(ctx context.Context, names ...string) error {
	if len(names) == 0 {
		return nil
	}
	w.moving = append(w.moving, names...)
	_, err := w.changeNote(ctx, w.note, func(note *record.Yank) {
		note.Step = record.YankBegun
		note.Moving = slices.Compact(slices.Sorted(slices.Values(slices.Concat(note.Moving, names))))
	})
	return err
}

// mustGiveUp reports whether a name must leave the version that has it. An earlier attempt
// may have moved the name to an heir that has been yanked since.
func (w *withdrawal) mustGiveUp(ctx context.Context, name, holder string) (bool, error) {
	if holder == w.release.Version || !w.wasMoving(name) {
		return holder == w.release.Version, nil
	}
	return w.releases(w.note).IsYankedInAnyProfile(ctx, holder)
}

func (w *withdrawal) withdrawMarkers(ctx context.Context) (moves []Move, err error) {
	names := w.inventory.MarkersOn(w.release)
	for _, m := range slices.Concat(w.release.Markers, w.release.Given) { // the listing may lack a new marker
		names = append(names, m.Name)
	}
	slices.Sort(names)
	for _, name := range w.inventory.MentionsOf(w.release.Version) {
		w.Log.Warn("%s mentions %s, but is no marker of that release, so it stays as it is", name, w.release.Version)
	}
	var failures []error
	for _, name := range slices.Compact(names) {
		m, err := w.withdrawMarker(ctx, name)
		if m.Outcome != "" && err == nil {
			moves = append(moves, m)
		}
		failures = append(failures, err)
	}
	return moves, errors.Join(failures...)
}

// withdrawMarker returns a move without an outcome if it has left the marker as it was.
func (w *withdrawal) withdrawMarker(ctx context.Context, name string) (Move, error) {
	ms := w.markers()
	now, err := ms.releases(w.note.Profile).Marker(ctx, name)
	if err != nil {
		return Move{}, err
	}
	m := Move{Kind: "marker", Name: name, Now: now.Version}
	mustMove, err := w.mustGiveUp(ctx, name, now.Version)
	if err != nil || !mustMove && !w.wasMoving(name) {
		return m, err
	}
	if err := w.beginMoving(ctx, name); err != nil {
		return m, err
	}
	own, isListed := w.release.Had(name)
	if !isListed { // so that a rerun and --undo know of it
		given := record.Marker{Name: name, Content: now.Content}
		if err := noteGiven(ctx, ms.store, w.release.Source, given); err != nil {
			return m, err
		}
	}
	hadIt := func(s history.Stored) bool {
		_, had := s.Had(name)
		return had
	}
	next, err := w.findHeir(ctx, wanted{onBranch: own.Branch != "", had: hadIt})
	if err != nil || next == nil && !mustMove {
		return m, err
	}
	if next == nil {
		w.Log.Info("removing %s, since no other release has had it", name)
		m.Outcome = Remove
		w.removedAny = true
		return m, ms.store.Delete(ctx, name)
	}
	if !mustMove {
		ms.log = nil // it is only making sure
	}
	theirs, _ := next.Had(name)
	moved, err := ms.move(ctx, next.passed, theirs, ms.claim(next.Source, theirs))
	if moved {
		m.Outcome = Replace
		m.To = next.Version
	}
	return m, err
}
