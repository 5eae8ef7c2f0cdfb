package publish

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"

	"github.com/viaduct-build/viaduct/internal/store"
	"github.com/viaduct-build/viaduct/internal/sys/parallel"
	"github.com/viaduct-build/viaduct/internal/sys/progress"
	"github.com/viaduct-build/viaduct/internal/version"
)

// claim says that a release wants a name.
type claim struct {
	board
	ours   bid
	values map[string]string // by slot
	// left holds the slots that a newer release has, and that we do not want. They are checked all the same: an earlier
	// run of ours may have handed a slot to that release, and died before it saw a still newer claim.
	left map[string]version.Release
	log  *progress.Log

	staked bool
	fresh  bool              // this run wrote it
	listed []version.Release // at the last look
}

func newClaim(b board, ours bid, log *progress.Log) *claim {
	return &claim{board: b, ours: ours, values: map[string]string{}, left: map[string]version.Release{}, log: log}
}

// stake stores the claim, and reports whether it had to write.
func (c *claim) stake(ctx context.Context) (wrote bool, err error) {
	if len(c.values) == 0 {
		return false, nil
	}
	existing, _, err := store.ReadAll(ctx, c.store, c.key(c.ours.Release))
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return false, err
	}
	c.staked = true
	var values map[string]string
	_ = json.Unmarshal(existing, &values) // one that is damaged is replaced
	if hasAll(values, c.values) {
		return false, nil
	}
	c.fresh = true
	return true, c.write(ctx, c.ours.Release, c.values)
}

func hasAll(values, wanted map[string]string) bool {
	for slot, value := range wanted {
		if values[slot] != value {
			return false
		}
	}
	return true
}

// overrule deletes the claims that outrank ours, so that a forced move backwards is not undone.
func (c *claim) overrule(ctx context.Context) error {
	if err := c.look(ctx); err != nil {
		return err
	}
	return parallel.Each(ctx, c.rivals(), func(ctx context.Context, rival version.Release) error {
		return c.store.Delete(ctx, c.key(rival))
	})
}

// restore writes a newer release's value to a slot. It reports false for a value that no longer exists.
type restore func(ctx context.Context, slot, value string, newer version.Release) (bool, error)

// yield runs after we have written the name. It hands each slot to the newest release that claims it.
// If the listing lacks our own claim, an older run may have missed the claim too, and have overwritten the name. Then
// yield stores the claim again, and calls retake to write the name again.
func (c *claim) yield(ctx context.Context, put restore, retake func(context.Context) error) error {
	for range 3 {
		holdsAny, err := c.handOver(ctx, put)
		if err != nil || !holdsAny || !c.isHidden() {
			return err
		}
		if err := c.write(ctx, c.ours.Release, c.values); err != nil {
			return err
		}
		if err := retake(ctx); err != nil {
			return err
		}
	}
	const hidden = "%s does not list what is written to %s, so a race with another release would go unnoticed"
	c.log.Warn(hidden, c.store, c.folder)
	return nil
}

func (c *claim) isHidden() bool {
	isOurs := func(r version.Release) bool { return c.key(r) == c.key(c.ours.Release) }
	return c.staked && !slices.ContainsFunc(c.listed, isOurs)
}

// handOver gives slots to newer claims until a listing shows no newer one. It reports whether any slot stays ours.
func (c *claim) handOver(ctx context.Context, put restore) (holdsAny bool, err error) {
	holders := map[string]version.Release{}
	maps.Copy(holders, c.left)
	for slot := range c.values {
		holders[slot] = c.ours.Release
	}
	for wrote := true; wrote; {
		wrote, err = c.handOverOnce(ctx, holders, put)
		if err != nil {
			return false, err
		}
	}
	return slices.Contains(slices.Collect(maps.Values(holders)), c.ours.Release), nil
}

func (c *claim) handOverOnce(ctx context.Context, holders map[string]version.Release, put restore) (bool, error) {
	if err := c.look(ctx); err != nil {
		return false, err
	}
	wrote := false
	for _, rival := range c.rivals() {
		slots := c.outrankedBy(rival, holders)
		if len(slots) == 0 {
			break
		}
		values, err := c.read(ctx, rival)
		if err != nil {
			return false, err
		}
		for _, slot := range slots {
			value, wanted := values[slot]
			if !wanted {
				continue
			}
			done, err := put(ctx, slot, value, rival)
			if err != nil {
				return false, err
			}
			if done {
				holders[slot] = rival
				wrote = true
			}
		}
	}
	return wrote, nil
}

func (c *claim) outrankedBy(rival version.Release, holders map[string]version.Release) (slots []string) {
	for _, slot := range slices.Sorted(maps.Keys(holders)) {
		if c.outranks(rival, holders[slot]) {
			slots = append(slots, slot)
		}
	}
	return slots
}

// outranks puts every release above a -dirty version. Previews stake no claims, but a store may hold older ones.
func (c *claim) outranks(a, b version.Release) bool {
	if version.IsDirty(a.Version) != version.IsDirty(b.Version) {
		return version.IsDirty(b.Version)
	}
	return c.ours.order()(a, b) == version.Newer
}

func (c *claim) look(ctx context.Context) (err error) {
	c.listed, err = c.list(ctx)
	return err
}

// rivals returns the listed releases whose claims outrank ours, newest first.
func (c *claim) rivals() []version.Release {
	return c.newestFirst(func(r version.Release) bool { return c.outranks(r, c.ours.Release) })
}

func (c *claim) newestFirst(wanted func(version.Release) bool) []version.Release {
	found := slices.DeleteFunc(slices.Clone(c.listed), func(r version.Release) bool { return !wanted(r) })
	slices.Reverse(found) // a listing is nearly in order, oldest first
	slices.SortStableFunc(found, func(a, b version.Release) int {
		switch {
		case c.outranks(a, b):
			return -1
		case c.outranks(b, a):
			return 1
		}
		return 0
	})
	return found
}
