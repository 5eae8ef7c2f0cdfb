package publish

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/viaduct-build/viaduct/internal/store"
	"github.com/viaduct-build/viaduct/internal/sys/parallel"
	"github.com/viaduct-build/viaduct/internal/sys/progress"
	"github.com/viaduct-build/viaduct/internal/version"
)

// claim is one run's use of a board.
type claim struct {
	board
	ours   bid
	values map[string]string // by slot
	// left holds the slots that a newer release has. They are checked too if our claim is unsettled: an earlier
	// run of ours may have handed a slot to that release, and died before it saw a still newer claim.
	left map[string]holding
	log  *progress.Log

	prepared bool
	own      entry    // our claim, as it was last read or written
	ignored  []string // the ids of the claims that had been closed when this run began
	staked   bool     // by this run
	listed   []version.Release
}

// holding is a release, and the value with which it has a slot.
type holding struct {
	version.Release
	value string
}

func newClaim(b board, ours bid, log *progress.Log) *claim {
	return &claim{board: b, ours: ours, values: map[string]string{}, left: map[string]holding{}, log: log}
}

// prepare reads our own claim, and finds out which others to ignore. It must come before the last read of the name
// that precedes our write: a release whose claim is closed by then cannot write between the two.
func (c *claim) prepare(ctx context.Context) error {
	if c.prepared {
		return nil
	}
	if err := parallel.Do(ctx, c.readOwn, c.look); err != nil {
		return err
	}
	c.prepared = true
	if c.own.isUnsettled() { // this run goes on from the one that began it
		c.ignored = c.own.ignores
		return nil
	}
	ended, err := parallel.Map(ctx, c.rivals(), c.endedID)
	c.ignored = slices.DeleteFunc(ended, func(id string) bool { return id == "" })
	return err
}

func (c *claim) readOwn(ctx context.Context) (err error) {
	c.own, err = c.read(ctx, c.ours.Release)
	if c.own.revision != "" { // a damaged one is replaced
		return nil
	}
	return err
}

// isStored reports whether the stored claim is closed, and has all our values.
func (c *claim) isStored() bool {
	for slot, value := range c.values {
		if c.own.values[slot] != value {
			return false
		}
	}
	return !c.own.open
}

// stake stores the claim as open.
func (c *claim) stake(ctx context.Context) error {
	if c.staked {
		return nil
	}
	c.staked = true
	_ = c.store.Prove(ctx, store.Committing) // only to learn how the store takes conditions; the write tells the rest
	return c.update(ctx, func(e entry) (entry, bool) {
		if e.isUnsettled() {
			c.ignored = e.ignores
		}
		values := map[string]string{}
		maps.Copy(values, e.values)
		maps.Copy(values, c.values)
		e.unsure = e.isUnsettled()
		e.open = true
		e.round++
		e.values = values
		e.ignores = c.ignored
		return e, true
	})
}

// close tells later runs that we no longer write the name. If another run of our release has staked
// the claim since, that run closes it.
func (c *claim) close(ctx context.Context) error {
	if !c.staked {
		return nil
	}
	round := c.own.round
	if err := c.readOwn(ctx); err != nil {
		return err
	}
	return c.update(ctx, func(e entry) (entry, bool) {
		isOurs := e.open && e.round == round
		e.open = false
		return e, isOurs
	})
}

// update stores what change makes of our claim, unless change returns false.
func (c *claim) update(ctx context.Context, change func(entry) (entry, bool)) error {
	return store.Settle(ctx, func() error {
		next, writes := change(c.own)
		if !writes {
			return nil
		}
		err := c.store.Swap(ctx, c.key(c.ours.Release), c.own.revision, next.object())
		if errors.Is(err, store.ErrChanged) {
			return cmp.Or(c.readOwn(ctx), err)
		}
		c.own = next
		return err
	})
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

// outranks orders two claims. Below all others come a yanked release, and then a -dirty version.
// Previews stake no claims, but a store may hold older ones.
func (c *claim) outranks(a, b version.Release) bool {
	switch {
	case a.Version == b.Version:
		return false
	case a.Yanked != b.Yanked:
		return b.Yanked
	case version.IsDirty(a.Version) != version.IsDirty(b.Version):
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
	return c.newestFirst(c.listed, func(r version.Release) bool { return c.outranks(r, c.ours.Release) })
}

func (c *claim) newestFirst(listed []version.Release, wanted func(version.Release) bool) []version.Release {
	found := slices.DeleteFunc(slices.Clone(listed), func(r version.Release) bool { return !wanted(r) })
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
