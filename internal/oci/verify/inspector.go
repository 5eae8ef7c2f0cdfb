package verify

import (
	"context"
	"fmt"
	"runtime"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"
	"golang.org/x/sync/singleflight"

	"github.com/viaduct-build/viaduct/internal/oci/rootfs"
	"github.com/viaduct-build/viaduct/internal/sys/cache"
)

// Raise this when rootfs.Scan would list a layer differently.
const scanFormat = 2

// Inspector lists the files in images, and caches each layer's listing under the layer's digest.
type Inspector struct {
	cache *cache.Cache
	cpu   *semaphore.Weighted
	scans singleflight.Group
}

// NewInspector returns an Inspector that unpacks at most jobs layers at once. Zero means one layer for each CPU.
func NewInspector(c *cache.Cache, jobs int) *Inspector {
	if jobs == 0 {
		jobs = runtime.GOMAXPROCS(0)
	}
	return &Inspector{cache: c, cpu: semaphore.NewWeighted(int64(jobs))}
}

// Inside is what an image holds.
type Inside struct {
	*rootfs.Tree
	// Partial means that some layers stay on their vendor's servers, and were not read.
	Partial bool

	declared map[content]bool // the files that the image's labels call foreign
}

// Look lists an image's files.
func (in *Inspector) Look(ctx context.Context, img v1.Image) (Inside, error) {
	config, err := img.ConfigFile()
	if err != nil {
		return Inside{}, err
	}
	layers, err := img.Layers()
	if err != nil {
		return Inside{}, err
	}
	inside := Inside{Tree: rootfs.NewTree(config.OS == "windows")}
	listings := make([][]rootfs.Entry, len(layers))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(4)
	for i, layer := range layers {
		if kind, _ := layer.MediaType(); !kind.IsDistributable() {
			inside.Partial = true
			continue
		}
		group.Go(func() (err error) {
			listings[i], err = in.Scan(ctx, layer)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return Inside{}, err
	}
	for i, entries := range listings {
		if err := inside.Apply(i, entries); err != nil {
			return Inside{}, err
		}
	}
	inside.declared = inside.declaredIn(config.Config.Labels)
	return inside, nil
}

// Scan lists one layer.
func (in *Inspector) Scan(ctx context.Context, layer v1.Layer) ([]rootfs.Entry, error) {
	digest, err := layer.Digest()
	if err != nil {
		return nil, err
	}
	key := cache.Key("scan", scanFormat, digest)
	found, err, _ := in.scans.Do(key, func() (any, error) {
		if entries, ok := cache.ReadNote[[]rootfs.Entry](in.cache, key); ok {
			return entries, nil
		}
		entries, err := in.scan(ctx, layer)
		if err != nil {
			return nil, fmt.Errorf("layer %.19s: %w", digest, err)
		}
		return entries, cache.WriteNote(in.cache, key, entries)
	})
	if err != nil {
		return nil, err
	}
	return found.([]rootfs.Entry), nil
}

func (in *Inspector) scan(ctx context.Context, layer v1.Layer) ([]rootfs.Entry, error) {
	size, err := layer.Size()
	if err != nil {
		return nil, err
	}
	stream, err := layer.Uncompressed() // this downloads the layer, so do it before taking a CPU slot
	if err != nil {
		return nil, err
	}
	defer stream.Close()
	if err := in.cpu.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer in.cpu.Release(1)
	return rootfs.Scan(ctx, stream, size)
}
