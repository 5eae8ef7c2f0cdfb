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

// Pins holds the digests that references must resolve to, even if their tags have moved since.
type Pins struct {
	Earlier map[string]v1.Hash // digests from an earlier run of this version; they override Lock
	Images  ImagePins          // digests for single platforms; they override Earlier and Lock
	Lock    *record.Lock       // nil if the project has no build.lock
	// AllowUnlocked resolves a reference that Lock does not list by its tag, instead of failing. It is set while the
	// lock is being written.
	AllowUnlocked bool
}

const (
	whyEarlier = "\n  an earlier run of this version pinned that digest; --force starts afresh"
	whyLocked  = "\n  build.lock pins that digest; \"viaduct lock --update\" refreshes it"
)

// find returns the digest or tag to request, and a hint to add to the error if the registry no longer has it.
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
	if source.Ref.Digest == "" && !p.AllowUnlocked {
		return "", "", errors.New(`build.lock does not pin it; run "viaduct lock"`)
	}
	return source.Ref.Identifier(), "", nil
}

// pinned is a reference, resolved once for the run.
type pinned struct {
	key    string // the reference's config.Source.Key
	repo   registry.Repository
	digest v1.Hash
	offers []verify.Offer
}

// pin resolves a reference, and adds it to the references that Digests reports.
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
