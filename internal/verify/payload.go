package verify

import (
	"context"
	"io"

	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/registry"
	"github.com/viaduct-build/viaduct/internal/rootfs"
)

// Payload returns the release that ref is the payload of, or nil if it is an ordinary image.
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
	var references []byte
	if err := rootfs.WalkLayer(ctx, layers[f.Layer], func(e rootfs.Entry, content io.Reader, _ int64) (err error) {
		if e.Path == f.Source {
			references, err = io.ReadAll(io.LimitReader(content, 16<<20))
		}
		return err
	}); err != nil {
		return nil, err
	}
	release, err := record.FromPayload(references)
	if err == nil {
		release.Payload = &record.Component{Digest: top.Digest}
	}
	return release, err
}
