package publish

import (
	"context"
	"errors"
	"fmt"

	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/release/gate"
	"github.com/viaduct-build/viaduct/internal/release/history"
	"github.com/viaduct-build/viaduct/internal/store"
	"github.com/viaduct-build/viaduct/internal/sys/progress"
	"github.com/viaduct-build/viaduct/internal/version"
)

// markers moves the markers of one store.
type markers struct {
	store store.Store
	log   *progress.Log
	local bool // the store is dist/, which no other machine reads
	// rule is asked about a marker that exists, and does not name our version.
	rule func(ctx context.Context, at history.Releases, m record.Marker, ours bid, now history.Marker) (action, error)
}

func markerBid(ours record.Source, m record.Marker) bid {
	return bid{Release: ours.Rank(), branch: m.Branch}
}

// judge returns what to do with one marker, and what the marker holds now.
func (ms markers) judge(ctx context.Context, ours record.Source, m record.Marker) (action, history.Marker, error) {
	at := history.Releases{Store: ms.store, Profile: ours.Profile}
	now, err := at.Marker(ctx, m.Name)
	switch {
	case err != nil:
		return leave, now, err
	case !now.Exists:
		return move, now, nil
	case now.Content == m.Content:
		return keep, now, nil
	case now.Version == ours.Version: // the record vouches for that version's content
		return move, now, nil
	}
	decision, err := ms.rule(ctx, at, m, markerBid(ours, m), now)
	return decision, now, err
}

func (ms markers) decide(ctx context.Context, p proposal) (moves []Move, err error) {
	for _, marker := range p.Markers {
		decision, now, err := ms.judge(ctx, p.Source, marker)
		m := Move{Kind: "marker", Name: marker.Name, Now: fmt.Sprintf("%.128s", now.Version), Outcome: Create}
		switch {
		case errors.As(err, new(*unreadableMarker)), errors.As(err, new(*unversioned)):
			m = m.refused(err)
		case err != nil:
			return nil, err
		case now.Exists:
			m = m.by(decision)
		}
		moves = append(moves, m)
	}
	return moves, nil
}

func (ms markers) mark(ctx context.Context, passed gate.Passed) (moved []string, err error) {
	var claims []*claim
	for _, m := range passed.Release().Markers {
		c := ms.claim(passed.Source(), m)
		claims = append(claims, c)
		did, err := ms.move(ctx, passed, m, c)
		if err != nil {
			return nil, err
		}
		if did {
			moved = append(moved, m.Name)
		}
	}
	for _, c := range claims {
		c.dropOutranked(ctx)
	}
	return moved, nil
}

// move reports whether it moved the marker. The release's record must be complete.
func (ms markers) move(ctx context.Context, passed gate.Passed, m record.Marker, c *claim) (bool, error) {
	ours := passed.Source()
	wrote, newer, err := ms.swap(ctx, ours, m, c)
	// A rerun has not proved the store atomic, and its first run may have died before it yielded.
	if err == nil && newer == "" && (!wrote || !ms.store.Atomic()) {
		newer, err = ms.yield(ctx, ours, m, c)
	}
	switch {
	case err != nil:
		return false, err
	case newer != "":
		return false, ms.leave(ctx, ours, m, newer)
	case wrote && !passed.Release().Pushed:
		ms.log.Info("wrote %s in %s; nothing was published", m.Name, ms.store)
	case wrote && ms.local:
		ms.log.Info("wrote %s in %s, on this machine alone", m.Name, ms.store)
	case wrote:
		ms.log.Info("moved %s to %s", m.Name, ours.Version)
	default:
		ms.log.Info("%s names %s already", m.Name, ours.Version)
	}
	return wrote, nil
}

// leave reports that a newer release keeps the marker. It also finishes a hand-over that an earlier run of ours may
// have left half done.
func (ms markers) leave(ctx context.Context, ours record.Source, m record.Marker, newer string) error {
	ms.log.Info("left %s alone: it names %s, which is newer", m.Name, newer)
	at := history.Releases{Store: ms.store, Profile: ours.Profile}
	holder, _ := at.FindInAnyProfile(ctx, newer) // without its record, it cannot be ranked
	if holder == nil {
		return nil
	}
	c := newClaim(markerBoard(ms.store, m.Name), markerBid(ours, m), ms.log)
	warnIfHeldBack(ms.log, m.Name, c.ours, holder.Rank())
	c.left[m.Name] = holder.Rank()
	_, err := ms.yield(ctx, ours, m, c)
	return err
}

// swap writes the marker if the rule says so. newer is the version that keeps it from us, if one does.
func (ms markers) swap(
	ctx context.Context, ours record.Source, m record.Marker, c *claim,
) (wrote bool, newer string, err error) {
	err = store.Settle(ctx, func() error {
		decision, now, err := ms.judge(ctx, ours, m)
		if err != nil {
			return err
		}
		if decision == leave {
			newer = now.Version
			return nil
		}
		if err := ms.stake(ctx, c, decision); err != nil || decision == keep {
			return err
		}
		ms.warnIfTakenFromABranch(ctx, ours, m, now.Version)
		wrote = true // if the reply is lost, the next attempt finds the marker ours
		return ms.store.Swap(ctx, m.Name, now.Revision, store.Document(store.Text, []byte(m.Content)))
	})
	return wrote, newer, err
}

func (ms markers) claim(ours record.Source, m record.Marker) *claim {
	c := newClaim(markerBoard(ms.store, m.Name), markerBid(ours, m), ms.log)
	if !ours.IsPreview() { // among previews the later run wins, so there is no race to settle
		c.values[m.Name] = m.Content
	}
	return c
}

// stake stores our claim on a marker, if the store has no compare-and-swap. It returns ErrChanged if the marker must be
// read again.
func (ms markers) stake(ctx context.Context, c *claim, decision action) error {
	if !ms.store.Atomic() {
		wrote, err := c.stake(ctx)
		if err != nil {
			return err
		}
		if wrote && decision == keep { // an older run may have taken it meanwhile, and seen no claim
			return store.ErrChanged
		}
	}
	if decision == moveBack {
		return c.overrule(ctx)
	}
	return nil
}

// yield puts the marker back to any newer release that claimed it while we were writing, and returns that version.
func (ms markers) yield(ctx context.Context, ours record.Source, m record.Marker, c *claim) (newer string, err error) {
	put := func(ctx context.Context, _, content string, rival version.Release) (bool, error) {
		newer = rival.Version
		return true, ms.store.Put(ctx, m.Name, store.Document(store.Text, []byte(content)))
	}
	retake := func(ctx context.Context) (err error) {
		_, newer, err = ms.swap(ctx, ours, m, c)
		return err
	}
	err = c.yield(ctx, put, retake)
	return newer, err
}
