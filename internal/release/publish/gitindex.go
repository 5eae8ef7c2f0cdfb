package publish

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/viaduct-build/viaduct/internal/artifact/helmindex"
	"github.com/viaduct-build/viaduct/internal/forge/gitrepo"
	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/release/history"
)

// A Helm index in a git repository belongs to no one release. Each adds its own entries, and a yank removes those.

// errNoIndex marks a file that no run can add an entry to.
var errNoIndex = errors.New("mend it or delete it")

func readIndex(ctx context.Context, clone *gitrepo.Clone, f record.GitFile) (helmindex.Index, error) {
	content, err := clone.Read(ctx, clone.Tip, f.Path)
	if err != nil {
		return helmindex.Index{}, err
	}
	index, err := helmindex.Parse(content)
	if err != nil {
		return index, fmt.Errorf("%s: %w; %w", f.Path, err, errNoIndex)
	}
	return index, nil
}

// listing sorts a release's charts by what an index says of their versions.
type listing struct{ ours, others, missing []record.ChartSpec }

func listingOf(index helmindex.Index, release *record.Release) (l listing) {
	for _, c := range release.Templates.Charts {
		file, _ := release.File(c.File().Name)
		switch digest, found := index.Digest(c.Name, c.Version); {
		case !found:
			l.missing = append(l.missing, c)
		case digest == file.SHA256:
			l.ours = append(l.ours, c)
		default:
			l.others = append(l.others, c)
		}
	}
	return l
}

func (d *gitRepo) judgeIndex(
	ctx context.Context, clone *gitrepo.Clone, p proposal, f record.GitFile, m Move,
) (Move, error) {
	index, err := readIndex(ctx, clone, f)
	if errors.Is(err, errNoIndex) {
		return m.refused(fmt.Errorf("%s: %w", d.wanted.Address(), err)), nil
	}
	if err != nil {
		return m, err
	}
	switch l := listingOf(index, p.Release); {
	case len(l.others) > 0 && p.isBuilt() && !d.options.mayReplace(p.Rank(), p.Rank()):
		c := l.others[0]
		return m.refused(&otherContent{holder: fmt.Sprintf("%s lists %s %s", m.Name, c.Name, c.Version)}), nil
	case len(l.others) > 0 && p.isBuilt():
		m.Outcome = Replace
	case len(l.missing) == 0:
		m.Now = p.Version
		m.Outcome = Keep
		m.Reason = ifSameContent
	}
	return m, nil
}

// mergedIndex returns the repository's index with the entries of ours.
func mergedIndex(ctx context.Context, clone *gitrepo.Clone, f record.GitFile, ours []byte) ([]byte, error) {
	index, err := readIndex(ctx, clone, f)
	if err != nil {
		return nil, err
	}
	entries, err := helmindex.Parse(ours)
	if err != nil {
		return nil, err
	}
	index.Merge(entries)
	return index.Bytes()
}

// indexWithout returns the repository's index less a yanked release's entries, or nil if it has none of them.
// A chart with a version of its own stays while another release holds it, and is then served from that release.
func (d *gitRepo) indexWithout(
	ctx context.Context, clone *gitrepo.Clone, f record.GitFile, w *withdrawal,
) ([]byte, error) {
	index, err := readIndex(ctx, clone, f)
	if err != nil {
		return nil, err
	}
	isChanged := false
	for _, c := range listingOf(index, w.release.Release).ours {
		ours, _ := w.release.File(c.File().Name)
		listsIt := func(s history.Stored) bool {
			if s.Release == nil || s.Version == w.release.Version || s.Yank != nil {
				return false
			}
			theirs, _ := s.File(ours.Name)
			_, hasIndex := s.GitFileAt(d.wanted.Address(), f.Path)
			return hasIndex && theirs.SHA256 == ours.SHA256
		}
		isOurEntry := index.IsServedFrom(c.Name, c.Version, w.release.Downloads.URL)
		if !isOurEntry && slices.ContainsFunc(w.inventory.Releases, listsIt) {
			continue
		}
		theirs, err := d.indexOfHeir(ctx, w, f, listsIt)
		if err != nil {
			return nil, err
		}
		index.Remove(c.Name, c.Version)
		index.Take(theirs, c.Name, c.Version)
		isChanged = true
	}
	if !isChanged {
		return nil, nil
	}
	return index.Bytes()
}

// indexOfHeir returns the entries of the newest whole release that lists a chart. They may be none.
func (d *gitRepo) indexOfHeir(
	ctx context.Context, w *withdrawal, f record.GitFile, listsIt func(history.Stored) bool,
) (helmindex.Index, error) {
	next, err := w.findHeir(ctx, wanted{had: listsIt})
	var text []byte
	if next != nil {
		theirs, _ := next.GitFileAt(d.wanted.Address(), f.Path)
		text, err = textOf(ctx, next.passed, theirs)
	}
	if err != nil {
		return helmindex.Index{}, err
	}
	return helmindex.Parse(text)
}
