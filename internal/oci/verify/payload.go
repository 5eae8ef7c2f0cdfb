package verify

import (
	"context"
	"io"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/viaduct-build/viaduct/internal/oci/registry"
	"github.com/viaduct-build/viaduct/internal/oci/rootfs"
	"github.com/viaduct-build/viaduct/internal/record"
)

// Payload returns the release that the payload image ref describes, or nil if ref is an ordinary image.
func (in *Inspector) Payload(ctx context.Context, repo registry.Repository, ref string) (*record.Release, error) {
	top, err := repo.Manifest(ctx, ref)
	if err != nil {
		return nil, err
	}
	offers, err := Offers(ctx, repo, top)
	if err != nil || len(offers) == 0 {
		return nil, err
	}
	img, err := Open(ctx, repo, offers[0])
	if err != nil {
		return nil, err
	}
	inside, err := in.Look(ctx, img)
	if err != nil {
		return nil, err
	}
	f, ok := inside.Lstat(record.PayloadReferences)
	layers, err := img.Layers()
	if !ok || err != nil {
		return nil, err
	}
	references, err := readFile(ctx, layers[f.Layer], f.Source)
	if err != nil {
		return nil, err
	}
	release, err := record.FromPayload(references)
	if err != nil {
		return nil, err
	}
	release.Payload = &record.Component{Digest: top.Digest}
	return release, nil
}

func readFile(ctx context.Context, layer v1.Layer, path string) (data []byte, err error) {
	err = rootfs.WalkLayer(ctx, layer, func(e rootfs.Entry, content io.Reader, _ int64) (err error) {
		if e.Path == path {
			data, err = io.ReadAll(io.LimitReader(content, 16<<20))
		}
		return err
	})
	return data, err
}
