package bases

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/viaduct-build/viaduct/internal/config"
	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/sys/disk"
	"github.com/viaduct-build/viaduct/internal/sys/parallel"
	"github.com/viaduct-build/viaduct/platforms"
)

const lockFile = config.LockName

// ReadLock reads the build.lock in dir. It returns nil if there is no such file.
func ReadLock(dir string) (*record.Lock, error) {
	data, err := disk.ReadTextFile(filepath.Join(dir, lockFile), record.MaxSize)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	lock, err := record.Decode[record.Lock](data)
	if err != nil {
		return nil, fmt.Errorf("%s cannot be read: %w\n  \"viaduct lock --update\" writes it anew", lockFile, err)
	}
	return lock, nil
}

// WriteLock replaces the project's lock.
func WriteLock(dir string, lock *record.Lock) error {
	return disk.Write(filepath.Join(dir, lockFile), bytes.NewReader(record.Encode(lock)))
}

// Lock pins every image that a project needs. An image that the old lock already pins keeps its digest. The old lock
// may be nil.
func (s *Set) Lock(ctx context.Context, needs []config.Need, old *record.Lock) (*record.Lock, error) {
	pins, err := parallel.Map(ctx, needs, func(ctx context.Context, need config.Need) (*pinned, error) {
		pin, err := s.pin(ctx, need.Source, Pins{Lock: old, AllowUnlocked: true})
		if err != nil {
			return nil, fmt.Errorf("%s%s: %w", s.place(need.Source, need.Component), need.Name, err)
		}
		return pin, nil
	})
	if err != nil {
		return nil, err
	}
	lock := &record.Lock{Schema: record.LockSchema, Bases: map[string]record.LockedBase{}}
	for i, need := range needs {
		base, ok := lock.Bases[need.Key()]
		if !ok {
			base = record.LockedBase{Digest: pins[i].digest, Platforms: map[platforms.Platform]v1.Hash{}}
			lock.Bases[need.Key()] = base
		}
		offer, _, err := pick(pins[i].offers, need.Platform)
		if err != nil {
			s.options.Log.Warn("%s for %s: %v", need.Name, need.Platform, err)
			continue
		}
		base.Platforms[need.Platform] = offer.Digest
	}
	return lock, nil
}
