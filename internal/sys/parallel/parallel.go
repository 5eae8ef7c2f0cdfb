// Package parallel processes the items of a list concurrently, at most network.Connections at a time.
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

// Do runs the jobs concurrently, and stops at the first error.
func Do(ctx context.Context, jobs ...func(context.Context) error) error {
	return Each(ctx, jobs, func(ctx context.Context, job func(context.Context) error) error { return job(ctx) })
}

// Map runs f for every item as Each does, and returns the results in the order of the items.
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
