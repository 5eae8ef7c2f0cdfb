package release

import (
	"bytes"
	"context"
	"fmt"
	"slices"

	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/registry"
	"github.com/viaduct-build/viaduct/internal/store"
	"github.com/viaduct-build/viaduct/manifest"
	"github.com/viaduct-build/viaduct/platforms"
)

// pushPayload adds the index that stands for the whole release. It has an
// image, with the same files and no program, for each of the release's Linux platforms.
func (r *run) pushPayload(ctx context.Context, release *record.Release, c record.Component, annotations map[string]string) error {
	file := func(path string, content []byte) manifest.File {
		return manifest.File{Path: path, Mode: 0o644, Size: int64(len(content)), Open: store.Document(store.JSON, content).Open}
	}
	references, metadata := release.PayloadFiles()
	entries, err := manifest.Base{}.Place([]manifest.File{file(record.PayloadReferences, references), file(record.PayloadMetadata, metadata)})
	if err != nil {
		return err
	}
	var blob bytes.Buffer
	diffID, err := manifest.WriteLayer(&blob, "linux", entries[0])
	if err != nil {
		return err
	}
	layer := registry.WithDiffID(static.NewLayer(blob.Bytes(), types.OCILayer), diffID)
	repo, err := r.site.Images(c.Repository)
	if err != nil {
		return err
	}
	config := manifest.Config{Created: release.CommitTime, Annotations: annotations, Labels: map[string]string{"io.openshift.release": release.Version}}
	list := linuxPlatforms(release)
	c.Images = make([]record.Image, len(list))
	err = each(ctx, list, func(ctx context.Context, i int, p platforms.Platform) error {
		img, err := manifest.Image(manifest.Base{}, p, config, layer)
		if err != nil {
			return err
		}
		m, err := registry.Push(ctx, repo, img)
		c.Images[i] = imageRecord(p, m)
		c.Images[i].Base = "scratch"
		return err
	})
	if err == nil {
		c.Digest, err = r.pushIndex(ctx, c, annotations)
	}
	if release.Payload = &c; err != nil {
		return fmt.Errorf("%s: %w", c.Name, err)
	}
	return nil
}

func linuxPlatforms(release *record.Release) (list []platforms.Platform) {
	for _, c := range release.Components {
		for _, img := range c.Images {
			if img.Platform.OS == "linux" {
				list = append(list, img.Platform)
			}
		}
	}
	slices.SortFunc(list, platforms.Compare)
	return slices.Compact(list)
}
