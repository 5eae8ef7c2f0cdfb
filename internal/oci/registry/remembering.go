package registry

import (
	"bytes"
	"context"
	"io"
	"sync"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/viaduct-build/viaduct/internal/sys/cache"
)

// remembering keeps a repository's manifests in the cache, by digest.
type remembering struct {
	Repository
	cache *cache.Cache
}

func (r remembering) Manifest(ctx context.Context, ref string) (Manifest, error) {
	digest, err := v1.NewHash(ref)
	// Asking for a tag's digest first pays off only if the tag has been seen before.
	seen := cache.Key("tag", r.String(), ref)
	if !isDigest(ref) {
		digest, err = v1.Hash{}, nil
		if _, ok := cache.ReadNote[bool](r.cache, seen); ok {
			digest, err = r.Digest(ctx, ref)
		}
	}
	if err != nil {
		return Manifest{}, err
	}
	if digest.Hex == "" || !r.cache.HasBlob(digest) {
		m, err := r.Repository.Manifest(ctx, ref)
		if err == nil && !isDigest(ref) {
			err = cache.WriteNote(r.cache, seen, true)
		}
		if err != nil {
			return m, err
		}
		_, _, err = r.cache.Keep(bytes.NewReader(m.Raw))
		return m, err
	}
	f, err := r.cache.OpenBlob(digest)
	if err != nil {
		return Manifest{}, err
	}
	defer f.Close()
	return readManifest(f)
}

func readManifest(r io.Reader) (Manifest, error) {
	raw, err := io.ReadAll(io.LimitReader(r, maxManifest+1))
	if err != nil {
		return Manifest{}, err
	}
	return ParseManifest(raw)
}

// AskOnce returns a view of repo, for one pass over it, that asks about each blob only once.
func AskOnce(repo Repository) Repository { return &askingOnce{Repository: repo} }

type askingOnce struct {
	Repository
	answers sync.Map
}

func (r *askingOnce) HasBlob(ctx context.Context, digest v1.Hash) (bool, error) {
	ask := sync.OnceValues(func() (bool, error) { return r.Repository.HasBlob(ctx, digest) })
	answer, _ := r.answers.LoadOrStore(digest, ask)
	return answer.(func() (bool, error))()
}
