package release

import (
	"cmp"
	"context"
	"debug/buildinfo"
	"errors"
	"path/filepath"
	"runtime/debug"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/viaduct-build/viaduct/builder"
	"github.com/viaduct-build/viaduct/internal/disk"
	"github.com/viaduct-build/viaduct/internal/gate"
	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/registry"
	"github.com/viaduct-build/viaduct/internal/store"
)

func describeProgram(path string, bin builder.Binary, status builder.Status) (p record.Program, err error) {
	p = record.Program{
		Path: path, Key: bin.Key, Digest: bin.Digest, Size: bin.Size, Loader: bin.Loader, Libraries: bin.Libraries,
		Reused: status.State == builder.Reused, Layer: record.Layer{Key: bin.LayerKey},
	}
	if bin.BuildInfo != nil {
		p.GoVersion = bin.BuildInfo.GoVersion
	}
	var errs [3]error
	p.Layer.Digest, errs[0] = bin.Layer.Digest()
	p.Layer.DiffID, errs[1] = bin.Layer.DiffID()
	p.Layer.Size, errs[2] = bin.Layer.Size()
	return p, errors.Join(errs[:]...)
}

// buildInfo reads that of a reused binary from its bytes, since a release's record does not hold it.
func (w *work) buildInfo(binaries []builder.Binary) (map[string]string, error) {
	texts := map[string]string{}
	for _, bin := range binaries {
		info := bin.BuildInfo
		if info != nil && info.Path == "" {
			r, err := bin.Open()
			if err != nil {
				return nil, err
			}
			digest, _, err := w.Registry.Cache.Keep(r)
			if err = errors.Join(err, r.Close()); err != nil {
				return nil, err
			}
			if info, err = buildinfo.ReadFile(w.Registry.Cache.BlobPath(digest)); err != nil {
				return nil, err
			}
		}
		if info != nil {
			texts[bin.Digest.Hex] = info.String()
		}
	}
	return texts, nil
}

func binaryOf(p record.Program) builder.Binary {
	bin := builder.Binary{Digest: p.Digest, Size: p.Size, Loader: p.Loader, Libraries: p.Libraries}
	if p.GoVersion != "" {
		bin.BuildInfo = &debug.BuildInfo{GoVersion: p.GoVersion}
	}
	return bin
}

type reuseFunc = func(ctx context.Context, key string) (builder.Binary, bool, error)

// reuser offers the binaries of the release that the first marker names. It returns nil when there is none.
func (r *run) reuser(ctx context.Context, plan record.Plan) (reuseFunc, error) {
	if len(plan.Markers) == 0 {
		r.Log.Info("nothing to reuse: no marker names an earlier release")
		return nil, nil
	}
	location := cmp.Or(plan.Store, r.dist.dir)
	s, err := r.OpenStore(ctx, location)
	if err != nil {
		return nil, err
	}
	marker, err := readMarker(ctx, s, plan.Markers[0].Name)
	if err != nil {
		return nil, err
	}
	last, err := marker.release(ctx, s, plan.Profile)
	if err != nil { // building everything is always right
		r.Log.Warn("nothing is reused: %v", err)
		return nil, ctx.Err()
	}
	if last == nil || !last.Complete {
		r.Log.Info("nothing to reuse: %s names no whole release in %s", plan.Markers[0].Name, s)
		return nil, nil
	}
	r.Log.Info("reusing what is unchanged since %s", last.Version)
	site := r.siteOf(s, location, last)
	sources := map[string][]reuseFunc{}
	for _, c := range last.Components {
		for _, img := range c.Images {
			for _, p := range img.Programs {
				if p.Layer.Key != "" {
					sources[p.Key] = append(sources[p.Key], layerSource(site, c.Repository, p))
				}
			}
		}
	}
	for _, f := range last.Files {
		if f.Program != nil {
			sources[f.Program.Key] = append(sources[f.Program.Key], r.fileSource(s, last.FileKey(f), f))
		}
	}
	return func(ctx context.Context, key string) (builder.Binary, bool, error) {
		for _, source := range sources[key] {
			if bin, ok, err := source(ctx, key); err != nil || ok {
				return bin, ok, err
			}
		}
		return builder.Binary{}, false, nil
	}, nil
}

// siteOf returns where a release in a store lies. One that was never pushed has its images beside it.
func (s Services) siteOf(at store.Store, location string, release *record.Release) gate.Site {
	return gate.Site{Store: at, Images: imagesAt(s.Registry, release.Pushed, registry.NewLayout(filepath.Join(location, layoutDir), nil))}
}

func layerSource(site gate.Site, repository string, p record.Program) reuseFunc {
	return func(ctx context.Context, _ string) (builder.Binary, bool, error) {
		repo, err := site.Images(repository)
		if err != nil {
			return builder.Binary{}, false, err
		}
		present, err := repo.HasBlob(ctx, p.Layer.Digest)
		bin := binaryOf(p)
		// The context of this call ends with preflight, and the layer may be read long after.
		blob := repo.Blob(context.WithoutCancel(ctx), v1.Descriptor{MediaType: types.OCILayer, Digest: p.Layer.Digest, Size: p.Layer.Size})
		bin.Layer, bin.LayerKey = registry.WithDiffID(blob, p.Layer.DiffID), p.Layer.Key
		return bin, present, err
	}
}

func (r *run) fileSource(s store.Store, key string, f record.File) reuseFunc {
	return func(ctx context.Context, _ string) (bin builder.Binary, ok bool, err error) {
		bin = binaryOf(*f.Program)
		if bin.Open, err = r.fetch(ctx, s, key, f); errors.Is(err, store.ErrNotFound) || errors.Is(err, disk.ErrMismatch) {
			return bin, false, nil
		}
		return bin, err == nil, err
	}
}
