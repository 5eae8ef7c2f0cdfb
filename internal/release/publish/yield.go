package publish

import (
	"context"
	"maps"
	"slices"

	"github.com/viaduct-build/viaduct/internal/release/history"
	"github.com/viaduct-build/viaduct/internal/version"
)

// restore writes a release's value to a slot. It reports false for a value that no longer exists.
type restore func(ctx context.Context, slot string, to holding) (bool, error)

// yield runs after we have written the name. It hands each slot to the newest release that claims it, closes our
// claim, and returns who has each slot.
//
// If the listing lacks our own claim, an older run may have missed the claim too, and have overwritten the name.
// Then yield stores the claim again, and calls retake to write the name again.
func (c *claim) yield(
	ctx context.Context, put restore, retake func(context.Context) error,
) (holders map[string]holding, err error) {
	for range 3 {
		holders, err = c.handOver(ctx, put)
		if err != nil {
			return nil, err
		}
		isOurs := func(h holding) bool { return h.Version == c.ours.Version }
		if !c.isHidden() || !slices.ContainsFunc(slices.Collect(maps.Values(holders)), isOurs) {
			return holders, c.close(ctx)
		}
		if err := c.store.Put(ctx, c.key(c.ours.Release), c.own.object()); err != nil {
			return nil, err
		}
		if err := retake(ctx); err != nil {
			return nil, err
		}
	}
	const hidden = "%s does not list what is written to %s, so a race with another release would go unnoticed"
	c.log.Warn(hidden, c.store, c.folder)
	return holders, c.close(ctx)
}

func (c *claim) isHidden() bool {
	isOurs := func(r version.Release) bool { return c.key(r) == c.key(c.ours.Release) }
	return c.staked && !slices.ContainsFunc(c.listed, isOurs)
}

// handOver gives slots to newer claims until a listing shows no change. If a release is yanked after it
// got a slot from us, the slot goes back.
func (c *claim) handOver(ctx context.Context, put restore) (map[string]holding, error) {
	holders := c.withoutRivals()
	gone := map[string]bool{} // values that no longer exist
	helped := map[string]bool{}
	for changed := true; changed; {
		changed = false
		if err := c.look(ctx); err != nil {
			return nil, err
		}
		winners, err := c.winners(ctx, c.listed, gone)
		if err != nil {
			return nil, err
		}
		for _, slot := range slices.Sorted(maps.Keys(winners)) {
			winner := winners[slot]
			isSettled, err := c.isSettled(ctx, holders[slot], winner)
			if err != nil {
				return nil, err
			}
			if isSettled || gone[winner.value] {
				continue
			}
			changed = true
			if winner.Version != c.ours.Version && !helped[winner.Version] {
				helped[winner.Version] = true
				if err := c.noteHelper(ctx, winner.Release, c.ours.Release); err != nil {
					return nil, err
				}
			}
			exists, err := put(ctx, slot, winner)
			if err != nil {
				return nil, err
			}
			if exists {
				holders[slot] = winner
			} else {
				gone[winner.value] = true
			}
		}
	}
	return holders, nil
}

// isSettled reports whether a slot stays with its holder. A holder whose claim has been dropped keeps its slot.
func (c *claim) isSettled(ctx context.Context, holder, winner holding) (bool, error) {
	if holder.Version == winner.Version || c.outranks(winner.Release, holder.Release) {
		return holder.Version == winner.Version, nil
	}
	isYanked, err := c.isYanked(ctx, holder.Release)
	return !isYanked, err
}

// withoutRivals returns who has each slot if no other claim counts.
func (c *claim) withoutRivals() map[string]holding {
	holders := map[string]holding{}
	for slot, value := range c.values {
		holders[slot] = holding{Release: c.ours.Release, value: value}
	}
	maps.Copy(holders, c.left)
	return holders
}

// winners returns who should have each slot by the listed claims. It passes over the values in gone.
func (c *claim) winners(
	ctx context.Context, listed []version.Release, gone map[string]bool,
) (map[string]holding, error) {
	winners := c.withoutRivals()
	outranksUs := func(r version.Release) bool { return c.outranks(r, c.ours.Release) }
	for _, rival := range c.newestFirst(listed, outranksUs) {
		slots := slices.Collect(maps.Keys(winners))
		slots = slices.DeleteFunc(slots, func(slot string) bool { return !c.outranks(rival, winners[slot].Release) })
		if len(slots) == 0 {
			break
		}
		values, err := c.valuesOf(ctx, rival)
		if err != nil {
			return nil, err
		}
		for _, slot := range slots {
			if value, wanted := values[slot]; wanted && !gone[value] {
				winners[slot] = holding{Release: rival, value: value}
			}
		}
	}
	return winners, nil
}

// valuesOf returns nothing for a claim that was closed before we began, or whose release is yanked.
func (c *claim) valuesOf(ctx context.Context, rival version.Release) (map[string]string, error) {
	e, err := c.read(ctx, rival)
	if err != nil || slices.Contains(c.ignored, e.id(rival)) {
		return nil, err
	}
	if isYanked, err := c.isYanked(ctx, rival); err != nil || isYanked {
		return nil, err
	}
	return e.values, nil
}

func (c *claim) isYanked(ctx context.Context, r version.Release) (bool, error) {
	return history.Releases{Store: c.store, Profile: c.ours.profile}.IsYankedInAnyProfile(ctx, r.Version)
}

// rivalFor returns the version of a newer release that would get one of our slots from us, or "".
func (c *claim) rivalFor(ctx context.Context, slot string) (string, error) {
	listed, err := c.list(ctx)
	if err != nil {
		return "", err
	}
	winners, err := c.winners(ctx, listed, nil)
	if err != nil || winners[slot].Version == c.withoutRivals()[slot].Version {
		return "", err
	}
	return winners[slot].Version, nil
}

// predict corrects a dry run's move if a real run would hand the slot to a newer release.
func (c *claim) predict(ctx context.Context, slot string, m *Move) error {
	if err := c.prepare(ctx); err != nil {
		return err
	}
	if m.Outcome == Leave && !c.own.isUnsettled() {
		return nil
	}
	winners, err := c.winners(ctx, c.listed, nil)
	if winner := winners[slot].Version; err == nil && winner != c.withoutRivals()[slot].Version {
		m.Outcome = Leave
		m.Reason = "it goes to " + winner + ", which is newer and has claimed it"
	}
	return err
}
