// Package store keeps records, files and markers: in a folder, in a bucket, or
// in a repository of a registry.
package store

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/url"
	"strings"
	"time"

	"github.com/viaduct-build/viaduct/internal/disk"
	"github.com/viaduct-build/viaduct/internal/network"
	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/registry"
	"github.com/viaduct-build/viaduct/internal/suggest"
)

var (
	// ErrNotFound means that the store answered, and has no such key. A failed read is never this.
	ErrNotFound = errors.New("not found")
	// ErrChanged means that a write's condition no longer held.
	ErrChanged = errors.New("changed by another run")
)

// Store holds objects under keys, which are relative paths with forward slashes.
type Store interface {
	fmt.Stringer
	// Check fails if the store is missing, or cannot be read.
	Check(ctx context.Context) error
	// Read streams an object to read, which starts over after a passing fault.
	Read(ctx context.Context, key string, read func(io.Reader) error) (Info, error)
	Put(ctx context.Context, key string, o Object) error
	// Swap is Put, if the key is still at the revision, or is absent for "".
	Swap(ctx context.Context, key, revision string, o Object) error
	// Atomic reports whether nothing can come between Swap's check and its write.
	Atomic() bool
	Copy(ctx context.Context, from, to string) error
	// List returns the names of the objects directly in a folder. Some may be gone by the time that they are read.
	List(ctx context.Context, folder string) ([]string, error)
	Delete(ctx context.Context, key string) error
}

// Info describes a stored object.
type Info struct {
	Revision string
	Modified time.Time
	Size     int64
}

// Object is content to store.
type Object struct {
	Open        func() (io.ReadCloser, error)
	Size        int64
	SHA256      string
	ContentType string
	Mutable     bool // caches must not keep it
	Executable  bool
}

// Document returns a small object that may be replaced, such as a record or a marker.
func Document(contentType string, content []byte) Object {
	sum := sha256.Sum256(content)
	return Object{
		Open: func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(content)), nil },
		Size: int64(len(content)), SHA256: hex.EncodeToString(sum[:]), ContentType: contentType, Mutable: true,
	}
}

// The content types.
const (
	Text   = "text/plain"
	JSON   = "application/json"
	Binary = "application/octet-stream"
)

// ReadAll returns a small object.
func ReadAll(ctx context.Context, s Store, key string) (content []byte, info Info, err error) {
	info, err = s.Read(ctx, key, func(r io.Reader) (err error) {
		content, err = disk.ReadText(r, record.MaxSize)
		return err
	})
	return content, info, err
}

// Holds reads an object through, and reports whether it has the given hash.
func Holds(ctx context.Context, s Store, key, sha256Hex string) (bool, error) {
	sum := sha256.New()
	_, err := s.Read(ctx, key, func(r io.Reader) error {
		sum.Reset()
		_, err := io.Copy(sum, r)
		return err
	})
	if errors.Is(err, ErrNotFound) {
		return false, nil
	}
	return err == nil && hex.EncodeToString(sum.Sum(nil)) == sha256Hex, err
}

// Options are what remote stores need.
type Options struct {
	Policy   network.Policy
	Registry *registry.Client
	Getenv   func(string) string
}

var schemes = []string{"s3", "gs", "azblob", "oci"}

// IsFolder reports whether a location is a path, and no URL.
func IsFolder(location string) bool { return !strings.Contains(location, "://") }

// CheckLocation refuses what cannot name a store.
func CheckLocation(location string) error {
	if IsFolder(location) {
		return nil
	}
	_, err := parse(location)
	return err
}

// parse quotes no more of a URL than it must, in case there is a secret in it.
func parse(location string) (*url.URL, error) {
	u, err := url.Parse(location)
	switch {
	case err != nil || u.Host == "":
		return nil, errors.New("a store is a folder, or a URL such as s3://bucket/prefix")
	case u.User != nil || strings.Contains(u.Query().Get("endpoint"), "@"):
		return nil, errors.New("a store's URL holds no credentials; they come from the environment")
	case u.Scheme == "oci" && u.RawQuery == "":
		repository := strings.TrimRight(u.Host+u.Path, "/")
		if ref, err := registry.ParseReference(repository, ""); err != nil || ref.Tag != "" || !strings.Contains(repository, "/") {
			return nil, fmt.Errorf("oci://%s does not name a repository, such as oci://ghcr.io/acme/releases", repository)
		}
		return u, nil
	}
	options, known := bucketOptions[u.Scheme]
	if !known && u.Scheme != "oci" {
		return nil, fmt.Errorf("a store is a folder, s3://, gs://, azblob:// or oci://, not %s://%s", u.Scheme, suggest.Hint(u.Scheme, schemes))
	}
	for name := range u.Query() {
		if !strings.Contains(" "+options+" ", " "+name+" ") {
			return nil, fmt.Errorf("%s:// has no option %q%s", u.Scheme, name, suggest.Hint(name, strings.Fields(options)))
		}
	}
	return u, nil
}

// Open returns the store at a location. It does not reach it yet.
func Open(ctx context.Context, location string, o Options) (Store, error) {
	if IsFolder(location) {
		return NewFolder(location, nil), nil
	}
	u, err := parse(location)
	if err != nil {
		return nil, err
	}
	if u.Scheme == "oci" {
		return openRepository(strings.TrimRight(u.Host+u.Path, "/"), o.Registry)
	}
	return openBucket(ctx, u, o)
}
