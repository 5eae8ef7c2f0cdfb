// Package registry reads and writes images, in registries and in OCI layouts.
// All registry traffic goes through it.
package registry

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/partial"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"golang.org/x/sync/errgroup"
)

// ErrNotFound means that the repository answered, and does not have the thing.
var ErrNotFound = errors.New("not found")

// The size that every registry takes, and that we read at most.
const maxManifest = 4 << 20

// Repository holds images: a repository in a registry, or an OCI layout.
// A ref is a tag or a digest.
type Repository interface {
	fmt.Stringer
	Digest(ctx context.Context, ref string) (v1.Hash, error)
	Manifest(ctx context.Context, ref string) (Manifest, error)
	PutManifest(ctx context.Context, ref string, m Manifest) error
	HasBlob(ctx context.Context, digest v1.Hash) (bool, error)
	// Blob returns a handle that reads under ctx, and checks what it reads.
	Blob(ctx context.Context, desc v1.Descriptor) v1.Layer
	// ReadBlob streams a blob from the repository itself, and never from the cache.
	ReadBlob(ctx context.Context, desc v1.Descriptor, read func(io.Reader) error) error
	PutBlob(ctx context.Context, blob v1.Layer) error
	// CheckPush fails unless the login may write here. It leaves nothing behind.
	CheckPush(ctx context.Context) error
	// Referrers lists the artifacts that are attached to a manifest.
	Referrers(ctx context.Context, subject v1.Hash) ([]v1.Descriptor, error)
	// Tags lists at most limit tags, and reports whether there are more.
	Tags(ctx context.Context, limit int) (tags []string, more bool, err error)
	// RemoveTag removes one tag, and keeps the manifest that it names. A missing tag is no error.
	// It returns errors.ErrUnsupported where the registry or the login cannot delete.
	RemoveTag(ctx context.Context, tag string) error
	// Erase deletes a manifest and those of the given tags that still name it, and reads back that they are gone.
	// Any other tag of the manifest may go with it. It returns errors.ErrUnsupported if anything stays.
	Erase(ctx context.Context, digest v1.Hash, tags []string) error
}

// Manifest is an image manifest or an index, byte for byte.
type Manifest struct {
	MediaType types.MediaType
	Digest    v1.Hash
	Raw       []byte
	Content
}

// Content holds the fields of both kinds of manifest.
type Content struct {
	ArtifactType string
	Config       v1.Descriptor
	Layers       []v1.Descriptor
	Manifests    []v1.Descriptor
	Subject      *v1.Descriptor
	Annotations  map[string]string
}

// ParseManifest reads raw. The media type may be left out of an OCI manifest.
func ParseManifest(raw []byte) (Manifest, error) {
	if len(raw) > maxManifest {
		return Manifest{}, fmt.Errorf("the manifest is larger than %d MiB, the limit", maxManifest>>20)
	}
	var doc struct {
		SchemaVersion int
		MediaType     types.MediaType
		Content
	}
	if err := json.Unmarshal(raw, &doc); err != nil {
		return Manifest{}, fmt.Errorf("the manifest is malformed: %w", err)
	}
	switch {
	case doc.SchemaVersion != 2:
		return Manifest{}, fmt.Errorf("the manifest has schema version %d; only 2 is in use today", doc.SchemaVersion)
	case doc.MediaType == "" && doc.Config.Digest.Hex == "":
		doc.MediaType = types.OCIImageIndex
	case doc.MediaType == "":
		doc.MediaType = types.OCIManifestSchema1
	}
	digest, _, err := v1.SHA256(bytes.NewReader(raw))
	return Manifest{doc.MediaType, digest, raw, doc.Content}, err
}

// Descriptor returns the descriptor that points to m.
func (m Manifest) Descriptor() v1.Descriptor {
	return v1.Descriptor{MediaType: m.MediaType, Digest: m.Digest, Size: int64(len(m.Raw))}
}

// Blobs returns the config and those layers that live in the repository.
// Windows bases may leave theirs on the vendor's servers.
func (m Manifest) Blobs() []v1.Descriptor {
	if m.MediaType.IsIndex() {
		return nil
	}
	blobs := []v1.Descriptor{m.Config}
	for _, layer := range m.Layers {
		if layer.MediaType.IsDistributable() {
			blobs = append(blobs, layer)
		}
	}
	return blobs
}

// ManifestOf returns an image's manifest.
func ManifestOf(img v1.Image) (Manifest, error) {
	raw, err := img.RawManifest()
	if err != nil {
		return Manifest{}, err
	}
	return ParseManifest(raw)
}

// DigestOrZero returns what ref names, or the zero hash where the repository says that it has no such thing.
// A digest that a policy hides counts as that too, since writing it again does no harm.
func DigestOrZero(ctx context.Context, repo Repository, ref string) (v1.Hash, error) {
	digest, err := repo.Digest(ctx, ref)
	if errors.Is(err, ErrNotFound) || isDigest(ref) && IsOutOfSight(err) {
		return v1.Hash{}, nil
	}
	return digest, err
}

// Put points ref at m, unless it points there already: registries with
// immutable tags refuse even that.
func Put(ctx context.Context, repo Repository, ref string, m Manifest) error {
	if now, err := DigestOrZero(ctx, repo, ref); err != nil || now == m.Digest {
		return err
	}
	return repo.PutManifest(ctx, ref, m)
}

// PutByDigest writes a manifest without a tag, unless the repository has it.
func PutByDigest(ctx context.Context, repo Repository, m Manifest) error {
	return Put(ctx, repo, m.Digest.String(), m)
}

// Push writes an image by its digest. It asks for every blob even where the
// manifest is there, so that a rerun mends what a clean-up job has deleted.
func Push(ctx context.Context, repo Repository, img v1.Image) (Manifest, error) {
	return PushWatched(ctx, repo, img, func(int64) {})
}

// PushWatched is like Push, and calls sent as bytes are uploaded.
func PushWatched(ctx context.Context, repo Repository, img v1.Image, sent func(bytes int64)) (Manifest, error) {
	m, err := ManifestOf(img)
	if err != nil {
		return m, err
	}
	group, groupCtx := errgroup.WithContext(ctx)
	for _, desc := range m.Blobs() {
		group.Go(func() error {
			blob, err := img.LayerByDigest(desc.Digest)
			if err != nil {
				return err
			}
			return repo.PutBlob(groupCtx, watched(blob, sent))
		})
	}
	var present v1.Hash
	group.Go(func() (err error) {
		present, err = DigestOrZero(groupCtx, repo, m.Digest.String())
		return err
	})
	if err := group.Wait(); err != nil || present == m.Digest {
		return m, err
	}
	return m, repo.PutManifest(ctx, m.Digest.String(), m)
}

// Copy copies one image by its digest.
func Copy(ctx context.Context, from, to Repository, digest v1.Hash) error {
	m, err := from.Manifest(ctx, digest.String())
	if err != nil {
		return err
	}
	_, err = Push(ctx, to, Image(ctx, from, m))
	return err
}

// Image returns the image that m describes. It reads from repo, under ctx, as it is used.
func Image(ctx context.Context, repo Repository, m Manifest) v1.Image {
	img := &storedImage{manifest: m, blob: func(desc v1.Descriptor) v1.Layer { return repo.Blob(ctx, desc) }}
	img.Image, _ = partial.CompressedToImage(imageCore{img}) // never fails
	return img
}
