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
	// replaced, if not nil, gets what each marker held before this run moved it.
	replaced map[string]history.Marker
	// rule is asked about a marker that exists, and does not name our version.
	rule func(ctx context.Context, at history.Releases, m record.Marker, ours bid, now history.Marker) (action, error)
}

func markerBid(ours record.Source, m record.Marker) bid {
	return bid{Release: ours.Rank(), branch: m.Branch, profile: ours.Profile}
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
		m.awaitsPage = true
		if !p.isBuilt() && m.conflict == nil && m.Outcome != Leave && ms.usesClaims(p.Source) {
			if err := ms.claim(p.Source, marker).predict(ctx, marker.Name, &m); err != nil {
				return nil, err
			}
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
	wrote, newer, err := ms.write(ctx, ours, m, c)
	switch {
	case err != nil:
		return false, err
	case newer != "":
		ms.log.Info("left %s alone: it names %s, which is newer", m.Name, newer)
		return false, nil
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

// usesClaims is false for a preview: among previews the later run wins, so there is no race to settle.
func (ms markers) usesClaims(ours record.Source) bool { return !ours.IsPreview() && !ms.local }

func (ms markers) claim(ours record.Source, m record.Marker) *claim {
	c := newClaim(markerBoard(ms.store, m.Name), markerBid(ours, m), ms.log)
	c.values[m.Name] = m.Content
	return c
}

// write gives us the marker if the rule says so. newer is the version that has it in our place, if one does.
func (ms markers) write(
	ctx context.Context, ours record.Source, m record.Marker, c *claim,
) (wrote bool, newer string, err error) {
	if ms.usesClaims(ours) && !ms.store.Atomic() {
		if err := c.prepare(ctx); err != nil {
			return false, "", err
		}
	}
	wrote, newer, err = ms.swap(ctx, ours, m, c)
	if err != nil || !ms.usesClaims(ours) || wrote && !c.staked {
		return wrote, newer, err
	}
	// A rerun has not proved that the store is atomic, and its first run may have died before it yielded.
	if err := c.prepare(ctx); err != nil || !c.staked && !c.own.isUnsettled() {
		return wrote, newer, err
	}
	newer, err = ms.yield(ctx, ours, m, c)
	return wrote, newer, err
}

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
			ms.leaveTo(ctx, now, m, c)
			return nil
		}
		if err := ms.stake(ctx, ours, c, decision); err != nil || decision == keep {
			return err
		}
		// A yank writes its note before it moves the marker, so the swap fails if this check came too early.
		if err := ms.releases(ours.Profile).RefuseYanked(ctx, ours.Version); err != nil {
			return err
		}
		ms.warnIfTakenFromABranch(ctx, ours, m, now.Version)
		if ms.replaced != nil {
			ms.replaced[m.Name] = now
		}
		wrote = true // if the reply is lost, the next attempt finds the marker ours
		return ms.store.Swap(ctx, m.Name, now.Revision, store.Document(store.Text, []byte(m.Content)))
	})
	return wrote, newer, err
}

func (ms markers) releases(profile string) history.Releases {
	return history.Releases{Store: ms.store, Profile: profile}
}

// leaveTo notes that a newer release has the marker.
func (ms markers) leaveTo(ctx context.Context, now history.Marker, m record.Marker, c *claim) {
	holder := version.Release{Version: now.Version}
	if found, _ := ms.releases(c.ours.profile).FindInAnyProfile(ctx, now.Version); found != nil { // else by version
		holder = found.Rank()
	}
	warnIfHeldBack(ms.log, m.Name, c.ours, holder)
	c.left[m.Name] = holding{Release: holder, value: now.Content}
}

// stake stores our claim on a marker, if the store has no compare-and-swap.
// It returns ErrChanged if the marker must be read again.
func (ms markers) stake(ctx context.Context, ours record.Source, c *claim, decision action) error {
	needsClaim := ms.usesClaims(ours) && !ms.store.Atomic() && (decision != keep || !c.isStored())
	if needsClaim && !c.staked {
		if err := c.stake(ctx); err != nil {
			return err
		}
		if decision == keep { // an older run may have taken it meanwhile, and seen no claim
			return store.ErrChanged
		}
	}
	if decision == moveBack {
		return c.overrule(ctx)
	}
	return nil
}

// yield puts the marker back to any newer release that claimed it while we were writing.
// It returns the version that has the marker, unless that is ours.
func (ms markers) yield(ctx context.Context, ours record.Source, m record.Marker, c *claim) (newer string, err error) {
	if c.own.open {
		if err := c.stake(ctx); err != nil {
			return "", err
		}
	}
	put := func(ctx context.Context, _ string, to holding) (bool, error) {
		return true, ms.store.Put(ctx, m.Name, store.Document(store.Text, []byte(to.value)))
	}
	retake := func(ctx context.Context) error {
		_, _, err := ms.swap(ctx, ours, m, c)
		return err
	}
	holders, err := c.yield(ctx, put, retake)
	if holder := holders[m.Name].Version; holder != ours.Version {
		return holder, err
	}
	return "", err
}
