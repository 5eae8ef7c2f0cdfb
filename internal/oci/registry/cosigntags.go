package registry

import (
	"context"
	"errors"
	"maps"
	"slices"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/static"
)

// SignatureTag is where cosign 2 keeps a manifest's signatures, which are no referrers.
func SignatureTag(subject v1.Hash) string { return cosignTag(subject, ".sig") }

// AttestationTag is where it keeps the attestations.
func AttestationTag(subject v1.Hash) string { return cosignTag(subject, ".att") }

func cosignTag(subject v1.Hash, suffix string) string {
	return subject.Algorithm + "-" + subject.Hex + suffix
}

// copyCosignTag adds to what the tag holds there, since each of its layers is someone's signature.
func copyCosignTag(ctx context.Context, from, to Repository, tag string) error {
	ours, err := from.Manifest(ctx, tag)
	if errors.Is(err, ErrNotFound) {
		return nil
	}
	if err != nil {
		return err
	}
	theirs, err := to.Manifest(ctx, tag)
	if err != nil && !errors.Is(err, ErrNotFound) {
		return err
	}
	image := Image(ctx, from, ours)
	if len(layersBeyond(theirs, ours)) > 0 {
		image, err = withLayers(ctx, Image(ctx, to, theirs), from, layersBeyond(ours, theirs))
		if err != nil {
			return err
		}
	}
	m, err := Push(ctx, to, image)
	if err != nil {
		return err
	}
	return Put(ctx, to, tag, m)
}

// layersBeyond returns those of m that other lacks. Two signers' layers may differ in their annotations alone.
func layersBeyond(m, other Manifest) []v1.Descriptor {
	return slices.DeleteFunc(slices.Clone(m.Layers), func(a v1.Descriptor) bool {
		return slices.ContainsFunc(other.Layers, func(b v1.Descriptor) bool {
			return a.Digest == b.Digest && maps.Equal(a.Annotations, b.Annotations)
		})
	})
}

func withLayers(ctx context.Context, image v1.Image, from Repository, layers []v1.Descriptor) (v1.Image, error) {
	var additions []mutate.Addendum
	for _, layer := range layers {
		content, err := ReadSmall(from.Blob(ctx, layer))
		if err != nil {
			return nil, err
		}
		blob := static.NewLayer(content, layer.MediaType)
		additions = append(additions, mutate.Addendum{Layer: blob, Annotations: layer.Annotations})
	}
	return mutate.Append(image, additions...)
}
