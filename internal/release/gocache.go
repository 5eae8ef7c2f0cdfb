package release

import (
	"context"

	"github.com/viaduct-build/viaduct/internal/compile/gocache"
	"github.com/viaduct-build/viaduct/internal/config"
	"github.com/viaduct-build/viaduct/internal/store"
)

// openGoCache returns nil where there is none to use. Under --no-cache it reads no pack, and may still write.
func (s Services) openGoCache(ctx context.Context, wanted config.GoCache, o Options) (*gocache.Cache, error) {
	if o.NoCache {
		wanted.From = nil
	}
	if len(wanted.From) == 0 && wanted.To == "" {
		return nil, nil
	}
	return gocache.New(ctx, gocache.Options{
		From:     wanted.From,
		To:       wanted.To,
		Open:     s.OpenCache,
		Patience: s.Policy.Stall / 10,
		Local:    s.Cache,
		Log:      s.Log,
		OnlyLook: o.onlyLook,
	})
}

// PruneGoCache deletes the packs in a store that nothing names.
func PruneGoCache(ctx context.Context, s Services, location string) (gocache.Pruned, error) {
	opened, err := s.openChecked(ctx, location, store.Committing)
	if err != nil {
		return gocache.Pruned{}, err
	}
	return gocache.Prune(ctx, opened)
}
