package assemble

import (
	"bytes"
	"context"
	"slices"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/viaduct-build/viaduct/internal/config"
	"github.com/viaduct-build/viaduct/internal/oci/registry"
	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/release/staging"
	"github.com/viaduct-build/viaduct/internal/sys/parallel"
	"github.com/viaduct-build/viaduct/manifest"
	"github.com/viaduct-build/viaduct/platforms"
)

// payload pushes the index that stands for the whole release, under c's name. It has an
// image, with the same files and no program, for each of the release's Linux platforms.
func payload(
	ctx context.Context, at staging.Images, release *record.Release, c record.Component, annotations map[string]string,
) (*record.Component, error) {
	layer, err := payloadLayer(release)
	if err != nil {
		return nil, err
	}
	repo, err := at(c.Repository)
	if err != nil {
		return nil, err
	}
	settings := manifest.Config{
		Created:     release.CommitTime,
		Annotations: annotations,
		Labels:      map[string]string{"io.openshift.release": release.Version},
	}
	push := func(ctx context.Context, p platforms.Platform) (record.Image, error) {
		img, err := manifest.Image(manifest.Base{}, p, settings, layer)
		if err != nil {
			return record.Image{}, err
		}
		m, err := registry.Push(ctx, repo, img)
		entry := staging.Describe(p, m)
		entry.Base = config.Scratch
		return entry, err
	}
	c.Images, err = parallel.Map(ctx, linuxPlatforms(release), push)
	if err != nil {
		return nil, err
	}
	c.Digest, err = Index(ctx, at, c, annotations)
	return &c, err
}

func payloadLayer(release *record.Release) (v1.Layer, error) {
	file := func(name string, content []byte) manifest.File {
		f, open := staging.WithContent(record.File{}, content)
		return manifest.File{Path: name, Mode: 0o644, Size: f.Size, Open: open}
	}
	references, metadata := release.PayloadFiles()
	files := []manifest.File{file(record.PayloadReferences, references), file(record.PayloadMetadata, metadata)}
	entries, err := manifest.Base{}.Place(files)
	if err != nil {
		return nil, err
	}
	var blob bytes.Buffer
	diffID, err := manifest.WriteLayer(&blob, "linux", entries[0])
	if err != nil {
		return nil, err
	}
	return registry.WithDiffID(static.NewLayer(blob.Bytes(), types.OCILayer), diffID), nil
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
