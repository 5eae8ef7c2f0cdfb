package rebuild

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"io"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/tarball"

	"github.com/viaduct-build/viaduct/internal/oci/registry"
	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/release/staging"
)

// sameUncompressed reports whether two parts differ in nothing but their compression. It reads the content itself, and
// believes no hash of uncompressed content that a record or a config gives.
func (c *Comparison) sameUncompressed(ctx context.Context, was, now part) (bool, error) {
	released, err := c.fingerprint(ctx, c.released, was)
	if err != nil {
		return false, err
	}
	rebuilt, err := c.fingerprint(ctx, c.rebuilt, now)
	return err == nil && released == rebuilt, err
}

// fingerprint returns a hash that is the same however a part is compressed.
func (c *Comparison) fingerprint(ctx context.Context, at staging.Site, p part) (v1.Hash, error) {
	if !p.isFile() {
		repo, err := at.Images(p.subject.Repository)
		if err != nil {
			return v1.Hash{}, err
		}
		return manifestFingerprint(ctx, repo, p.subject.Digest)
	}
	switch p.file.Kind {
	case record.KindArchive, record.KindBundle, record.KindChart:
	default: // Viaduct does not compress it
		return v1.Hash{Algorithm: "sha256", Hex: p.hash}, nil
	}
	open, err := at.Files(c.original.Source).Open(ctx, p.file, c.via)
	if err != nil {
		return v1.Hash{}, err
	}
	if p.file.Kind == record.KindArchive {
		return archiveFingerprint(open)
	}
	return uncompressedHash(open)
}

// manifestFingerprint hashes a manifest in which each layer and child is named by its own fingerprint.
func manifestFingerprint(ctx context.Context, repo registry.Repository, digest v1.Hash) (v1.Hash, error) {
	m, err := repo.Manifest(ctx, digest.String())
	if err != nil {
		return v1.Hash{}, err
	}
	for i, child := range m.Manifests {
		m.Manifests[i].Size = 0
		m.Manifests[i].Digest, err = manifestFingerprint(ctx, repo, child.Digest)
		if err != nil {
			return v1.Hash{}, err
		}
	}
	for i, layer := range m.Layers {
		if !layer.MediaType.IsDistributable() {
			continue
		}
		m.Layers[i].Size = 0
		m.Layers[i].Digest, err = uncompressedHash(repo.Blob(ctx, layer).Compressed)
		if err != nil {
			return v1.Hash{}, err
		}
	}
	return hashOf(m.Content)
}

// archiveFingerprint hashes the names, the config and the uncompressed layers of the image in a tarball.
func archiveFingerprint(open staging.Opener) (v1.Hash, error) {
	tar := func() (io.ReadCloser, error) { return openUncompressed(open) }
	listed, err := tarball.LoadManifest(tar)
	if err != nil {
		return v1.Hash{}, err
	}
	img, err := tarball.Image(tar, nil) // it fails unless there is exactly one
	if err != nil {
		return v1.Hash{}, err
	}
	config, err := img.ConfigName()
	if err != nil {
		return v1.Hash{}, err
	}
	layers, err := img.Layers()
	if err != nil {
		return v1.Hash{}, err
	}
	content := append([]string{config.String()}, listed[0].RepoTags...)
	for _, layer := range layers {
		hash, err := uncompressedHash(layer.Compressed)
		if err != nil {
			return v1.Hash{}, err
		}
		content = append(content, hash.String())
	}
	return hashOf(content)
}

func hashOf[T registry.Content | []string](value T) (v1.Hash, error) {
	encoded, err := json.Marshal(value)
	if err != nil {
		return v1.Hash{}, err
	}
	hash, _, err := v1.SHA256(bytes.NewReader(encoded))
	return hash, err
}

func uncompressedHash(open staging.Opener) (v1.Hash, error) {
	content, err := openUncompressed(open)
	if err != nil {
		return v1.Hash{}, err
	}
	defer content.Close()
	hash, _, err := v1.SHA256(content)
	return hash, err
}

// openUncompressed undoes gzip. It leaves any other content as it is.
func openUncompressed(open staging.Opener) (io.ReadCloser, error) {
	stored, err := open()
	if err != nil {
		return nil, err
	}
	buffered := bufio.NewReader(stored)
	if magic, _ := buffered.Peek(2); string(magic) != "\x1f\x8b" { // a failed read fails again for the caller
		return readCloser{Reader: buffered, Closer: stored}, nil
	}
	content, err := gzip.NewReader(buffered)
	if err != nil {
		_ = stored.Close()
		return nil, err
	}
	return readCloser{Reader: content, Closer: stored}, nil
}

type readCloser struct {
	io.Reader
	io.Closer
}
