package store

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"sync"

	"github.com/viaduct-build/viaduct/internal/sys/progress"
)

// ProbeKey is the one key that a run writes to learn what it may do. Runs may probe at the same time.
const ProbeKey = ".viaduct/probe"

// newProbe returns content that no other probe has, so that its revision is its own.
func newProbe() Object { return Document(Text, []byte(rand.Text()+"\n")) }

// prover remembers how much of a remote store has been proved.
type prover struct {
	mu     sync.Mutex
	proved Use
	log    *progress.Log
}

// prove writes the probe and, for a commit, has trySwap replace it.
func (p *prover) prove(ctx context.Context, s Store, use Use, trySwap func(context.Context) error) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.proved >= use {
		return nil
	}
	if use == Writing {
		if err := s.Put(ctx, ProbeKey, newProbe()); err != nil {
			return cannotCommit(s, err)
		}
		p.proved = use
		return nil
	}
	if err := Settle(ctx, func() error { return trySwap(ctx) }); err != nil {
		return cannotCommit(s, err)
	}
	if err := s.Delete(ctx, ProbeKey); err != nil {
		p.log.Warn("%s refuses to delete, so staged files and old claims will pile up there: %v", s, err)
	}
	p.proved = use
	return ctx.Err()
}

func cannotCommit(s Store, err error) error {
	return fmt.Errorf("the store %s cannot take a release: %w", s, err)
}

// putProbe returns the revision of the probe, which may be another run's by then.
func putProbe(ctx context.Context, s Store) (revision string, err error) {
	if err := s.Put(ctx, ProbeKey, newProbe()); err != nil {
		return "", err
	}
	revision, err = revisionOf(ctx, s, ProbeKey)
	if err == nil && revision == "" { // another run has deleted it
		return "", ErrChanged
	}
	return revision, err
}

// revisionOf returns "" for a key that is absent.
func revisionOf(ctx context.Context, s Store, key string) (string, error) {
	_, info, err := ReadAll(ctx, s, key)
	if errors.Is(err, ErrNotFound) {
		return "", nil
	}
	return info.Revision, err
}
