package gocache

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"sync"
	"time"

	"github.com/viaduct-build/viaduct/internal/store"
	"github.com/viaduct-build/viaduct/internal/sys/parallel"
)

// spared is the age below which Prune keeps a pack that no index lists. The pack's index may not have been written yet,
// or a run may still be reading a pack that has been replaced.
const spared = 24 * time.Hour

// Pruned is what Prune has done.
type Pruned struct {
	Deleted, Named, Young int // the numbers of packs deleted, kept because an index lists them, and kept as too new
	Freed                 int64
}

// Prune deletes the packs that no index names. It deletes none if an index cannot be read.
func Prune(ctx context.Context, s store.Store) (Pruned, error) {
	packs, err := s.List(ctx, packsDir)
	if err != nil {
		return Pruned{}, err
	}
	named, err := namedPacks(ctx, s)
	if err != nil {
		return Pruned{}, fmt.Errorf("nothing is deleted: %w", err)
	}
	var mu sync.Mutex
	var result Pruned
	packs = slices.DeleteFunc(packs, func(name string) bool { return !packName.MatchString(name) })
	isNamed := func(name string) bool { return named[path.Join(packsDir, name)] }
	unnamed := slices.DeleteFunc(slices.Clone(packs), isNamed)
	result.Named = len(packs) - len(unnamed)
	err = inTurns(ctx, unnamed, func(ctx context.Context, name string) error {
		freed, young, err := deleteIfOld(ctx, s, path.Join(packsDir, name))
		mu.Lock()
		defer mu.Unlock()
		if young {
			result.Young++
		} else if freed > 0 {
			result.Deleted++
			result.Freed += freed
		}
		return err
	})
	return result, err
}

func namedPacks(ctx context.Context, s store.Store) (map[string]bool, error) {
	names, err := s.List(ctx, indexesDir)
	if err != nil {
		return nil, err
	}
	indexes, err := parallel.Map(ctx, names, func(ctx context.Context, name string) (*index, error) {
		return readIndex(ctx, s, path.Join(indexesDir, name))
	})
	if err != nil {
		return nil, err
	}
	named := map[string]bool{}
	for _, x := range indexes {
		for _, p := range x.Packs {
			named[p.key()] = true
		}
	}
	return named, nil
}

func deleteIfOld(ctx context.Context, s store.Store, key string) (freed int64, young bool, err error) {
	info, err := s.Read(ctx, key, func(io.Reader) error { return nil })
	if errors.Is(err, store.ErrNotFound) {
		return 0, false, nil
	}
	if err != nil {
		return 0, false, err
	}
	if info.Modified.IsZero() || time.Since(info.Modified) < spared {
		return 0, true, nil
	}
	err = s.Drop(ctx, key)
	if errors.Is(err, errors.ErrUnsupported) {
		return 0, false, fmt.Errorf("%s does not let this login delete; use the registry's own clean-up", s)
	}
	if err != nil {
		return 0, false, err
	}
	return info.Size, false, nil
}
