package shard

import (
	"context"
	"fmt"

	"github.com/viaduct-build/viaduct/internal/oci/registry"
	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/release/dist"
	"github.com/viaduct-build/viaduct/internal/release/staging"
	"github.com/viaduct-build/viaduct/internal/store"
	"github.com/viaduct-build/viaduct/internal/sys/cache"
	"github.com/viaduct-build/viaduct/internal/sys/parallel"
	"github.com/viaduct-build/viaduct/internal/sys/progress"
)

// Clients holds the clients that Gather needs to read a shard's images and files.
type Clients struct {
	Registry  *registry.Client
	Cache     *cache.Cache
	Log       *progress.Log
	OpenStore func(ctx context.Context, location string, use store.Use) (store.Store, error)
}

// Gather copies each shard's images and files to the release's registry and store, unless they are already there.
func (s Set) Gather(ctx context.Context, spec record.Spec, to staging.Site, m Clients) error {
	for _, each := range s.Shards {
		if each.Failed {
			const why = "the other shards cover every target, so it is left out"
			m.Log.Warn("the shard of %s failed; %s", ListTargets(each.Targets), why)
			continue
		}
		from, err := s.siteOf(ctx, each, to.Store, m)
		if err != nil {
			return err
		}
		err = parallel.Each(ctx, spec.Given, func(ctx context.Context, f record.File) error {
			return to.Files(spec.Source).StageFrom(ctx, from.Store, f, m.Cache)
		})
		if err != nil {
			return err
		}
		imagesAreThere := each.Pushed && each.Spec.Registry == spec.Registry
		err = parallel.Each(ctx, each.Built, func(ctx context.Context, b record.Built) error {
			for _, f := range b.Files {
				if err := to.Files(spec.Source).StageFrom(ctx, from.Store, f, m.Cache); err != nil {
					return err
				}
			}
			if b.Image == nil || imagesAreThere {
				return nil
			}
			source := record.Subject{Repository: each.Spec.Repository(b.Component), Digest: b.Image.Digest}
			if err := to.Images.Copy(ctx, from.Images, source, spec.Repository(b.Component)); err != nil {
				return fmt.Errorf("%s: %w", b.Target, err)
			}
			m.Log.Info("%s: pushed, %.19s", b.Target, b.Image.Digest)
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// siteOf returns where a shard left its images and files. A shard that was not read from a folder came from the
// release's store, ours.
func (s Set) siteOf(ctx context.Context, each *record.Shard, ours store.Store, m Clients) (staging.Site, error) {
	dir, inFolder := s.folders[each]
	files := ours
	switch {
	case inFolder && each.Pushed && each.Spec.Store != "":
		var err error
		files, err = m.OpenStore(ctx, each.Spec.Store, store.Reading)
		if err != nil {
			return staging.Site{}, err
		}
	case inFolder:
		files = store.NewFolder(dir, nil)
	}
	if each.Pushed {
		return staging.InRegistry(m.Registry, files), nil
	}
	return staging.InLayout(dist.View(dir).Layout, files), nil
}
