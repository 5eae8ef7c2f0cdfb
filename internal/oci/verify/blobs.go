package verify

import (
	"context"
	"errors"

	"github.com/viaduct-build/viaduct/internal/oci/registry"
)

// Blobs reads a manifest's config and layers, and fails with a mismatch for each that is missing or damaged.
// Give it a repository from registry.Uncached, or it may read only the cache.
func Blobs(ctx context.Context, repo registry.Repository, m registry.Manifest) error {
	var failures []error
	for _, desc := range m.Blobs() {
		blob, err := repo.Blob(ctx, desc).Compressed()
		switch {
		case errors.Is(err, registry.ErrNotFound):
			err = absent("blob", desc.Digest)
		case registry.IsDamaged(err):
			err = Mismatchf("its blob %s does not match that digest", desc.Digest)
		case err != nil: // the other blobs would fail likewise, each after its own retries
			return errors.Join(append(failures, err)...)
		default:
			err = blob.Close()
		}
		failures = append(failures, err)
	}
	return errors.Join(failures...)
}
