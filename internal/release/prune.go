package release

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/viaduct-build/viaduct/internal/config"
	"github.com/viaduct-build/viaduct/internal/oci/verify"
	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/release/gate"
	"github.com/viaduct-build/viaduct/internal/release/history"
	"github.com/viaduct-build/viaduct/internal/release/publish"
	"github.com/viaduct-build/viaduct/internal/release/retention"
	"github.com/viaduct-build/viaduct/internal/release/staging"
	"github.com/viaduct-build/viaduct/internal/store"
	"github.com/viaduct-build/viaduct/internal/sys/parallel"
)

// Pruning says what to prune.
type Pruning struct {
	Store   string
	Rule    config.Retention
	Profile string   // if set, only its releases can go
	GitTags []string // of the checkout, if there is one
	Own     record.Logins
	Now     time.Time
	Delete  bool // false only lists
}

// Prune deletes the builds that the rule lets go, and what failed runs have left. The report tells how far it has come,
// also after a failure.
//
//	look     read the store and the tags, and decide
//	mark     write each record that is to go as "pruning", so that nothing gives its release a name
//	look     read everything again, and unmark what has gained a name meanwhile
//	delete   each release's content, then its notes, then its record
//	sweep    what failed runs have left
func Prune(ctx context.Context, s Services, o Pruning) (PruneReport, error) {
	use := store.Reading
	if o.Delete {
		use = store.Committing
	}
	in, err := s.openChecked(ctx, o.Store, use)
	if err != nil {
		return PruneReport{}, err
	}
	p := &pruner{Services: s, Pruning: o, store: in, access: s.deleting(in), outcomes: map[string]pruneOutcome{}}
	if !o.Delete { // a login that can only read is enough to list
		p.access.Images = staging.InRegistry(s.Registry, in).Images
	}
	l, err := p.look(ctx)
	if err != nil {
		return PruneReport{}, err
	}
	if o.Delete {
		l, err = p.carryOut(ctx, l)
	}
	return p.report(l), err
}

type pruner struct {
	Services
	Pruning
	store  store.Store
	access publish.Access

	mu       sync.Mutex
	outcomes map[string]pruneOutcome // by the key of a record
	stays    []string                // of the leftovers
}

type pruneOutcome struct {
	isDeleted bool
	isChanged bool // another run has written the record, so it was left alone
	stays     []string
}

func (p *pruner) note(release history.Stored, outcome pruneOutcome) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.outcomes[release.Key] = outcome
}

// carryOut returns the last look that it has acted on.
func (p *pruner) carryOut(ctx context.Context, first look) (l look, err error) {
	l = first
	if going := first.going(); len(going) > 0 {
		if err := p.mark(ctx, going); err != nil {
			return first, err
		}
		l, err = p.look(ctx)
		if err != nil {
			return first, err
		}
	}
	if err := p.unmarkKept(ctx, first, l); err != nil {
		return l, err
	}
	if err := p.deleteMarked(ctx, l); err != nil {
		return l, err
	}
	p.stays, err = publish.DropKeys(ctx, p.store, retention.Leftovers(l.facts), p.Log)
	if err != nil {
		return l, err
	}
	return l, publish.SweepTraces(ctx, p.store, l.unexplained(), p.Log)
}

func (p *pruner) mark(ctx context.Context, going []history.Stored) error {
	if err := p.store.Prove(ctx, store.Committing); err != nil {
		return err
	}
	count := p.Log.Count("marking records", len(going))
	return parallel.Each(ctx, going, func(ctx context.Context, release history.Stored) error {
		defer count()
		err := publish.MarkPruning(ctx, p.store, release)
		if errors.Is(err, store.ErrChanged) { // the next look finds it unmarked
			return nil
		}
		return err
	})
}

// unmarkKept restores the marked releases that must stay after all.
func (p *pruner) unmarkKept(ctx context.Context, first, second look) error {
	before := map[string]*record.Release{}
	for _, release := range first.inventory.Releases {
		before[release.Key] = release.Release
	}
	return parallel.Each(ctx, second.verdicts, func(ctx context.Context, v retention.Verdict) error {
		if v.Goes() || v.Release == nil || v.State != record.StatePruning || v.Why.Reason == retention.OtherProfile {
			return nil
		}
		if was := before[v.Key]; was != nil && was.State != record.StatePruning {
			return p.unmark(ctx, v.Stored, was.Complete)
		}
		return p.unmarkIfWhole(ctx, v)
	})
}

func (p *pruner) unmark(ctx context.Context, release history.Stored, complete bool) error {
	err := publish.Unmark(ctx, p.store, release, complete)
	if errors.Is(err, store.ErrChanged) {
		return nil
	}
	return err
}

// unmarkIfWhole serves a release that an earlier prune has marked, and may have begun to delete.
func (p *pruner) unmarkIfWhole(ctx context.Context, v retention.Verdict) error {
	if v.Why.Reason == retention.Unread { // nothing can be learnt of it now
		return nil
	}
	whole := v.Clone()
	whole.State = ""
	whole.Complete = true
	err := publish.Verify(ctx, whole, staging.InRegistry(p.Registry, p.store), p.access, gate.BySize)
	if verify.IsMismatch(err) {
		p.note(v.Stored, pruneOutcome{stays: []string{"part of it is deleted already, but " + v.Why.Detail}})
		return nil
	}
	if err != nil {
		return err
	}
	return p.unmark(ctx, v.Stored, true)
}

// deleteMarked takes the profiles of one version in turn. They may share images, which go with the last of them.
func (p *pruner) deleteMarked(ctx context.Context, l look) error {
	d := newDeleter(p, l)
	versions := map[string][]history.Stored{}
	total := 0
	for _, release := range l.going() {
		if release.State != record.StatePruning {
			p.note(release, pruneOutcome{isChanged: true})
			continue
		}
		versions[release.Version] = append(versions[release.Version], release)
		total++
	}
	count := p.Log.Count("deleting releases", total)
	return parallel.Each(ctx, slices.Sorted(maps.Keys(versions)), func(ctx context.Context, v string) error {
		remaining := d.profiles[v]
		for _, release := range versions[v] {
			outcome, err := d.delete(ctx, release, remaining == 1)
			p.note(release, outcome)
			if err != nil {
				return err
			}
			if outcome.isDeleted {
				remaining--
			}
			count()
		}
		return nil
	})
}

// deleter holds what one look says of all releases, in a form in which each finds its own part at once.
type deleter struct {
	*pruner
	survey   history.Survey
	uses     *history.Uses
	profiles map[string]int      // how many records each version has
	claims   map[string][]string // by version
	notes    map[string][]string // by the key of a record
}

func newDeleter(p *pruner, l look) deleter {
	d := deleter{
		pruner:   p,
		survey:   l.facts.Survey,
		uses:     l.inventory.Uses(l.facts.Survey),
		profiles: map[string]int{},
		claims:   publish.ClaimsByVersion(l.inventory),
		notes:    map[string][]string{},
	}
	for _, release := range l.inventory.Releases {
		if release.Release == nil {
			continue
		}
		d.profiles[release.Version]++
		if len(release.Given) > 0 || l.inventory.Has(release.GivenMarkersKey()) {
			d.notes[release.Key] = []string{release.GivenMarkersKey()}
		}
	}
	for _, w := range l.facts.Work {
		d.notes[w.Source.RecordKey()] = append(d.notes[w.Source.RecordKey()], w.Key)
	}
	return d
}

// delete deletes one marked release. A claim does not say its profile, so claims go with a version's last release.
func (d deleter) delete(ctx context.Context, release history.Stored, isLast bool) (outcome pruneOutcome, err error) {
	notes := d.notes[release.Key]
	if isLast {
		notes = slices.Concat(notes, d.claims[release.Version])
	}
	outcome.stays, err = d.deleteWithRecord(ctx, release, notes)
	outcome.isDeleted = err == nil && len(outcome.stays) == 0
	if !outcome.isDeleted {
		d.uses.Add(release)
	}
	if errors.Is(err, store.ErrChanged) {
		return pruneOutcome{isChanged: true}, nil
	}
	return outcome, err
}

func (d deleter) deleteWithRecord(ctx context.Context, release history.Stored, notes []string) ([]string, error) {
	if err := publish.CheckMarked(ctx, d.store, release); err != nil {
		return nil, err
	}
	d.uses.Remove(release)
	removal := publish.Removal{Release: release.Release, Survey: d.survey, Others: d.uses}
	stays, err := publish.DeleteContent(ctx, d.store, d.access, removal)
	if err != nil || len(stays) > 0 {
		return stays, err
	}
	return publish.Forget(ctx, d.store, release, notes, d.Log)
}
