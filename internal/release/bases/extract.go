package bases

import (
	"archive/tar"
	"context"
	"io"
	"slices"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/viaduct-build/viaduct/internal/oci/rootfs"
	"github.com/viaduct-build/viaduct/internal/sys/cache"
)

// blob is a file's content in the cache.
type blob struct {
	Digest v1.Hash
	Size   int64
}

// extractAll copies the regular files among files into the cache. The result is keyed by the layer's index, and then by
// the file's name in that layer.
func extractAll(
	ctx context.Context, c *cache.Cache, img v1.Image, files map[string]rootfs.File,
) (map[int]map[string]blob, error) {
	names := map[int][]string{}
	for _, f := range files {
		if f.Type == tar.TypeReg {
			names[f.Layer] = append(names[f.Layer], f.Source)
		}
	}
	layers, err := img.Layers()
	if err != nil {
		return nil, err
	}
	contents := map[int]map[string]blob{}
	for layer, wanted := range names {
		slices.Sort(wanted)
		contents[layer], err = extract(ctx, c, layers[layer], wanted)
		if err != nil {
			return nil, err
		}
	}
	return contents, nil
}

// extract copies the named files from a layer to the cache. The names must be sorted.
func extract(ctx context.Context, c *cache.Cache, layer v1.Layer, names []string) (map[string]blob, error) {
	digest, err := layer.Digest()
	if err != nil {
		return nil, err
	}
	key := cache.Key("extract", digest, names)
	blobs, ok := cache.ReadNote[map[string]blob](c, key)
	isGone := func(name string) bool { return !c.HasBlob(blobs[name].Digest) }
	if ok && !slices.ContainsFunc(names, isGone) {
		return blobs, nil
	}
	blobs = map[string]blob{}
	err = rootfs.WalkLayer(ctx, layer, func(e rootfs.Entry, content io.Reader, _ int64) error {
		if _, wanted := slices.BinarySearch(names, e.Path); !wanted {
			return nil
		}
		digest, size, err := c.Keep(content)
		blobs[e.Path] = blob{Digest: digest, Size: size}
		return err
	})
	if err != nil {
		return nil, err
	}
	return blobs, cache.WriteNote(c, key, blobs)
}
