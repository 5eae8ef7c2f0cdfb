// Package gate holds what must pass before anything is named. Only it can make
// a Passed, and tags and markers move only for one of those.
package gate

import (
	"context"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/registry"
	"github.com/viaduct-build/viaduct/internal/store"
)

// Site is where a release lies.
type Site struct {
	Images func(repository string) (registry.Repository, error)
	Store  store.Store
}

// Passed is a release that has been read back whole, and has passed its gates.
type Passed struct {
	release   *record.Release
	manifests map[v1.Hash]registry.Manifest
	staged    []record.File
}

// Release returns the record, which is the caller's to complete.
func (p Passed) Release() *record.Release { return p.release }

// Manifest returns one of the release's indexes or images, as it was read back.
func (p Passed) Manifest(digest v1.Hash) registry.Manifest { return p.manifests[digest] }

// Staged returns the files that do not have their final names yet.
func (p Passed) Staged() []record.File { return p.staged }

// Pass reads a release back against its plan.
func Pass(ctx context.Context, site Site, plan record.Plan, release *record.Release) (Passed, error) {
	if err := covers(plan, release); err != nil {
		return Passed{}, err
	}
	return readBack(ctx, site, release, stagedOrNamed)
}

// Released is Pass for a release that has been through it once, and is to get further names.
func Released(ctx context.Context, site Site, release *record.Release) (Passed, error) {
	if err := complete(release); err != nil {
		return Passed{}, err
	}
	return readBack(ctx, site, release, named)
}

// Copied is Pass for the copy of a release that has passed.
func Copied(ctx context.Context, site Site, original Passed, release *record.Release) (Passed, error) {
	if err := sameContent(original.release, release); err != nil {
		return Passed{}, err
	}
	return readBack(ctx, site, release, stagedOrNamed)
}

// Present is Released for consumers, who should not have to download every file to know that it is there.
func Present(ctx context.Context, site Site, release *record.Release) error {
	if err := complete(release); err != nil {
		return err
	}
	_, err := readBack(ctx, site, release, sized)
	return err
}
