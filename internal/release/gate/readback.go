package gate

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/viaduct-build/viaduct/internal/oci/registry"
	"github.com/viaduct-build/viaduct/internal/oci/verify"
	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/release/staging"
	"github.com/viaduct-build/viaduct/internal/sys/parallel"
)

// reader collects what a read-back finds.
type reader struct {
	at staging.Site

	mu        sync.Mutex
	manifests map[v1.Hash][]byte
	staged    []record.File
}

// readBack asks for everything that a record lists, all at once.
func readBack(ctx context.Context, at staging.Site, release *record.Release, check fileCheck) (Passed, error) {
	r := &reader{at: at, manifests: map[v1.Hash][]byte{}}
	var reads []func(context.Context) error
	for _, c := range release.Indexes() {
		repo, err := at.Images(c.Repository)
		if err != nil {
			return Passed{}, err
		}
		repo = registry.AskOnce(repo) // a component's images share their base's blobs
		reads = append(reads, func(ctx context.Context) error { return r.index(ctx, repo, c) })
		for _, img := range c.Images {
			reads = append(reads, func(ctx context.Context) error {
				if err := r.image(ctx, repo, c, img); err != nil {
					return fmt.Errorf("%s for %s: %w", c.Name, img.Platform, err)
				}
				return nil
			})
		}
	}
	for _, a := range release.Artifacts {
		reads = append(reads, func(ctx context.Context) error { return r.artifact(ctx, a) })
	}
	files := at.Files(release.Source)
	for _, f := range release.Files {
		reads = append(reads, func(ctx context.Context) error { return r.file(ctx, files, f, check) })
	}
	if err := parallel.Do(ctx, reads...); err != nil {
		return Passed{}, err
	}
	return Passed{release: release.Clone(), at: at, manifests: r.manifests, staged: record.CloneFiles(r.staged)}, nil
}

func (r *reader) keep(m registry.Manifest) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.manifests[m.Digest] = m.Raw
}

func (r *reader) index(ctx context.Context, repo registry.Repository, c record.Component) error {
	index, err := repo.Manifest(ctx, c.Digest.String())
	if errors.Is(err, registry.ErrNotFound) {
		return verify.Mismatchf("%s: its index %s is missing from %s", c.Name, c.Digest, repo)
	}
	if err != nil {
		return err
	}
	offers, err := verify.Offers(ctx, repo, index)
	if err != nil {
		return err
	}
	unlisted := func(img record.Image) bool { return !slices.Contains(offers, offerOf(img)) }
	if len(offers) != len(c.Images) || slices.ContainsFunc(c.Images, unlisted) {
		return verify.Mismatchf("%s: its index does not list the images that its record does", c.Name)
	}
	r.keep(index)
	return nil
}

func offerOf(img record.Image) verify.Offer {
	return verify.Offer{Platform: img.Platform, Digest: img.Digest}
}

func (r *reader) image(ctx context.Context, repo registry.Repository, c record.Component, img record.Image) error {
	found, err := verify.Whole(ctx, repo, offerOf(img))
	if err != nil || len(img.ArchTags) == 0 {
		return err
	}
	m, err := registry.ManifestOf(found)
	if err != nil {
		return err
	}
	r.keep(m)
	for _, repository := range img.OtherRepositories(c) {
		other, err := r.at.Images(repository)
		if err != nil {
			return err
		}
		if _, err := verify.Whole(ctx, other, offerOf(img)); err != nil {
			return fmt.Errorf("in %s, %w", repository, err)
		}
	}
	return nil
}

func (r *reader) artifact(ctx context.Context, a record.Artifact) error {
	repo, err := r.at.Images(a.Repository)
	if err != nil {
		return err
	}
	m, err := repo.Manifest(ctx, a.Digest.String())
	if errors.Is(err, registry.ErrNotFound) {
		return verify.Mismatchf("the %s %s is missing from %s", a.Kind, a.Name, repo)
	}
	if err != nil {
		return err
	}
	for _, blob := range m.Blobs() {
		present, err := repo.HasBlob(ctx, blob.Digest)
		if err != nil {
			return err
		}
		if !present {
			return verify.Mismatchf("the %s %s: its blob %s is missing", a.Kind, a.Name, blob.Digest)
		}
	}
	r.keep(m)
	return nil
}

func (r *reader) file(ctx context.Context, files staging.Files, f record.File, check fileCheck) error {
	key, found, err := check(ctx, files, f)
	if err != nil {
		return err
	}
	finalKey := files.Source.FileKey(f)
	if !found {
		return verify.Mismatchf("the file %s is missing from %s, or damaged", finalKey, files.Store)
	}
	if key != finalKey {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.staged = append(r.staged, f)
	}
	return nil
}
