package publish

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/viaduct-build/viaduct/internal/sys/parallel"
	"github.com/viaduct-build/viaduct/internal/version"
)

const (
	// The limits are for one board in one run, so that a backlog of claims cannot slow a release much. To delete a
	// single claim, a registry may have to read every tag.
	mostDrops    = 200
	mostTime     = 5 * time.Second
	dropsAtATime = 20
)

// dropOutranked deletes each older claim whose slots our claim also has. Such a claim is of no use, since a run that
// would yield to it yields to ours. A failure is only a warning.
func (c *claim) dropOutranked(ctx context.Context) {
	if !c.staked { // a rerun writes nothing
		return
	}
	older := c.newestFirst(c.listed, func(r version.Release) bool { return c.outranks(c.ours.Release, r) })
	older = older[:min(len(older), mostDrops)]
	start := time.Now()
	// One goes first, to learn whether the store can drop any.
	for size := 1; len(older) > 0 && time.Since(start) < mostTime; size = min(dropsAtATime, len(older)) {
		gone, err := parallel.Map(ctx, older[:size], c.dropIfCovered)
		switch {
		case errors.Is(err, errors.ErrUnsupported):
			c.log.Detail("%s cannot delete, so it keeps its old claims", c.store)
			return
		case err != nil:
			c.log.Warn("old claims are left in %s: %v", c.store, err)
			return
		case size > 1 && !slices.Contains(gone, true): // those before them will have the same slots
			return
		}
		older = older[size:]
	}
}

func (c *claim) dropIfCovered(ctx context.Context, older version.Release) (gone bool, err error) {
	e, err := c.read(ctx, older)
	if err != nil || e.isUnsettled() { // its rerun needs it
		return false, err
	}
	for slot := range e.values {
		if _, covered := c.values[slot]; !covered {
			return false, nil
		}
	}
	return true, c.store.Drop(ctx, c.key(older))
}
