package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/viaduct-build/viaduct/internal/store/bucket"
	"github.com/viaduct-build/viaduct/internal/sys/network"
)

// bucketStore is the part of a bucket below a prefix.
type bucketStore struct {
	bucket *bucket.Bucket
	name   string
	prefix string
	policy network.Policy

	prover prover
	quirks quirks // as Prove has found them
}

// As Kubernetes and kOps serve their markers.
const noCache = "private, max-age=0, no-transform"

func openBucket(ctx context.Context, u *url.URL, o Options) (Store, error) {
	prefix := strings.Trim(u.Path, "/")
	name := u.Scheme + "://" + path.Join(u.Host, prefix)
	client := &http.Client{Transport: o.Policy.Transport()}
	opened, err := bucket.Open(ctx, u, client, o.Getenv)
	if err != nil {
		return nil, fmt.Errorf("opening %s: %w", name, err)
	}
	b := &bucketStore{bucket: opened, name: name, prefix: prefix, policy: o.Policy}
	b.prover.log = o.Policy.Log
	return b, nil
}

func (b *bucketStore) String() string { return b.name }

func (b *bucketStore) object(key string) string { return path.Join(b.prefix, key) }

func (b *bucketStore) folder(name string) string {
	return strings.TrimPrefix(b.object(name)+"/", "/")
}

// do runs one operation under the retry policy, and words its error.
func (b *bucketStore) do(ctx context.Context, verb, key string, op func() error) error {
	what := strings.TrimSuffix(fmt.Sprintf("%s %s/%s", verb, b, key), "/")
	if err := b.policy.Do(ctx, what, func() error { return b.explain(op()) }); err != nil {
		return fmt.Errorf("%s: %w", what, err)
	}
	return nil
}

func (b *bucketStore) explain(err error) error {
	if err == nil {
		return nil
	}
	refusal := b.bucket.Refusal(err)
	switch {
	case refusal.NoBucket():
		return errors.New("the bucket does not exist; create it, or check the name")
	case refusal.Status == http.StatusNotFound:
		return ErrNotFound
	case refusal.Conflict():
		return ErrChanged
	case refusal.Passing():
		return &network.TransientError{Err: err}
	case refusal.Status == http.StatusNotImplemented:
		return fmt.Errorf("%w: %w", errors.ErrUnsupported, err)
	case refusal.Status == http.StatusUnauthorized, refusal.Status == http.StatusForbidden:
		const cure = "check the credentials; Viaduct lists, reads, writes and deletes objects"
		answer := strings.TrimSpace(fmt.Sprint(refusal.Status, " ", refusal.Code))
		return fmt.Errorf("%w (%s)\n  %s", ErrDenied, answer, cure)
	}
	return err
}

func (b *bucketStore) Check(ctx context.Context) error {
	return b.do(ctx, "checking", "", func() error { return b.bucket.Check(ctx, b.folder("")) })
}

func (b *bucketStore) Read(ctx context.Context, key string, read func(io.Reader) error) (Info, error) {
	var info Info
	err := b.do(ctx, "reading", key, func() error {
		download, err := b.bucket.Get(ctx, b.object(key))
		if err != nil {
			return err
		}
		defer download.Body.Close()
		info = Info{Revision: download.Revision, Modified: download.Modified, Size: download.Size}
		return read(download.Body)
	})
	return info, err
}

func (b *bucketStore) Put(ctx context.Context, key string, o Object) error {
	return b.write(ctx, key, o, bucket.Upload{})
}

// write stores o, under the conditions that upload has.
func (b *bucketStore) write(ctx context.Context, key string, o Object, upload bucket.Upload) error {
	upload.ContentType = cmp.Or(o.ContentType, Binary)
	if o.Mutable {
		upload.CacheControl = noCache
	}
	return b.do(ctx, "writing", key, func() error {
		content, err := o.Open()
		if err != nil {
			return err
		}
		defer content.Close()
		upload.Body = content
		return b.bucket.Put(ctx, b.object(key), upload)
	})
}

func (b *bucketStore) Copy(ctx context.Context, from, to string) error {
	err := b.do(ctx, "writing", to, func() error { return b.bucket.Copy(ctx, b.object(from), b.object(to)) })
	if err == nil {
		return nil
	}
	// Services disagree on how to say that the source is missing.
	_, sourceErr := b.Read(ctx, from, func(io.Reader) error { return nil })
	if errors.Is(sourceErr, ErrNotFound) {
		return sourceErr
	}
	return err
}

func (b *bucketStore) List(ctx context.Context, folder string) ([]string, error) {
	var keys []string
	err := b.do(ctx, "listing", folder, func() (err error) {
		keys, err = b.bucket.List(ctx, b.folder(folder))
		return err
	})
	var names []string
	for _, key := range keys {
		names = append(names, path.Base(key))
	}
	return names, err
}

func (b *bucketStore) Entries(ctx context.Context, folder string) (Entries, error) {
	var keys, folders []string
	err := b.do(ctx, "listing", folder, func() (err error) {
		keys, folders, err = b.bucket.ListLevel(ctx, b.folder(folder))
		return err
	})
	return EntriesOf(b.object(folder), append(keys, folders...)), err
}

func (b *bucketStore) Walk(ctx context.Context, folder string) (keys []string, err error) {
	var objects []string
	err = b.do(ctx, "listing", folder, func() (err error) {
		objects, err = b.bucket.ListAll(ctx, b.folder(folder))
		return err
	})
	for _, object := range objects {
		if !strings.HasSuffix(object, "/") { // some tools mark a folder with an empty object
			keys = append(keys, strings.TrimPrefix(object, b.folder("")))
		}
	}
	slices.Sort(keys)
	return keys, err
}

func (b *bucketStore) Delete(ctx context.Context, key string) error {
	err := b.do(ctx, "deleting", key, func() error { return b.bucket.Delete(ctx, b.object(key)) })
	if errors.Is(err, ErrNotFound) {
		return nil
	}
	return err
}

func (b *bucketStore) Drop(ctx context.Context, key string) error { return b.Delete(ctx, key) }
