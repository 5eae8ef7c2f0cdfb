package publish

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/viaduct-build/viaduct/internal/forge/gitrepo"
	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/release/history"
)

// FormerGitRepo returns a destination from which a yank takes back what an earlier run of the version has committed.
func FormerGitRepo(g record.GitRepo, a Access) Destination { return a.gitRepo(g) }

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
		change.Content, err = d.indexWithout(ctx, clone, f, w)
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
		return had || commitOf(clone, s.Release, f.Path) != ""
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
	change.Owner = next.Rank()
	if theirs, had := next.GitFileAt(d.wanted.Address(), f.Path); had {
		change.Content, err = textOf(ctx, next.passed, theirs)
	} else {
		change.Content, err = clone.Read(ctx, commitOf(clone, next.Release, f.Path), f.Path)
	}
	return m, change, err
}

// commitOf returns the last commit that gave a file to a release, or "". The release's record may know the repository
// by another address, such as its SSH one.
func commitOf(clone *gitrepo.Clone, release *record.Release, name string) string {
	hasFile := func(g record.GitRepo) bool {
		return slices.ContainsFunc(g.Files, func(f record.GitFile) bool { return f.Path == name })
	}
	if !slices.ContainsFunc(release.GitRepos(), hasFile) {
		return ""
	}
	for _, t := range clone.Trailers {
		if t.Path == name && t.Owner.Version == release.Version {
			return t.Commit
		}
	}
	return ""
}
