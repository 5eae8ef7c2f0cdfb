package gocache

import (
	"context"
	"errors"
	"io"
	"sync/atomic"

	"github.com/viaduct-build/viaduct/internal/sys/network"
)

const (
	transfers = 4 // at once, to or from one store
	// minProgress is the least that transfers must move within Options.Patience, which is usually three seconds. At a
	// lower rate, a few cores compile the packages about as fast.
	minProgress = 8 << 20
)

var errSlow = errors.New("it is too slow; --stall-timeout gives it more time")

// An answer from a store counts as minProgress, since a small transfer is limited by latency and not by the link.
const (
	slowPeriods   = 2  // in which bytes move, but too few: the link is slow
	silentPeriods = 10 // in which none move: the store does not answer
)

// whileMoving returns a context that is cancelled when the byte count in moved grows too slowly.
func (c *Cache) whileMoving(ctx context.Context, moved *atomic.Int64) context.Context {
	if c.options.Patience == 0 {
		return ctx
	}
	ctx, giveUp := context.WithCancelCause(ctx)
	go func() {
		defer giveUp(errSlow)
		for slow, silent := 0, 0; slow < slowPeriods && silent < silentPeriods; {
			before := moved.Load()
			if network.Sleep(ctx, c.options.Patience) != nil {
				return
			}
			switch gained := moved.Load() - before; {
			case gained >= minProgress:
				slow, silent = 0, 0
			case gained > 0:
				slow++
			default:
				silent++
			}
		}
	}()
	return ctx
}

// counted adds what is read to a sum.
type counted struct {
	io.ReadCloser
	sum *atomic.Int64
}

func (c counted) Read(p []byte) (int, error) {
	n, err := c.ReadCloser.Read(p)
	c.sum.Add(int64(n))
	return n, err
}
