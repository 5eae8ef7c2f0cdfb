package publish

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/release/gate"
	"github.com/viaduct-build/viaduct/internal/release/history"
	"github.com/viaduct-build/viaduct/internal/release/staging"
	"github.com/viaduct-build/viaduct/internal/store"
	"github.com/viaduct-build/viaduct/internal/sys/exitcode"
	"github.com/viaduct-build/viaduct/internal/sys/parallel"
)

// Store returns the ledger in a store that several runs share.
func Store(s store.Store, o Options) Ledger {
	ms := markers{store: s, log: o.Log, rule: o.markerRule, replaced: map[string]history.Marker{}}
	return storeLedger{store: s, options: o, markers: ms}
}

type storeLedger struct {
	markers
	store   store.Store
	options Options
}

func (l storeLedger) decide(ctx context.Context, p proposal) ([]Move, error) {
	decision, found, err := l.decideVersion(ctx, p)
	m := Move{Kind: "record", Name: p.RecordKey(), Now: p.Version}
	switch {
	case errors.As(err, new(*otherContent)), errors.As(err, new(*releasedElsewhere)), exitcode.IsRefusal(err):
		m = m.refused(err)
	case err != nil:
		return nil, err
	case found.revision == "":
		m = Move{Kind: m.Kind, Name: m.Name, Outcome: Create}
	default:
		m = m.by(decision)
	}
	if m.Outcome == Keep {
		m.Reason = ifSameContent
		if difference := p.Difference(found.Source); difference != "" {
			m.Reason += ", though " + difference
		}
	}
	markers, err := l.markers.decide(ctx, p)
	return append([]Move{m}, markers...), err
}

func (l storeLedger) reserve(ctx context.Context, passed gate.Passed) error {
	if passed.Partial() {
		return errPartial
	}
	release := pending(passed)
	markers, err := l.markers.decide(ctx, built(release))
	if err := firstConflict(markers, err); err != nil {
		return err
	}
	marks := slices.ContainsFunc(markers, func(m Move) bool { return m.Outcome == Create || m.Outcome == Replace })
	err = store.Settle(ctx, func() error {
		decision, found, err := l.decideVersion(ctx, built(release))
		if err != nil || decision == keep && !marks && found.says(final(passed)) {
			return err
		}
		release.Created = time.Now().UTC()
		release.ReplacesPreview = replacesPreview(release, found.Release)
		// Preflight skips this proof if it takes the run for a rerun.
		if err := l.store.Prove(ctx, store.Committing); err != nil || decision == keep {
			return err
		}
		keepTraces(found.Release, release)
		if err := l.store.Swap(ctx, release.RecordKey(), found.revision, store.Record(release)); err != nil {
			return err
		}
		l.dropReplaced(ctx, found.Release, release)
		return nil
	})
	if err != nil || l.store.Atomic() {
		return err
	}
	return l.tryReplacing(ctx, release.RecordKey())
}

// dropReplaced deletes the files that only a replaced release had: its SBOM would seem to describe ours.
func (l storeLedger) dropReplaced(ctx context.Context, replaced, release *record.Release) {
	if replaced == nil {
		return
	}
	for _, f := range replaced.Files {
		if _, kept := release.File(f.Name); kept || !filepath.IsLocal(f.Name) {
			continue
		}
		if err := l.store.Delete(ctx, replaced.FileKey(f)); err != nil {
			l.options.Log.Warn("%s is left from the release that this one replaces: %v", replaced.FileKey(f), err)
		}
	}
}

// tryReplacing writes an incomplete record again. A registry's rule on tags such as v* can forbid that, and
// the probe does not show it.
func (l storeLedger) tryReplacing(ctx context.Context, key string) error {
	existing, info, err := store.ReadRecord[record.Release](ctx, l.store, key)
	if err != nil || existing == nil || existing.Complete {
		return err
	}
	if err := l.store.Swap(ctx, key, info.Revision, store.Record(existing)); !errors.Is(err, store.ErrChanged) {
		return err
	}
	return nil // another run has replaced it
}

// storedRecord is a version's record as it was read. Release is nil if the record is missing or damaged.
type storedRecord struct {
	*record.Release
	revision string
}

// says reports whether completing a release would leave the record as it is.
func (found storedRecord) says(release *record.Release) bool {
	keepEarlier(found.Release, release)
	return found.Complete && bytes.Equal(namesOf(found.Release), namesOf(release))
}

func (l storeLedger) decideVersion(ctx context.Context, p proposal) (action, storedRecord, error) {
	if err := l.releases(p.Profile).RefuseYanked(ctx, p.Version); err != nil {
		return leave, storedRecord{}, err
	}
	existing, info, err := store.ReadRecord[record.Release](ctx, l.store, p.RecordKey())
	found := storedRecord{Release: existing, revision: info.Revision}
	damaged := err != nil && info.Revision != ""
	if damaged && l.options.Force && !p.IsPreview() { // a record that cannot be read may be a release's
		return move, found, nil
	}
	if err != nil {
		return leave, found, err
	}
	if existing != nil && existing.State == record.StatePruning {
		const cure = `let "viaduct prune --yes" finish, and then run this again`
		return leave, found, exitcode.Refuse("%s is being deleted from %s; %s", p.Version, l.store, cure)
	}
	if existing == nil || existing.IsPreview() && !p.IsPreview() {
		return move, found, nil
	}
	mayReplace := l.options.mayReplace(p.Rank(), existing.Rank())
	differences := p.differencesFrom(ctx, existing)
	where := elsewhere(existing, p.Release)
	switch {
	case mayReplace && (len(differences) > 0 || !p.isBuilt()):
		return move, found, nil
	case len(differences) > 0:
		return leave, found, &otherContent{
			holder:      fmt.Sprintf("%s is in %s", p.Version, l.store),
			differences: differences,
			causes:      p.Causes(existing),
			byPreview:   p.IsPreview(),
		}
	case existing.Complete && where != "" && !mayReplace:
		return leave, found, &releasedElsewhere{ours: p.Source, store: l.store.String(), where: where}
	}
	return keep, found, nil
}

// releasedElsewhere is a version whose record names other repositories than this run pushes to.
type releasedElsewhere struct {
	ours         record.Source
	store, where string
}

func (e *releasedElsewhere) Error() string {
	cure := "give this registry a store of its own"
	if !e.ours.IsPreview() {
		cure += ", or pass --force to point the record at it"
	}
	return fmt.Sprintf("%s is in %s already, as a release to %s\n  %s", e.ours.Version, e.store, e.where, cure)
}

// elsewhere returns the registry or repository in a version's record, if our release would push it somewhere else.
func elsewhere(existing, release *record.Release) string {
	for _, c := range existing.Signed() {
		if existing.Payload != nil && c.Name == existing.Payload.Name { // it is no part of the content
			continue
		}
		if existing.Registry != release.Registry {
			return existing.Registry
		}
		samePlace := func(ours record.Component) bool { return ours.Name == c.Name && ours.Repository == c.Repository }
		if !slices.ContainsFunc(release.Signed(), samePlace) {
			return c.Repository
		}
	}
	return ""
}

func (l storeLedger) pause(ctx context.Context, passed gate.Passed) (*record.Release, error) {
	return pauseRecord(ctx, l.store, passed)
}

func (l storeLedger) checkStillStands(ctx context.Context, passed gate.Passed, destinations []Destination) error {
	ours := passed.Source()
	var note *record.Yank
	var stored *record.Release
	readNote := func(ctx context.Context) (err error) {
		note, err = l.releases(ours.Profile).Yank(ctx, ours.Version)
		return err
	}
	readRecord := func(ctx context.Context) (err error) {
		stored, err = l.releases(ours.Profile).Find(ctx, ours.Version)
		return err
	}
	if err := parallel.Do(ctx, readNote, readRecord); err != nil {
		return err
	}
	if note != nil {
		at := staging.Site{Images: passed.Site().Images, Store: l.store, Pushed: true}
		_, err := Yanker{At: at, Destinations: destinations, Options: l.options}.takeBack(ctx, *note)
		return cmp.Or[error](err, &history.YankedError{Note: *note})
	}
	if stored == nil || stored.State == record.StatePruning {
		failures := []error{checkStillOurs(stored, passed.Release(), l.store)}
		for name, before := range l.replaced { // the prune has looked at the markers too early
			failures = append(failures, l.putBack(ctx, ours, name, before))
		}
		return errors.Join(failures...)
	}
	return nil
}

func (l storeLedger) complete(ctx context.Context, passed gate.Passed) (*record.Release, error) {
	return completeRecord(ctx, l.store, passed, keepEarlier)
}

// keepEarlier copies the earlier run's attestations and committed files into the record, so that a rerun which has
// fewer loses none.
func keepEarlier(earlier, release *record.Release) {
	for _, f := range earlier.Files {
		if f.Attestation {
			release.AddIfMissing(f)
		}
	}
	release.KeepGitFiles(earlier)
	keepTraces(earlier, release)
	release.Signer = cmp.Or(release.Signer, earlier.Signer)
	if elsewhere(earlier, release) == "" {
		release.Attached = release.Attached.Or(earlier.Attached)
	}
}
