package store

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/viaduct-build/viaduct/internal/sys/network"
)

// Settle repeats attempt, which reads and then writes on a condition, for as long as it returns ErrChanged.
func Settle(ctx context.Context, attempt func() error) error {
	const most = 60 // each loss is another run's win, and the pauses let many of those pass
	pause := backoff.ExponentialBackOff{
		InitialInterval:     20 * time.Millisecond,
		RandomizationFactor: 0.5,
		Multiplier:          2,
		MaxInterval:         2 * time.Second,
	}
	for range most {
		if err := attempt(); !errors.Is(err, ErrChanged) {
			return err
		}
		if err := network.Sleep(ctx, pause.NextBackOff()); err != nil {
			return err
		}
	}
	return fmt.Errorf("the store has refused %d conditional writes in a row", most)
}
