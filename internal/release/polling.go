package release

import (
	"context"
	"time"

	"github.com/viaduct-build/viaduct/internal/sys/exitcode"
	"github.com/viaduct-build/viaduct/internal/sys/network"
	"github.com/viaduct-build/viaduct/internal/sys/progress"
)

// Polling says how long to wait, and how often to look.
type Polling struct {
	Timeout  time.Duration
	Interval time.Duration // the first; it grows to 30 seconds, unless it is longer
}

// poll calls look until look has nothing left to wait for. look runs at least once, and a last time at the deadline.
func (p Polling) poll(ctx context.Context, log *progress.Log, look func() (waitingFor string, err error)) error {
	deadline := time.Now().Add(p.Timeout)
	longest := max(p.Interval, 30*time.Second)
	var said string
	for interval := p.Interval; ; interval = min(interval*3/2, longest) {
		waitingFor, err := look()
		if err != nil || waitingFor == "" {
			return err
		}
		left := time.Until(deadline)
		if left <= 0 {
			return exitcode.Refuse("gave up after %s: %s", p.Timeout, waitingFor)
		}
		if waitingFor != said {
			said = waitingFor
			log.Info("waiting: %s", waitingFor)
		}
		if err := network.Sleep(ctx, min(interval, left)); err != nil {
			return err
		}
	}
}
