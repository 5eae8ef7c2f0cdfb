package buildkit

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/viaduct-build/viaduct/internal/oci/registry"
)

// collect opens the image that a worker exported to dir, and deletes the blobs of earlier images.
func collect(ctx context.Context, dir, digest string) (v1.Image, error) {
	layout := registry.NewLayout(dir, nil)
	m, err := layout.Manifest(ctx, digest)
	for err == nil && m.MediaType.IsIndex() { // a worker may wrap the image, to attach provenance
		i := slices.IndexFunc(m.Manifests, isImage)
		if i < 0 {
			return nil, errors.New("the worker returned no image")
		}
		m, err = layout.Manifest(ctx, m.Manifests[i].Digest.String())
	}
	if err != nil {
		return nil, err
	}
	for _, blob := range m.Blobs() {
		present, err := layout.HasBlob(ctx, blob.Digest)
		if err != nil || !present {
			return nil, errors.Join(err, fmt.Errorf("the worker's blob %s: %w", blob.Digest, registry.ErrNotFound))
		}
	}
	sweep(dir, layout.Reachable(ctx, []v1.Descriptor{m.Descriptor()}))
	return registry.Image(ctx, layout, m), nil
}

func isImage(d v1.Descriptor) bool { return d.Platform == nil || d.Platform.OS != "unknown" }

// sweep deletes the blobs that are not needed. It ignores failures, which only waste space.
func sweep(dir string, needed map[string]bool) {
	folder := filepath.Join(dir, "blobs", "sha256")
	blobs, _ := os.ReadDir(folder)
	for _, blob := range blobs {
		if path := filepath.Join(folder, blob.Name()); !needed[path] {
			_ = os.Remove(path)
		}
	}
	_ = os.Remove(filepath.Join(dir, "index.json")) // the client would add to it for ever
}
