package publish

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/viaduct-build/viaduct/internal/forge/gitrepo"
	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/release/history"
)

// withdraw takes all of a yanked release's files back in one commit.
func (d *gitRepo) withdraw(ctx context.Context, w *withdrawal) (moves []Move, err error) {
	err = d.use(ctx, func(clone *gitrepo.Clone) error {
		moves = nil
		var changes []gitrepo.Change
		for _, f := range d.wanted.Files {
			m, change, err := d.withdrawFile(ctx, w, clone, f)
			if err != nil {
				return err
			}
			if m.Outcome != "" {
				moves = append(moves, m)
				changes = append(changes, change)
			}
		}
		if len(changes) == 0 {
			return nil
		}
		paths := pathsOf(changes)
		if err := clone.Push(ctx, fmt.Sprintf("Withdraw %s from %s", w.release.Version, paths), changes); err != nil {
			return err
		}
		w.Log.Info("took %s back in %s", paths, d.wanted.Address())
		return nil
	})
	if errors.Is(err, gitrepo.ErrRefused) || errors.Is(err, errNoIndex) {
		m := Move{Kind: record.KindGitRepo, Name: d.wanted.Address(), Now: w.release.Version}
		return []Move{m.stuck(errors.New(strings.TrimPrefix(err.Error(), m.Name+": ")))}, nil
	}
	return moves, err
}

// withdrawFile returns a move without an outcome for a file that stays as it is.
func (d *gitRepo) withdrawFile(
	ctx context.Context, w *withdrawal, clone *gitrepo.Clone, f record.GitFile,
) (m Move, change gitrepo.Change, err error) {
	m = Move{Kind: "gitFile", Name: d.wanted.Show(f), Now: w.release.Version}
	change.Path = f.Path
	if f.IsIndex {
		change.Content, err = indexWithout(ctx, clone, f, w.release.Release)
		if change.Content != nil {
			m.Outcome = Remove
			m.Reason = "the index no longer lists its charts"
		}
		return m, change, err
	}
	mustMove, err := w.mustGiveUp(ctx, m.Name, clone.Last(f.Path).Owner.Version)
	if err != nil || !mustMove {
		return m, change, err
	}
	if err := w.beginMoving(ctx, m.Name); err != nil {
		return m, change, err
	}
	hadIt := func(s history.Stored) bool {
		_, had := s.GitFileAt(d.wanted.Address(), f.Path)
		return had
	}
	next, err := w.findHeir(ctx, wanted{onBranch: f.Branch != "", had: hadIt})
	if err != nil {
		return m, change, err
	}
	if next == nil {
		m.Outcome = Remove
		change.Content, err = clone.Original(ctx, f.Path)
		if change.Content != nil {
			m.Outcome = Replace
			m.Reason = "no other release has had it, so it holds what it held before the first"
		}
		return m, change, err
	}
	m.Outcome = Replace
	m.To = next.Version
	theirs, _ := next.GitFileAt(d.wanted.Address(), f.Path)
	change.Owner = next.Rank()
	change.Content, err = textOf(ctx, next.passed, theirs)
	return m, change, err
}
