// Package parallel works through a list, as many items at a time as there are connections to a host.
package parallel

import (
	"context"
	"errors"

	"golang.org/x/sync/errgroup"

	"github.com/viaduct-build/viaduct/internal/sys/network"
)

// Each runs f for every item, and stops at the first error. The context that f gets ends when Each returns.
func Each[T any](ctx context.Context, items []T, f func(context.Context, T) error) error {
	_, err := Map(ctx, items, func(ctx context.Context, item T) (struct{}, error) {
		return struct{}{}, f(ctx, item)
	})
	return err
}

// Do is Each for a list of different jobs.
func Do(ctx context.Context, jobs ...func(context.Context) error) error {
	return Each(ctx, jobs, func(ctx context.Context, job func(context.Context) error) error { return job(ctx) })
}

// Map is Each for an f that has a result. The results are in the order of the items.
func Map[T, R any](ctx context.Context, items []T, f func(context.Context, T) (R, error)) ([]R, error) {
	results := make([]R, len(items))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(network.Connections)
	for i, item := range items {
		group.Go(func() (err error) {
			if err := ctx.Err(); err != nil {
				return err
			}
			results[i], err = f(ctx, item)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	return results, nil
}

// Distinct joins the first few different errors, since one cause often fails many items.
func Distinct(failures []error) error {
	const most = 10
	var kept []error
	seen := map[string]bool{}
	for _, err := range failures {
		if err != nil && !seen[err.Error()] && len(kept) < most {
			seen[err.Error()] = true
			kept = append(kept, err)
		}
	}
	return errors.Join(kept...)
}
