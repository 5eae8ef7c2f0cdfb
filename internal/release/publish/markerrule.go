package publish

import (
	"context"
	"fmt"
	"regexp"
	"strings"

	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/release/history"
	"github.com/viaduct-build/viaduct/internal/version"
)

// markerRule decides about a marker that exists and names another version than ours.
func (o Options) markerRule(
	ctx context.Context, at history.Releases, m record.Marker, ours bid, now history.Marker,
) (action, error) {
	theirs := version.Release{Version: now.Version, Preview: version.IsDirty(now.Version)}
	// Only the record tells a commit's time, and a pull request's preview from a release.
	winsByVersion := version.Release{Version: ours.Version}.Against(theirs) == version.Newer
	plain := namesPlainly(now, m)
	if !winsByVersion || ours.branch != "" || !plain {
		named, err := at.FindInAnyProfile(ctx, now.Version)
		if err != nil {
			return leave, err
		}
		if named == nil && !plain {
			return leave, &unreadableMarker{name: m.Name, content: now.Content}
		}
		if named != nil {
			theirs = named.Rank()
		}
		theirs.Yanked, err = at.IsYankedInAnyProfile(ctx, now.Version)
		if err != nil {
			return leave, err
		}
	}
	decision, err := o.rule("the marker "+m.Name, ours, theirs)
	lacksItsEnd := strings.HasSuffix(m.Content, "\n") && !strings.HasSuffix(now.Content, "\n")
	if err == nil && decision.writes() && lacksItsEnd {
		err = checkNotCut(ctx, at, m, ours, now)
	}
	return decision, err
}

// warnIfTakenFromABranch warns when a marker without "branch" is taken from a release in which it had one. That happens
// on a release branch that was cut before build.yaml got the key.
func (ms markers) warnIfTakenFromABranch(ctx context.Context, ours record.Source, m record.Marker, from string) {
	if m.Branch != "" || from == ours.Version {
		return
	}
	holder, _ := history.Releases{Store: ms.store, Profile: ours.Profile}.Find(ctx, from) // only a warning hangs on it
	if holder == nil {
		return
	}
	if theirs, _, _ := holder.Marker(m.Name); theirs.Branch != "" {
		const lacks = `%s belonged to the branch %s in release %s, and the build.yaml of %s gives it no "branch"`
		ms.log.Warn(lacks, m.Name, theirs.Branch, from, ours.Version)
	}
}

// checkNotCut refuses a marker that may have been cut short. One that reads v2.10.1 may be the start of v2.10.12, if
// the store has such a release.
func checkNotCut(ctx context.Context, at history.Releases, m record.Marker, ours bid, now history.Marker) error {
	versions, err := at.Store.Entries(ctx, "")
	if err != nil {
		return err
	}
	for _, v := range versions.Folders {
		if v == now.Version || !strings.HasPrefix(v, now.Version) {
			continue
		}
		longer, err := at.Find(ctx, v)
		if err != nil {
			return err
		}
		if longer != nil && lists(longer, m.Name) && ours.order()(longer.Rank(), ours.Release) == version.Newer {
			return &unreadableMarker{name: m.Name, content: now.Content}
		}
	}
	return nil
}

// unreadableMarker is the error for a damaged marker. It may have named any release, so no run can tell whether moving
// it would be a step back.
type unreadableMarker struct{ name, content string }

func (e *unreadableMarker) Error() string {
	return fmt.Sprintf("the marker %s names no release: it holds %.80q\n"+
		`  write it anew with "viaduct marker set --force %[1]s VERSION", or delete it`, e.name, e.content)
}

var (
	threeNumbers = regexp.MustCompile(`^v?\d+\.\d+\.\d`)
	hashOrDev    = regexp.MustCompile(`^([0-9a-f]{7,40}(-dirty)?|dev)$`)
	counter      = regexp.MustCompile(`^[A-Za-z._-]*\d`)
)

// namesPlainly reports whether a marker can be believed without its release's
// record. That may have been pruned, or another tool may have written the marker.
func namesPlainly(now history.Marker, ours record.Marker) bool {
	theirs, our := now.Version, record.MarkedVersion(ours.Content)
	ended := strings.HasSuffix(now.Content, "\n")
	_, proper := version.Parse(theirs)
	_, oursProper := version.Parse(our)
	switch {
	case !record.ValidVersion(theirs):
		return false
	case proper && threeNumbers.MatchString(theirs):
		// What is cut out of a prerelease or a description can rank below the whole.
		return ended || version.IsFinal(theirs) || !strings.HasSuffix(ours.Content, "\n")
	case proper: // v2.1 may be the start of v2.10.0
		return ended && !threeNumbers.MatchString(our)
	}
	return hashOrDev.MatchString(theirs) || ended && !oursProper && counter.MatchString(theirs)
}

// rollbackRule decides about a marker that is set by hand. With Force it moves the marker whatever that names.
func (o Options) rollbackRule(
	ctx context.Context, at history.Releases, m record.Marker, ours bid, now history.Marker,
) (action, error) {
	if o.Force {
		return moveBack, nil
	}
	return o.markerRule(ctx, at, m, ours, now)
}
