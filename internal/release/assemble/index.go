package assemble

import (
	"context"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/viaduct-build/viaduct/internal/oci/registry"
	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/release/staging"
	"github.com/viaduct-build/viaduct/manifest"
)

// Index pushes the index of a component whose images are in its repository.
func Index(ctx context.Context, at staging.Images, c record.Component, annotations map[string]string) (v1.Hash, error) {
	var entries []v1.Descriptor
	for _, img := range c.Images {
		entries = append(entries, v1.Descriptor{
			MediaType: types.OCIManifestSchema1,
			Digest:    img.Digest,
			Size:      img.Size,
			Platform:  new(img.Platform.OCI()),
		})
	}
	raw, err := manifest.Index(entries, annotations)
	if err != nil {
		return v1.Hash{}, err
	}
	index, err := registry.ParseManifest(raw)
	if err != nil {
		return v1.Hash{}, err
	}
	return index.Digest, placeIndex(ctx, at, c, index)
}

// placeIndex pushes an index, and copies those of its images that have repositories of their own.
func placeIndex(ctx context.Context, at staging.Images, c record.Component, index registry.Manifest) error {
	for _, img := range c.Images {
		source := record.Subject{Repository: c.Repository, Digest: img.Digest}
		for _, other := range img.OtherRepositories(c) {
			if err := at.Copy(ctx, at, source, other); err != nil {
				return err
			}
		}
	}
	repo, err := at(c.Repository)
	if err != nil {
		return err
	}
	return registry.PutByDigest(ctx, repo, index)
}
