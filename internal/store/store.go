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
	"slices"
	"strings"
	"time"

	"github.com/viaduct-build/viaduct/internal/oci/registry"
	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/store/location"
	"github.com/viaduct-build/viaduct/internal/sys/disk"
	"github.com/viaduct-build/viaduct/internal/sys/network"
)

var (
	// ErrNotFound means that the store answered, and has no such key. A failed read is never this.
	ErrNotFound = errors.New("not found")
	// ErrDenied means that a bucket wants other credentials.
	ErrDenied = errors.New("access denied")
	// ErrChanged means that a write's condition no longer held.
	ErrChanged = errors.New("changed by another run")
)

// Store holds objects under keys, which are relative paths with forward slashes.
type Store interface {
	fmt.Stringer
	// Check fails if the store is missing, or cannot be read.
	Check(ctx context.Context) error
	// Prove fails unless the store allows a use. It writes to find that out, once in a run.
	Prove(ctx context.Context, use Use) error
	// Read streams an object to read, which starts over after a passing fault.
	Read(ctx context.Context, key string, read func(io.Reader) error) (Info, error)
	Put(ctx context.Context, key string, o Object) error
	// Swap writes the object only if the key is still at the revision. An empty revision means that the key must be
	// absent.
	Swap(ctx context.Context, key, revision string, o Object) error
	// Atomic reports whether no other write can come between Swap's check and its write. A bucket reports true until
	// Prove has tested it.
	Atomic() bool
	Copy(ctx context.Context, from, to string) error
	// List returns the names of the objects directly in a folder. Some may be gone by the time that they are read.
	List(ctx context.Context, folder string) ([]string, error)
	// Entries returns the objects and the folders directly in a folder. It may lack what was written moments ago.
	Entries(ctx context.Context, folder string) (Entries, error)
	// Walk returns the keys of all objects below a folder, in order. It may lack what was written moments ago.
	Walk(ctx context.Context, folder string) ([]string, error)
	Delete(ctx context.Context, key string) error
	// Drop deletes an object so that List no longer returns it. It returns errors.ErrUnsupported where the store can
	// only mark the object as deleted.
	Drop(ctx context.Context, key string) error
	// Sweep removes the trace that Delete has left of a key, if any. It never removes an object.
	// It returns errors.ErrUnsupported where the trace stays.
	Sweep(ctx context.Context, key string) error
}

// Entries are the names directly in one folder, in order.
type Entries struct{ Objects, Folders []string }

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
	Listed      bool // other runs find it by List, and must do so at once
}

// Document returns a small object that may be replaced, such as a record or a marker.
func Document(contentType string, content []byte) Object {
	sum := sha256.Sum256(content)
	return Object{
		Open:        func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(content)), nil },
		Size:        int64(len(content)),
		SHA256:      hex.EncodeToString(sum[:]),
		ContentType: contentType,
		Mutable:     true,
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
		if err != nil {
			return fmt.Errorf("%s in %s: %w", key, s, err)
		}
		return nil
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
	if err != nil {
		return false, err
	}
	return hex.EncodeToString(sum.Sum(nil)) == sha256Hex, nil
}

// EntriesOf returns the entries of a folder, given the keys below it.
func EntriesOf(folder string, keys []string) (entries Entries) {
	prefix := strings.TrimPrefix(folder+"/", "/")
	for _, key := range keys {
		name, _, nested := strings.Cut(strings.TrimPrefix(key, prefix), "/")
		switch {
		case name == "": // the empty object by which some tools mark a folder
		case nested:
			entries.Folders = append(entries.Folders, name)
		default:
			entries.Objects = append(entries.Objects, name)
		}
	}
	slices.Sort(entries.Objects)
	slices.Sort(entries.Folders)
	entries.Folders = slices.Compact(entries.Folders)
	return entries
}

// Use is what a run does with a store.
type Use int

// The uses. Each takes in those before it.
const (
	Reading    Use = iota
	Writing        // as a shard does
	Committing     // swapping records and markers, and deleting
)

// Options are what remote stores need.
type Options struct {
	Use      Use
	Policy   network.Policy
	Registry *registry.Client
	Getenv   func(string) string
}

// Open returns the store at a location. It does not reach it yet.
func Open(ctx context.Context, where string, o Options) (Store, error) {
	if location.IsFolder(where) {
		return NewFolder(where, nil), nil
	}
	u, err := location.Parse(where)
	if err != nil {
		return nil, err
	}
	if u.Scheme == "oci" {
		return openRepository(location.Repository(u), o)
	}
	return openBucket(ctx, u, o)
}
