package produce

import (
	"context"
	"errors"
	"runtime/debug"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/viaduct-build/viaduct/builder"
	"github.com/viaduct-build/viaduct/internal/oci/registry"
	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/release/staging"
	"github.com/viaduct-build/viaduct/internal/store"
	"github.com/viaduct-build/viaduct/internal/sys/cache"
	"github.com/viaduct-build/viaduct/internal/sys/disk"
)

// Reuse looks up a binary by the key of its inputs, and reports whether it found one.
type Reuse = func(ctx context.Context, key string) (builder.Binary, bool, error)

// source is one place that may still have a binary.
type source func(context.Context) (builder.Binary, bool, error)

// ReuseFrom returns a Reuse that finds binaries in a stored release: first in its images, and then in its files.
func ReuseFrom(at staging.Site, release *record.Release, c *cache.Cache) Reuse {
	sources := map[string][]source{}
	for _, component := range release.Components {
		for _, img := range component.Images {
			for _, p := range img.Programs {
				if p.Layer.Key != "" {
					sources[p.Key] = append(sources[p.Key], layerSource(at, component.Repository, p))
				}
			}
		}
	}
	for _, f := range release.Files {
		if f.Program != nil {
			key := f.Program.Key
			sources[key] = append(sources[key], fileSource(at.Files(release.Source), f, c))
		}
	}
	return func(ctx context.Context, key string) (builder.Binary, bool, error) {
		for _, find := range sources[key] {
			if bin, ok, err := find(ctx); err != nil || ok {
				return bin, ok, err
			}
		}
		return builder.Binary{}, false, nil
	}
}

func layerSource(at staging.Site, repository string, p record.Program) source {
	return func(ctx context.Context) (builder.Binary, bool, error) {
		repo, err := at.Images(repository)
		if err != nil {
			return builder.Binary{}, false, err
		}
		if present, err := repo.HasBlob(ctx, p.Layer.Digest); err != nil || !present {
			return builder.Binary{}, false, err
		}
		desc := v1.Descriptor{MediaType: types.OCILayer, Digest: p.Layer.Digest, Size: p.Layer.Size}
		// The context of this call ends with preflight, and the layer may be read long after.
		blob := repo.Blob(context.WithoutCancel(ctx), desc)
		bin := binaryOf(p)
		bin.Layer = registry.WithDiffID(blob, p.Layer.DiffID)
		bin.LayerKey = p.Layer.Key
		return bin, true, nil
	}
}

func fileSource(files staging.Files, f record.File, c *cache.Cache) source {
	return func(ctx context.Context) (builder.Binary, bool, error) {
		open, err := staging.Fetch(ctx, files.Store, files.Source.FileKey(f), f, c)
		if errors.Is(err, store.ErrNotFound) || errors.Is(err, disk.ErrMismatch) {
			return builder.Binary{}, false, nil
		}
		if err != nil {
			return builder.Binary{}, false, err
		}
		bin := binaryOf(*f.Program)
		bin.Open = open
		return bin, true, nil
	}
}

func binaryOf(p record.Program) builder.Binary {
	bin := builder.Binary{Digest: p.Digest, Size: p.Size, Loader: p.Loader, Libraries: p.Libraries, Packs: p.Packs}
	if p.GoVersion != "" {
		bin.BuildInfo = &debug.BuildInfo{GoVersion: p.GoVersion}
	}
	return bin
}
