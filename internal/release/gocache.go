package release

import (
	"context"

	"github.com/viaduct-build/viaduct/internal/compile/gocache"
	"github.com/viaduct-build/viaduct/internal/config"
	"github.com/viaduct-build/viaduct/internal/store"
)

// openGoCache opens the shared Go cache, or returns nil if the config names none. Under --no-cache the run reads no
// pack, but may still write packs.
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
		OnlyLook: o.dryRun,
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
