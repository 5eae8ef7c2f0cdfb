package bases

import (
	"context"
	"errors"
	"fmt"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/viaduct-build/viaduct/internal/config"
	"github.com/viaduct-build/viaduct/internal/oci/registry"
	"github.com/viaduct-build/viaduct/internal/oci/verify"
	"github.com/viaduct-build/viaduct/internal/record"
)

// Pins are the digests that references are held to, whatever their tags name now.
type Pins struct {
	Earlier map[string]v1.Hash // an earlier run's of this version, which win over the lock
	Images  ImagePins          // which win over both
	Lock    *record.Lock       // nil where the project has none
	// Growing lets a reference that the lock lacks follow its tag, as it must when the lock is being written.
	Growing bool
}

const (
	whyEarlier = "\n  an earlier run of this version pinned that digest; --force starts afresh"
	whyLocked  = "\n  build.lock pins that digest; \"viaduct lock --update\" refreshes it"
)

// find returns the digest or tag to ask for, and what to say if that is gone.
func (p Pins) find(source config.Source) (ref, why string, err error) {
	if digest, ok := p.Earlier[source.Key()]; ok {
		return digest.String(), whyEarlier, nil
	}
	if p.Lock == nil {
		return source.Ref.Identifier(), "", nil
	}
	if locked, ok := p.Lock.Bases[source.Key()]; ok {
		return locked.Digest.String(), whyLocked, nil
	}
	if source.Ref.Digest == "" && !p.Growing {
		return "", "", errors.New(`build.lock does not pin it; run "viaduct lock"`)
	}
	return source.Ref.Identifier(), "", nil
}

// pinned is a reference, resolved once for the run.
type pinned struct {
	key    string // of the reference
	repo   registry.Repository
	digest v1.Hash
	offers []verify.Offer
}

// pin resolves a reference, and counts it among those that the run reads.
func (s *Set) pin(ctx context.Context, source config.Source, pins Pins) (*pinned, error) {
	return s.pinned.Get(source.Key(), func() (*pinned, error) { return s.resolve(ctx, source, pins) })
}

func (s *Set) resolve(ctx context.Context, source config.Source, pins Pins) (*pinned, error) {
	return s.resolved.Get(source.Key(), func() (*pinned, error) {
		repo, err := s.options.Registry.Source(source.Ref)
		if err != nil {
			return nil, err
		}
		ref, why, err := pins.find(source)
		if err != nil {
			return nil, err
		}
		top, err := repo.Manifest(ctx, ref)
		if errors.Is(err, registry.ErrNotFound) {
			return nil, fmt.Errorf("%w%s", err, why)
		}
		if err != nil {
			return nil, err
		}
		offers, err := verify.Offers(ctx, repo, top)
		return &pinned{key: source.Key(), repo: repo, digest: top.Digest, offers: offers}, err
	})
}
