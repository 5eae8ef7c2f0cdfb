// Package staging is where a release's content lies, named or not: images by digest, and files by hash.
package staging

import (
	"context"

	"github.com/viaduct-build/viaduct/internal/oci/registry"
	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/store"
	"github.com/viaduct-build/viaduct/platforms"
)

// Site is where a release's images and files lie.
type Site struct {
	Images Images
	Store  store.Store
	Pushed bool // the images are in a registry, and not in a layout
}

// Images opens a repository by its full name.
type Images func(repository string) (registry.Repository, error)

// Remote returns the repositories that a client reaches.
func Remote(client *registry.Client) Images {
	return func(repository string) (registry.Repository, error) { return client.Repository(repository) }
}

// Destinations returns repositories that the run writes to, and that need not exist yet.
func Destinations(client *registry.Client) Images {
	return func(repository string) (registry.Repository, error) { return client.Destination(repository) }
}

// Copy copies an image or an artifact by its digest, into one of these repositories.
func (to Images) Copy(ctx context.Context, from Images, source record.Subject, repository string) error {
	sourceRepo, err := from(source.Repository)
	if err != nil {
		return err
	}
	repo, err := to(repository)
	if err != nil {
		return err
	}
	return registry.Copy(ctx, sourceRepo, repo, source.Digest)
}

// Describe returns what a record says of an image, as far as its manifest tells.
func Describe(p platforms.Platform, m registry.Manifest) record.Image {
	img := record.Image{Platform: p, Digest: m.Digest, Size: int64(len(m.Raw))}
	for _, layer := range m.Layers {
		img.Bytes += layer.Size
	}
	return img
}

// InRegistry returns the site of a release that is pushed.
func InRegistry(client *registry.Client, files store.Store) Site {
	return Site{Images: Remote(client), Store: files, Pushed: true}
}

// ToRegistry returns the site of a release that this run pushes.
func ToRegistry(client *registry.Client, files store.Store) Site {
	return Site{Images: Destinations(client), Store: files, Pushed: true}
}

// InLayout returns the site of a local build, where one layout stands for every repository.
func InLayout(layout *registry.Layout, files store.Store) Site {
	open := func(string) (registry.Repository, error) { return layout, nil }
	return Site{Images: open, Store: files}
}

// Files returns one release's files at the site.
func (s Site) Files(source record.Source) Files { return Files{Store: s.Store, Source: source} }
