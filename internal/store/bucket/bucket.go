// Package bucket speaks to S3, Google Cloud Storage and Azure Blob Storage. It
// tries each operation once: retrying is its caller's job.
package bucket

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"
)

// cloud is one service's API, for one bucket. It takes keys as they are stored, that is, escaped.
type cloud interface {
	get(ctx context.Context, key string) (Download, error)
	put(ctx context.Context, key string, u Upload) error
	copy(ctx context.Context, from, to string) error
	delete(ctx context.Context, key string) error
	list(ctx context.Context, q query) (page, error)
	refusal(err error) Refusal
	// reserved reports whether a character is escaped in this service's keys.
	reserved(c rune) bool
}

// Download is an object that is being read. The caller closes Body.
type Download struct {
	Body     io.ReadCloser
	Revision string
	Modified time.Time
	Size     int64
}

// Upload is an object to write. If Body fails, nothing is stored.
type Upload struct {
	Body         io.Reader
	ContentType  string
	CacheControl string
	IfAbsent     bool   // write only if the key holds nothing
	IfRevision   string // write only if the key is at this revision
}

// Refusal is a service's answer to a request that failed. It is zero if the service did not answer.
type Refusal struct {
	Status int    // HTTP's
	Code   string // the service's own, if it has one
}

// NoBucket reports whether the bucket itself is missing.
func (r Refusal) NoBucket() bool {
	return r.Code == noSuchBucket || r.Code == "ContainerNotFound"
}

const noSuchBucket = "NoSuchBucket"

// Conflict reports whether a write's condition did not hold.
func (r Refusal) Conflict() bool {
	return r.Status == http.StatusPreconditionFailed ||
		r.Code == "ConditionalRequestConflict" || // S3, when two writes collide
		r.Code == "BlobAlreadyExists"
}

// Passing reports a fault of the service's own. S3 tells of some in the body of a 200, which the transport lets by.
func (r Refusal) Passing() bool {
	switch r.Code {
	case "InternalError", "SlowDown", "ServiceUnavailable", "RequestTimeout":
		return true
	case "InvalidBlockList", "PendingCopyOperation": // Azure, when another run writes the same blob
		return true
	}
	const uploadIsGone = http.StatusGone // GCS asks for it to start over
	return r.Status == http.StatusOK || r.Status == http.StatusInternalServerError || r.Status == uploadIsGone
}

// query asks for one page of a listing.
type query struct {
	prefix    string
	delimiter string
	limit     int32
	token     string // from the page before
}

type page struct {
	keys    []string
	folders []string // the common prefixes of a listing with a delimiter
	next    string   // empty on the last page
}

// Bucket is a bucket in any of the clouds.
type Bucket struct {
	cloud    cloud
	pageSize int32
}

// Open returns the bucket that an s3://, gs:// or azblob:// URL names. It ignores the URL's path.
func Open(ctx context.Context, u *url.URL, client *http.Client, getenv func(string) string) (*Bucket, error) {
	var service cloud
	var err error
	switch u.Scheme {
	case "s3":
		service, err = openS3(ctx, u, client)
	case "gs":
		service, err = openGCS(ctx, u, client, getenv)
	case "azblob":
		service, err = openAzure(u, client, getenv)
	default:
		err = fmt.Errorf("%s:// names no bucket", u.Scheme)
	}
	if err != nil {
		return nil, err
	}
	return &Bucket{cloud: service, pageSize: 1000}, nil
}

// Refusal returns the service's answer, out of an error from another method.
func (b *Bucket) Refusal(err error) Refusal { return b.cloud.refusal(err) }

// Get starts to read an object.
func (b *Bucket) Get(ctx context.Context, key string) (Download, error) {
	stored, err := escape(key, b.cloud.reserved)
	if err != nil {
		return Download{}, err
	}
	return b.cloud.get(ctx, stored)
}

// Put writes an object. It holds only a few parts of a large one in memory.
func (b *Bucket) Put(ctx context.Context, key string, u Upload) error {
	stored, err := escape(key, b.cloud.reserved)
	if err != nil {
		return err
	}
	return b.cloud.put(ctx, stored, u)
}

// Copy has the service copy an object, with its headers, and waits until it has.
func (b *Bucket) Copy(ctx context.Context, from, to string) error {
	source, err := escape(from, b.cloud.reserved)
	if err != nil {
		return err
	}
	target, err := escape(to, b.cloud.reserved)
	if err != nil {
		return err
	}
	return b.cloud.copy(ctx, source, target)
}

// Delete removes an object. A missing one is refused with 404.
func (b *Bucket) Delete(ctx context.Context, key string) error {
	stored, err := escape(key, b.cloud.reserved)
	if err != nil {
		return err
	}
	return b.cloud.delete(ctx, stored)
}

// Check fails unless the keys that start with prefix can be listed.
func (b *Bucket) Check(ctx context.Context, prefix string) error {
	stored, err := escape(prefix, b.cloud.reserved)
	if err != nil {
		return err
	}
	_, err = b.cloud.list(ctx, query{prefix: stored, limit: 1})
	return err
}

// List returns the keys that start with prefix, and have no slash after it.
func (b *Bucket) List(ctx context.Context, prefix string) ([]string, error) {
	keys, _, err := b.ListLevel(ctx, prefix)
	return keys, err
}

// ListLevel returns what List does, and the folders directly after the prefix. Each folder ends in a slash.
func (b *Bucket) ListLevel(ctx context.Context, prefix string) (keys, folders []string, err error) {
	return b.list(ctx, prefix, "/")
}

// ListAll returns every key that starts with prefix.
func (b *Bucket) ListAll(ctx context.Context, prefix string) ([]string, error) {
	keys, _, err := b.list(ctx, prefix, "")
	return keys, err
}

func (b *Bucket) list(ctx context.Context, prefix, delimiter string) (keys, folders []string, err error) {
	stored, err := escape(prefix, b.cloud.reserved)
	if err != nil {
		return nil, nil, err
	}
	q := query{prefix: stored, delimiter: delimiter, limit: b.pageSize}
	for {
		found, err := b.cloud.list(ctx, q)
		if err != nil {
			return nil, nil, err
		}
		for _, key := range found.keys {
			keys = append(keys, unescape(key))
		}
		for _, folder := range found.folders {
			folders = append(folders, unescape(folder))
		}
		if found.next == "" {
			return keys, folders, nil
		}
		q.token = found.next
	}
}

// optional returns nil for "", which is how the SDKs leave a field out.
func optional(s string) *string {
	if s == "" {
		return nil
	}
	return &s
}

// value returns what an SDK's field holds, or zero if the service left it out.
func value[T any](field *T) T {
	if field == nil {
		var zero T
		return zero
	}
	return *field
}
