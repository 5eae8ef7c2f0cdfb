package registry

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/viaduct-build/viaduct/internal/sys/cache"
	"github.com/viaduct-build/viaduct/internal/sys/disk"
	"github.com/viaduct-build/viaduct/internal/sys/parallel"
)

// Uncached returns a view of repo, for one pass over it, that downloads each blob once even if the cache has it.
// A copy in the cache says nothing of what the registry serves.
func Uncached(repo Repository, via *cache.Cache) Repository {
	return &uncached{Repository: repo, via: via}
}

type uncached struct {
	Repository
	via       *cache.Cache
	downloads parallel.Memo[v1.Hash, struct{}]
}

func (r *uncached) Blob(ctx context.Context, desc v1.Descriptor) v1.Layer {
	return NewBlob(desc, func() (io.ReadCloser, error) {
		_, err := r.downloads.Get(desc.Digest, func() (struct{}, error) { return struct{}{}, r.download(ctx, desc) })
		if err != nil {
			return nil, err
		}
		return r.via.OpenBlob(desc.Digest)
	})
}

func (r *uncached) download(ctx context.Context, desc v1.Descriptor) error {
	return r.ReadBlob(ctx, desc, func(body io.Reader) error {
		digest, size, err := r.via.Keep(body)
		if err == nil && (digest != desc.Digest || size != desc.Size) {
			return fmt.Errorf("%w, %s", disk.ErrMismatch, desc.Digest)
		}
		return err
	})
}

// ReadBlob implements Repository.
func (l *Layout) ReadBlob(_ context.Context, desc v1.Descriptor, read func(io.Reader) error) error {
	blob, err := l.open(desc.Digest)
	if err != nil {
		return err
	}
	defer blob.Close()
	return read(blob)
}

// IsDamaged reports whether a repository has served other content than its digest names.
func IsDamaged(err error) bool {
	if err == nil {
		return false
	}
	if errors.Is(err, disk.ErrMismatch) || errors.As(err, new(*http.MaxBytesError)) {
		return true
	}
	// The library gives these errors no type that can be named.
	text := err.Error()
	return strings.Contains(text, "error verifying") || strings.Contains(text, "does not match requested digest")
}
