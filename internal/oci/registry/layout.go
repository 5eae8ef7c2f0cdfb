package registry

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/types"
	specs "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/viaduct-build/viaduct/internal/sys/disk"
)

// Layout is an OCI layout in a folder, whose tags are its ref.name annotations.
// Unlike the library's, it writes atomically and trusts no file that it finds.
type Layout struct {
	dir     string
	writing func(path string) error
	blobs   sync.Map // *layoutBlob by digest
	index   sync.Mutex
}

type layoutBlob struct {
	sync.Mutex
	sound bool
}

// NewLayout returns the layout in dir. It tells writing, if not nil, of each file before it writes it.
func NewLayout(dir string, writing func(path string) error) *Layout {
	return &Layout{dir: dir, writing: writing}
}

func (l *Layout) String() string { return "oci:" + l.dir }

func (l *Layout) blobPath(digest v1.Hash) string {
	return filepath.Join(l.dir, specs.ImageBlobsDir, digest.Algorithm, digest.Hex)
}

func (l *Layout) write(path string, r io.Reader) error {
	if l.writing != nil {
		if err := l.writing(path); err != nil {
			return err
		}
	}
	return disk.Write(path, r)
}

func (l *Layout) open(digest v1.Hash) (io.ReadCloser, error) {
	f, err := os.Open(l.blobPath(digest))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s@%s: %w", l, digest, ErrNotFound)
	} else if err != nil {
		return nil, err
	}
	return disk.Checked(f, digest.Hex), nil
}

// Digest implements Repository.
func (l *Layout) Digest(ctx context.Context, ref string) (v1.Hash, error) {
	m, err := l.Manifest(ctx, ref)
	return m.Digest, err
}

// Manifest implements Repository. The empty ref is the layout's only image.
func (l *Layout) Manifest(_ context.Context, ref string) (Manifest, error) {
	if isDigest(ref) {
		digest, err := v1.NewHash(ref)
		if err != nil {
			return Manifest{}, err
		}
		return l.manifest(digest)
	}
	top, err := l.top(ref)
	if err != nil || len(top.Manifests) > 1 {
		return top, err
	}
	return l.manifest(top.Manifests[0].Digest)
}

func (l *Layout) manifest(digest v1.Hash) (Manifest, error) {
	f, err := l.open(digest)
	if err != nil {
		return Manifest{}, err
	}
	defer f.Close()
	m, err := readManifest(f)
	if errors.Is(err, disk.ErrMismatch) {
		return m, fmt.Errorf("%s@%s is damaged, so as good as %w", l, digest, ErrNotFound)
	}
	return m, err
}

// top returns an index of the entries that ref names. Some tools list each platform there.
func (l *Layout) top(ref string) (Manifest, error) {
	entries, err := l.Entries()
	if err != nil {
		return Manifest{}, err
	}
	var names []string
	entries = slices.DeleteFunc(entries, func(d v1.Descriptor) bool {
		name := d.Annotations[specs.AnnotationRefName]
		if name != "" && !slices.Contains(names, name) {
			names = append(names, name)
		}
		return ref != "" && name != ref
	})
	switch {
	case len(entries) == 0:
		return Manifest{}, fmt.Errorf("%s%s%s: %w", l, separator(ref), ref, ErrNotFound)
	case ref == "" && len(names) > 1:
		all := strings.Join(names, ", ")
		return Manifest{}, fmt.Errorf("%s holds several images (%s); name one, as in %[1]s:%[3]s", l, all, names[0])
	}
	return indexOf(entries)
}

func indexOf(entries []v1.Descriptor) (Manifest, error) {
	raw, err := json.Marshal(v1.IndexManifest{
		SchemaVersion: 2,
		MediaType:     types.OCIImageIndex,
		Manifests:     append([]v1.Descriptor{}, entries...),
	})
	if err != nil {
		return Manifest{}, err
	}
	return ParseManifest(raw)
}

// Entries returns what the layout's index.json lists.
func (l *Layout) Entries() ([]v1.Descriptor, error) {
	f, err := os.Open(filepath.Join(l.dir, specs.ImageIndexFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer f.Close()
	m, err := readManifest(f)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", f.Name(), err)
	}
	return m.Manifests, nil
}

// SetEntries replaces index.json, which renames every image in one step.
func (l *Layout) SetEntries(entries []v1.Descriptor) error {
	index, err := indexOf(entries)
	if err != nil {
		return err
	}
	header := strings.NewReader(`{"imageLayoutVersion":"1.0.0"}`)
	if err := l.write(filepath.Join(l.dir, specs.ImageLayoutFile), header); err != nil {
		return err
	}
	return l.write(filepath.Join(l.dir, specs.ImageIndexFile), bytes.NewReader(index.Raw))
}

// PutManifest implements Repository.
func (l *Layout) PutManifest(_ context.Context, ref string, m Manifest) error {
	if err := l.write(l.blobPath(m.Digest), bytes.NewReader(m.Raw)); err != nil || isDigest(ref) {
		return err
	}
	l.index.Lock()
	defer l.index.Unlock()
	entries, err := l.Entries()
	if err != nil {
		return err
	}
	entry := m.Descriptor()
	entry.Annotations = map[string]string{specs.AnnotationRefName: ref}
	hasTheName := func(d v1.Descriptor) bool { return d.Annotations[specs.AnnotationRefName] == ref }
	entries = slices.DeleteFunc(entries, hasTheName)
	return l.SetEntries(append(entries, entry))
}

// withBlob runs f on a blob's state, after hashing the file if that is not yet done.
func (l *Layout) withBlob(digest v1.Hash, f func(*layoutBlob) error) error {
	entry, _ := l.blobs.LoadOrStore(digest, &layoutBlob{})
	state := entry.(*layoutBlob)
	state.Lock()
	defer state.Unlock()
	if !state.sound {
		r, err := l.open(digest)
		if err == nil {
			_, err = io.Copy(io.Discard, r)
			_ = r.Close()
		}
		state.sound = err == nil
		if !state.sound && !errors.Is(err, ErrNotFound) && !errors.Is(err, disk.ErrMismatch) {
			return err
		}
	}
	return f(state)
}

// HasBlob implements Repository.
func (l *Layout) HasBlob(_ context.Context, digest v1.Hash) (present bool, err error) {
	err = l.withBlob(digest, func(state *layoutBlob) error {
		present = state.sound
		return nil
	})
	return present, err
}

// Blob implements Repository.
func (l *Layout) Blob(_ context.Context, desc v1.Descriptor) v1.Layer {
	return NewBlob(desc, func() (io.ReadCloser, error) { return l.open(desc.Digest) })
}

// PutBlob implements Repository.
func (l *Layout) PutBlob(_ context.Context, blob v1.Layer) error {
	digest, err := blob.Digest()
	if err != nil {
		return err
	}
	return l.withBlob(digest, func(state *layoutBlob) error {
		if state.sound {
			return nil
		}
		r, err := blob.Compressed()
		if err != nil {
			return err
		}
		defer r.Close()
		err = l.write(l.blobPath(digest), disk.Checked(r, digest.Hex))
		state.sound = err == nil
		return err
	})
}

// Reachable returns the files that the given manifests need.
func (l *Layout) Reachable(ctx context.Context, roots []v1.Descriptor) map[string]bool {
	files := map[string]bool{}
	for todo := slices.Clone(roots); len(todo) > 0; todo = todo[1:] {
		path := l.blobPath(todo[0].Digest)
		if files[path] {
			continue
		}
		files[path] = true
		// What cannot be read needs nothing more.
		m, _ := l.Manifest(ctx, todo[0].Digest.String())
		todo = append(todo, m.Manifests...)
		for _, blob := range m.Layers {
			files[l.blobPath(blob.Digest)] = true
		}
		files[l.blobPath(m.Config.Digest)] = true
	}
	return files
}

// CheckPush implements Repository. A layout needs no login.
func (l *Layout) CheckPush(context.Context) error { return nil }
