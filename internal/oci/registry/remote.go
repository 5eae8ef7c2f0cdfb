package registry

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/partial"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

// Remote is a repository in a registry.
type Remote struct {
	client  *Client
	repo    name.Repository
	display string
	pushing bool // it is read with push scope
}

func (r *Remote) String() string { return r.display }

func (r *Remote) reference(ref string) name.Reference {
	if isDigest(ref) {
		return r.repo.Digest(ref)
	}
	return r.repo.Tag(ref)
}

// do runs one operation under the retry policy, and words its error.
func (r *Remote) do(ctx context.Context, kind access, ref string, op func() error) error {
	what := fmt.Sprintf("%s %s%s%s", kind, r, separator(ref), ref)
	if err := r.client.options.Policy.Do(ctx, what, func() error { return explain(op(), kind, r.repo) }); err != nil {
		return fmt.Errorf("%s: %w", what, err)
	}
	return nil
}

// read runs an operation that only reads, under the retry policy.
func (r *Remote) read(ctx context.Context, ref string, op func(*remote.Puller) error) error {
	return r.do(ctx, reading, ref, func() error {
		puller, err := r.puller(ctx)
		if err != nil {
			return err
		}
		return op(puller)
	})
}

func (r *Remote) puller(ctx context.Context) (*remote.Puller, error) {
	if !r.pushing {
		return r.client.puller, nil
	}
	s, err := r.logIn(ctx)
	if err != nil {
		return nil, err
	}
	return s.puller, nil
}

// Digest implements Repository. Docker Hub's rate limit does not count it.
func (r *Remote) Digest(ctx context.Context, ref string) (digest v1.Hash, err error) {
	err = r.read(ctx, ref, func(puller *remote.Puller) error {
		head, err := puller.Head(ctx, r.reference(ref))
		if err == nil {
			digest = head.Digest
			return nil
		}
		if !lacksHeaders(err) && !isPolicy(err) {
			return err
		}
		full, err := puller.Get(ctx, r.reference(ref))
		if err != nil {
			return err
		}
		digest = full.Digest
		return nil
	})
	return digest, err
}

// Manifest implements Repository.
func (r *Remote) Manifest(ctx context.Context, ref string) (m Manifest, err error) {
	err = r.read(ctx, ref, func(puller *remote.Puller) error {
		desc, err := puller.Get(ctx, r.reference(ref))
		if err != nil {
			return err
		}
		m, err = ParseManifest(desc.Manifest)
		return err
	})
	return m, err
}

// PutManifest implements Repository.
func (r *Remote) PutManifest(ctx context.Context, ref string, m Manifest) error {
	tried := false
	return r.do(ctx, writing, ref, func() error {
		// The first try may have landed with its reply lost, and an immutable tag refuses a second.
		if tried && m.Subject == nil && r.names(ctx, ref, m.Digest) {
			return nil
		}
		tried = true
		return r.client.pusher.Put(ctx, r.reference(ref), rawManifest{m})
	})
}

// names asks once whether ref names a digest.
func (r *Remote) names(ctx context.Context, ref string, digest v1.Hash) bool {
	puller, err := r.puller(ctx)
	if err != nil {
		return false
	}
	now, err := puller.Head(ctx, r.reference(ref))
	return err == nil && now.Digest == digest
}

type rawManifest struct{ m Manifest }

func (r rawManifest) RawManifest() ([]byte, error)        { return r.m.Raw, nil }
func (r rawManifest) MediaType() (types.MediaType, error) { return r.m.MediaType, nil }

// HasBlob implements Repository.
func (r *Remote) HasBlob(ctx context.Context, digest v1.Hash) (present bool, err error) {
	err = r.read(ctx, digest.String(), func(puller *remote.Puller) error {
		blob, err := puller.Layer(ctx, r.repo.Digest(digest.String()))
		if err != nil {
			return err
		}
		present, err = partial.Exists(blob)
		return err
	})
	return present, err
}

// ReadBlob streams a blob to read, which starts over after a passing fault.
// The stream fails at its end if it does not match the digest.
func (r *Remote) ReadBlob(ctx context.Context, desc v1.Descriptor, read func(io.Reader) error) error {
	return r.read(ctx, desc.Digest.String(), func(puller *remote.Puller) error {
		blob, err := puller.Layer(ctx, r.repo.Digest(desc.Digest.String()))
		if err != nil {
			return err
		}
		body, err := blob.Compressed()
		if err != nil {
			return err
		}
		defer body.Close()
		return read(http.MaxBytesReader(nil, body, desc.Size))
	})
}

// Blob implements Repository. The blob goes to the cache whole before it is
// read, so no reader holds a connection while it waits for another.
func (r *Remote) Blob(ctx context.Context, desc v1.Descriptor) v1.Layer {
	open := func() (io.ReadCloser, error) {
		if err := r.download(ctx, desc); err != nil {
			return nil, err
		}
		return r.client.options.Cache.OpenBlob(desc.Digest)
	}
	return &remote.MountableLayer{Layer: NewBlob(desc, open), Reference: r.repo.Digest(desc.Digest.String())}
}

func (r *Remote) download(ctx context.Context, desc v1.Descriptor) error {
	_, err, shared := r.client.downloads.Do(desc.Digest.Hex, func() (any, error) { return nil, r.fetch(ctx, desc) })
	if err != nil && shared {
		// The failure may be another repository's, or another caller's context.
		return r.fetch(ctx, desc)
	}
	return err
}

func (r *Remote) fetch(ctx context.Context, desc v1.Descriptor) error {
	if r.client.options.Cache.HasBlob(desc.Digest) {
		return nil
	}
	return r.ReadBlob(ctx, desc, func(body io.Reader) error {
		_, _, err := r.client.options.Cache.Keep(body)
		return err
	})
}

// PutBlob implements Repository. A blob from the same registry is mounted, not sent.
func (r *Remote) PutBlob(ctx context.Context, blob v1.Layer) error {
	mountable, ok := blob.(*remote.MountableLayer)
	if ok && mountable.Reference.Context().RegistryStr() != r.repo.RegistryStr() {
		blob = mountable.Layer
	}
	digest, err := blob.Digest()
	if err != nil {
		return err
	}
	return r.do(ctx, writing, digest.String(), func() error { return r.client.pusher.Upload(ctx, r.repo, blob) })
}

// Tags lists at most limit tags, and reports whether there are more.
func (r *Remote) Tags(ctx context.Context, limit int) (tags []string, more bool, err error) {
	err = r.read(ctx, "", func(puller *remote.Puller) error {
		tags = nil
		pages, err := puller.Lister(ctx, r.repo)
		if err != nil {
			return err
		}
		for empty := 0; pages.HasNext() && len(tags) < limit && empty < 3; {
			page, err := pages.Next(ctx)
			if err != nil {
				return err
			}
			tags = append(tags, page.Tags...)
			if len(page.Tags) == 0 {
				empty++
			}
		}
		more = pages.HasNext()
		return nil
	})
	if errors.Is(err, ErrNotFound) { // also the answer for a repository that holds digests alone
		return nil, false, nil
	}
	return tags, more, err
}
