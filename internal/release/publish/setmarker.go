package publish

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/release/gate"
	"github.com/viaduct-build/viaduct/internal/release/history"
	"github.com/viaduct-build/viaduct/internal/store"
	"github.com/viaduct-build/viaduct/internal/sys/exitcode"
	"github.com/viaduct-build/viaduct/internal/version"
)

// SetMarker points one more marker at a release, in the store that it was read back from. Only Force moves it
// backwards. A marker without content takes the form of the release's own.
func SetMarker(ctx context.Context, passed gate.Passed, m record.Marker, o Options) error {
	if !passed.Valid() {
		return errNotPassed
	}
	release := passed.Release()
	if !release.Complete || passed.Partial() {
		return errPartial
	}
	at := history.Releases{Store: passed.Site().Store, Profile: release.Profile}
	if err := checkOutsideReleases(ctx, at.Store, m.Name); err != nil {
		return err
	}
	if err := checkNotTheFullReleases(ctx, at, m.Name, release); err != nil {
		return err
	}
	own, listed, onBranch := release.Marker(m.Name)
	if listed && !onBranch && !o.Force {
		const cure = "--force moves it all the same"
		const offBranch = "only commits on %s move %s, and %s is none; %s"
		return exitcode.Refuse(offBranch, own.Branch, m.Name, release.Version, cure)
	}
	m.Branch = own.Branch
	m.Content = cmp.Or(m.Content, own.Content, usualContent(release))
	ms := markers{store: at.Store, log: o.Log, rule: o.rollbackRule}
	decision, now, err := ms.judge(ctx, release.Source, m)
	if err != nil {
		return err
	}
	if decision == leave {
		const cure = "--force rolls it back"
		return exitcode.Refuse("%s names %s, which is newer than %s; %s", m.Name, now.Version, release.Version, cure)
	}
	if decision.writes() {
		// A login that may write this one marker alone cannot probe, and the write will tell.
		_ = at.Store.Prove(ctx, store.Committing)
	}
	if !onBranch {
		if err := noteGiven(ctx, at.Store, release.Source, m); err != nil {
			o.Log.Warn("a yank will not know that %s had %s: %v", release.Version, m.Name, err)
		}
	}
	c := ms.claim(release.Source, m)
	if _, err := ms.move(ctx, passed, m, c); err != nil {
		return err
	}
	if err := ms.checkStillStands(ctx, release.Source, m.Name, now); err != nil {
		return err
	}
	c.dropOutranked(ctx)
	if o.Force && isRollback(release.Version, now.Version) {
		const alone = `only the marker has moved, and no tag. To withdraw %s everywhere, run "viaduct yank %[1]s"`
		o.Log.Warn(alone, fmt.Sprintf("%.128s", now.Version))
	}
	return nil
}

// noteGiven notes that a release has had a marker which its record does not list. A yank may give the marker back.
func noteGiven(ctx context.Context, in store.Store, release record.Source, m record.Marker) error {
	return store.Settle(ctx, func() error {
		note, info, err := store.ReadRecord[record.GivenMarkers](ctx, in, release.GivenMarkersKey())
		if err != nil {
			return err
		}
		note = cmp.Or(note, &record.GivenMarkers{Schema: record.NoteSchema})
		if slices.Contains(note.Markers, m) {
			return nil
		}
		hasItsName := func(other record.Marker) bool { return other.Name == m.Name }
		note.Markers = append(slices.DeleteFunc(note.Markers, hasItsName), m)
		return in.Swap(ctx, release.GivenMarkersKey(), info.Revision, store.Record(note))
	})
}

// checkStillStands runs after a marker was set. If a yank or a prune has taken the release meanwhile, it may have
// looked at the markers too early. Then the marker gets its earlier content back.
func (ms markers) checkStillStands(ctx context.Context, ours record.Source, name string, before history.Marker) error {
	_, refusal := ms.releases(ours.Profile).Record(ctx, ours.Version)
	if !exitcode.IsRefusal(refusal) {
		return refusal
	}
	return errors.Join(refusal, ms.putBack(ctx, ours, name, before))
}

// putBack gives a marker its earlier content, if it still names our release.
func (ms markers) putBack(ctx context.Context, ours record.Source, name string, before history.Marker) error {
	return store.Settle(ctx, func() error {
		now, err := ms.releases(ours.Profile).Marker(ctx, name)
		switch {
		case err != nil || now.Version != ours.Version || before.Version == ours.Version:
			return err
		case !before.Exists:
			return ms.store.Delete(ctx, name)
		}
		return ms.store.Swap(ctx, name, now.Revision, store.Document(store.Text, []byte(before.Content)))
	})
}

// checkOutsideReleases keeps a marker off a release's own files.
func checkOutsideReleases(ctx context.Context, s store.Store, marker string) error {
	folder, rest, nested := strings.Cut(marker, "/")
	if !nested || !record.ValidVersion(folder) {
		return nil
	}
	owner, err := history.Releases{Store: s}.Find(ctx, folder)
	if err != nil {
		return err
	}
	if owner != nil || strings.HasPrefix(rest, "profiles/") {
		const cure = "choose a name that does not start with a version"
		return exitcode.Refuse("%s would lie among the files of release %s; %s", marker, folder, cure)
	}
	return nil
}

// checkNotTheFullReleases keeps a profile off the full release's markers.
func checkNotTheFullReleases(ctx context.Context, at history.Releases, marker string, release *record.Release) error {
	if at.Profile == "" || lists(release, marker) {
		return nil
	}
	now, err := at.Marker(ctx, marker)
	if err != nil {
		return err
	}
	full, err := history.Releases{Store: at.Store}.Find(ctx, now.Version)
	if full != nil && lists(full, marker) {
		return exitcode.Refuse("%s is a marker of the full release, which profile %s cannot take", marker, at.Profile)
	}
	return err
}

func lists(release *record.Release, marker string) bool {
	_, listed, _ := release.Marker(marker)
	return listed
}

// usualContent gives a marker that the release does not list the form of its first.
func usualContent(release *record.Release) string {
	if all := slices.Concat(release.Markers, release.OffBranch); len(all) > 0 {
		return all[0].Content
	}
	return release.Version + "\n"
}

func isRollback(to, from string) bool {
	_, isProper := version.Parse(from)
	order := version.Release{Version: to}.Against(version.Release{Version: from})
	return order == version.Older || !isProper && to != from && hashOrDev.MatchString(from)
}
