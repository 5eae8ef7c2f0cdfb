package publish

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/release/gate"
	"github.com/viaduct-build/viaduct/internal/release/history"
	"github.com/viaduct-build/viaduct/internal/release/staging"
	"github.com/viaduct-build/viaduct/internal/store"
	"github.com/viaduct-build/viaduct/internal/sys/exitcode"
)

// Yanker withdraws one release, or restores it.
type Yanker struct {
	At           staging.Site // the release's registry, and the store of its record
	Destinations []Destination
	Options
}

// Yank writes the note that withdraws a release, and then takes its names back. If it fails, the same call finishes
// the work. A name that it had to leave on the release has the outcome Stuck.
func (y Yanker) Yank(ctx context.Context, wanted record.Yank) ([]Move, error) {
	if err := y.At.Store.Prove(ctx, store.Committing); err != nil {
		return nil, err
	}
	note, err := y.updateNote(ctx, wanted, func(found *record.Yank) (record.Yank, error) {
		next := wanted
		next.Step = record.YankBegun
		if found != nil && found.Step != record.YankUndoing {
			next.Time = found.Time
			next.Moving = found.Moving
			next.Reason = cmp.Or(wanted.Reason, found.Reason)
			next.Deleted = wanted.Deleted || found.Deleted
		}
		return next, nil
	})
	if err != nil {
		return nil, err
	}
	return y.takeBack(ctx, note)
}

// changeNote changes a note that must still withdraw its release.
func (y Yanker) changeNote(ctx context.Context, note record.Yank, change func(*record.Yank)) (record.Yank, error) {
	return y.updateNote(ctx, note, func(found *record.Yank) (record.Yank, error) {
		if found == nil || found.Step == record.YankUndoing {
			return record.Yank{}, fmt.Errorf("another run has restored %s meanwhile", note.Version)
		}
		change(found)
		return *found, nil
	})
}

// Undo lifts a yank, and calls giveNamesBack. The note stays until that has succeeded, so that a rerun calls it again.
func (y Yanker) Undo(ctx context.Context, note record.Yank, giveNamesBack func() error) error {
	if err := y.At.Store.Prove(ctx, store.Committing); err != nil {
		return err
	}
	note.Step = record.YankUndoing
	lift := func(found *record.Yank) (record.Yank, error) { return note, CheckRestorable(found) }
	if _, err := y.updateNote(ctx, note, lift); err != nil {
		return err
	}
	if err := giveNamesBack(); err != nil {
		return err
	}
	if err := y.releases(note).RefuseYanked(ctx, note.Version); err != nil { // by another run, meanwhile
		return err
	}
	return y.At.Store.Delete(ctx, note.Source().YankKey())
}

// CheckRestorable refuses a release that a yank has begun to delete. The note may be nil.
func CheckRestorable(note *record.Yank) error {
	if note != nil && note.Deleted {
		return exitcode.Refuse("%s was yanked with --delete, so it cannot be restored", note.Version)
	}
	return nil
}

func (y Yanker) releases(note record.Yank) history.Releases {
	return history.Releases{Store: y.At.Store, Profile: note.Profile}
}

func (y Yanker) updateNote(
	ctx context.Context, of record.Yank, change func(found *record.Yank) (record.Yank, error),
) (note record.Yank, err error) {
	key := of.Source().YankKey()
	err = store.Settle(ctx, func() error {
		found, info, err := store.ReadRecord[record.Yank](ctx, y.At.Store, key)
		if err != nil && info.Revision == "" { // a damaged note is replaced
			return err
		}
		note, err = change(found)
		if err != nil {
			return err
		}
		o := store.Record(&note)
		o.Listed = true
		return y.At.Store.Swap(ctx, key, info.Revision, o)
	})
	return note, err
}

// takeBack moves each name that a yanked release has, and then notes that the yank is done.
func (y Yanker) takeBack(ctx context.Context, note record.Yank) (moves []Move, err error) {
	for again := true; again; {
		w, err := y.newWithdrawal(ctx, note)
		if err != nil {
			return moves, err
		}
		if w == nil {
			break
		}
		more, err := w.run(ctx)
		moves = joinMoves(moves, more)
		heirWasYanked, heirErr := w.checkHeirs(ctx)
		if heirErr != nil || err != nil && !heirWasYanked {
			return moves, cmp.Or(err, heirErr)
		}
		// No store or registry removes a name on a condition, so a removal may have hit another run's write.
		again = heirWasYanked || w.removedAny
		note.Moving = w.moving
	}
	_, err = y.changeNote(ctx, note, func(found *record.Yank) {
		found.Step = record.YankDone
		hasMoved := func(name string) bool { return slices.Contains(note.Moving, name) }
		found.Moving = slices.DeleteFunc(found.Moving, hasMoved)
	})
	return moves, err
}

// joinMoves keeps the last outcome of each name.
func joinMoves(earlier, later []Move) []Move {
	isRepeated := func(m Move) bool {
		return slices.ContainsFunc(later, func(other Move) bool { return other.Kind == m.Kind && other.Name == m.Name })
	}
	return append(slices.DeleteFunc(earlier, isRepeated), later...)
}

// stuck returns the move of a name that a yank has to leave on its release.
func (m Move) stuck(cause error) Move {
	m.Outcome = Stuck
	m.To = ""
	m.Reason = cause.Error()
	return m
}

// GiveMarkersBack moves the markers that "marker set" had given a restored release, unless they name a newer one.
func (y Yanker) GiveMarkersBack(ctx context.Context, passed gate.Passed) (moves []Move, err error) {
	ms := y.markers()
	ours := passed.Source()
	given, err := ms.releases(ours.Profile).GivenMarkers(ctx, ours)
	if err != nil {
		return nil, err
	}
	for _, m := range given {
		moved, err := ms.move(ctx, passed, m, ms.claim(ours, m))
		if err != nil {
			return moves, err
		}
		if moved {
			moves = append(moves, Move{Kind: "marker", Name: m.Name, Outcome: Replace, To: ours.Version})
		}
	}
	return moves, nil
}

func (y Yanker) markers() markers { return markers{store: y.At.Store, log: y.Log, rule: y.markerRule} }
