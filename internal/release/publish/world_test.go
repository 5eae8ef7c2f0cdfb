package publish_test

import (
	"context"
	"io"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/viaduct-build/viaduct/internal/oci/registry"
	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/release/assemble"
	"github.com/viaduct-build/viaduct/internal/release/gate"
	"github.com/viaduct-build/viaduct/internal/release/publish"
	"github.com/viaduct-build/viaduct/internal/release/shard"
	"github.com/viaduct-build/viaduct/internal/release/staging"
	"github.com/viaduct-build/viaduct/internal/store"
	"github.com/viaduct-build/viaduct/internal/sys/parallel"
	"github.com/viaduct-build/viaduct/internal/test/fixture"
	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

// world is two registries and a store in memory, which many runs share. It records what a consumer could see.
type world struct {
	atomic bool // whether the store has compare-and-swap

	mu        sync.Mutex
	manifests map[record.Subject]registry.Manifest
	blobs     map[v1.Hash]v1.Layer
	tags      map[record.Name]v1.Hash
	objects   map[string]string
	writes    []string
	decoded   parallel.Memo[string, *record.Release]
}

func newWorld(atomic bool) *world {
	return &world{
		atomic:    atomic,
		manifests: map[record.Subject]registry.Manifest{},
		blobs:     map[v1.Hash]v1.Layer{},
		tags:      map[record.Name]v1.Hash{},
		objects:   map[string]string{},
	}
}

// door is one run's way into the world. Each call passes through it, and it may hold the call up or fail it.
type door struct {
	*world
	enter func(what string, call func() error) error
}

func (w *world) door() *door {
	return &door{world: w, enter: func(_ string, call func() error) error { return call() }}
}

func (d *door) call(what string, call func() error) error {
	return d.enter(what, func() error {
		d.mu.Lock()
		defer d.mu.Unlock()
		return call()
	})
}

func (d *door) site() staging.Site {
	open := func(name string) (registry.Repository, error) { return fakeRepository{door: d, name: name}, nil }
	return staging.Site{Images: open, Store: fakeStore{d}, Pushed: true}
}

// versionAt returns the version that a tag names, or "".
func (w *world) versionAt(tag record.Name) string {
	index := w.manifests[record.Subject{Repository: tag.Repository, Digest: w.tags[tag]}]
	return record.RankOf(index.Annotations).Version
}

// record returns a version's, or nil.
func (w *world) record(version string) *record.Release {
	content, ok := w.objects[version+"/release.json"]
	if !ok {
		return nil
	}
	return Must(w.decoded.Get(content, func() (*record.Release, error) {
		return record.Decode[record.Release]([]byte(content))
	}))
}

type fakeRepository struct {
	*door
	name string
}

func (r fakeRepository) String() string { return r.name }

func (r fakeRepository) Digest(ctx context.Context, ref string) (v1.Hash, error) {
	m, err := r.Manifest(ctx, ref)
	return m.Digest, err
}

func (r fakeRepository) Manifest(_ context.Context, ref string) (m registry.Manifest, err error) {
	err = r.call("get "+r.name+":"+ref, func() error {
		digest, isTag := v1.NewHash(ref)
		if isTag != nil {
			digest = r.tags[record.Name{Repository: r.name, Tag: ref}]
		}
		found, ok := r.manifests[record.Subject{Repository: r.name, Digest: digest}]
		if !ok {
			return registry.ErrNotFound
		}
		m = found
		return nil
	})
	return m, err
}

func (r fakeRepository) PutManifest(_ context.Context, ref string, m registry.Manifest) error {
	return r.call("put "+r.name+":"+ref, func() error {
		r.manifests[record.Subject{Repository: r.name, Digest: m.Digest}] = m
		if ref != m.Digest.String() {
			r.tags[record.Name{Repository: r.name, Tag: ref}] = m.Digest
			r.writes = append(r.writes, r.name+":"+ref)
		}
		return nil
	})
}

func (r fakeRepository) HasBlob(ctx context.Context, digest v1.Hash) (bool, error) {
	return r.Blob(ctx, v1.Descriptor{Digest: digest}) != nil, nil
}

func (r fakeRepository) Blob(_ context.Context, desc v1.Descriptor) v1.Layer {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.blobs[desc.Digest]
}

func (r fakeRepository) ReadBlob(ctx context.Context, desc v1.Descriptor, read func(io.Reader) error) error {
	return read(Must(r.Blob(ctx, desc).Compressed()))
}

func (r fakeRepository) PutBlob(_ context.Context, blob v1.Layer) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.blobs[Must(blob.Digest())] = blob
	return nil
}

func (fakeRepository) Referrers(context.Context, v1.Hash) ([]v1.Descriptor, error) { return nil, nil }

type fakeStore struct{ *door }

func (fakeStore) String() string              { return "store" }
func (fakeStore) Check(context.Context) error { return nil }
func (s fakeStore) Atomic() bool              { return s.atomic }

func (fakeStore) Prove(context.Context, store.Use) error { return nil }

func (fakeStore) Sweep(context.Context, string) error { return nil }

func (s fakeStore) revision(key string) string {
	if content, ok := s.objects[key]; ok {
		return Sum(content)
	}
	return ""
}

func (s fakeStore) write(key string, o store.Object) {
	s.objects[key] = string(Must(io.ReadAll(Must(o.Open()))))
	s.writes = append(s.writes, key)
}

func (s fakeStore) Read(_ context.Context, key string, read func(io.Reader) error) (info store.Info, err error) {
	err = s.call("read "+key, func() error {
		content, ok := s.objects[key]
		if !ok {
			return store.ErrNotFound
		}
		info = store.Info{Revision: s.revision(key), Size: int64(len(content))}
		return read(strings.NewReader(content))
	})
	return info, err
}

func (s fakeStore) Put(_ context.Context, key string, o store.Object) error {
	return s.call("put "+key, func() error {
		s.write(key, o)
		return nil
	})
}

// Swap is two calls in a store that is not atomic, so another run can come between them.
func (s fakeStore) Swap(ctx context.Context, key, revision string, o store.Object) error {
	err := s.call("swap "+key, func() error {
		if s.revision(key) != revision {
			return store.ErrChanged
		}
		if s.atomic {
			s.write(key, o)
		}
		return nil
	})
	if err != nil || s.atomic {
		return err
	}
	return s.Put(ctx, key, o)
}

func (s fakeStore) Copy(_ context.Context, from, to string) error {
	return s.call("copy "+to, func() error {
		content, ok := s.objects[from]
		if !ok {
			return store.ErrNotFound
		}
		s.write(to, store.Document(store.Text, []byte(content)))
		return nil
	})
}

func (s fakeStore) List(_ context.Context, folder string) (names []string, err error) {
	err = s.call("list "+folder, func() error {
		for _, key := range slices.Sorted(maps.Keys(s.objects)) {
			if path.Dir(key) == folder {
				names = append(names, path.Base(key))
			}
		}
		return nil
	})
	return names, err
}

func (s fakeStore) Entries(ctx context.Context, folder string) (store.Entries, error) {
	keys, err := s.Walk(ctx, folder)
	return store.EntriesOf(folder, keys), err
}

func (s fakeStore) Walk(_ context.Context, folder string) (keys []string, err error) {
	err = s.call("walk "+folder, func() error {
		for _, key := range slices.Sorted(maps.Keys(s.objects)) {
			if folder == "" || strings.HasPrefix(key, folder+"/") {
				keys = append(keys, key)
			}
		}
		return nil
	})
	return keys, err
}

func (s fakeStore) Delete(_ context.Context, key string) error {
	return s.call("delete "+key, func() error {
		delete(s.objects, key)
		return nil
	})
}

// pass builds a release at a site, and takes it through the gate.
func pass(t *testing.T, at staging.Site, spec record.Spec, content string) gate.Passed {
	joined := Must(shard.Join(spec, []*record.Shard{fixture.Shard(t, at, spec, content)}))
	candidate := gate.Candidate{Spec: spec, Release: Must(assemble.Release(t.Context(), at, spec, joined))}
	var copies *store.Folder
	if spec.Attest.Provenance {
		copies = store.NewFolder(t.TempDir(), nil)
	}
	return Must(gate.Pass(t.Context(), at, candidate, gate.Host{}, copies))
}

// everywhere is where a pushed release goes that has a store of its own.
func everywhere(at staging.Site, o publish.Options) publish.To {
	o.Holders.Records = at.Store
	return publish.To{
		Destinations: []publish.Destination{
			publish.SharedFiles(at.Store, nil),
			publish.SharedTags(at.Images, at.Store, o),
		},
		Ledger: publish.Store(at.Store, o),
	}
}

func (s fakeStore) Drop(ctx context.Context, key string) error { return s.Delete(ctx, key) }

func (fakeRepository) CheckPush(context.Context) error { return nil }

func (r fakeRepository) Tags(context.Context, int) (tags []string, more bool, err error) {
	err = r.call("tags "+r.name, func() error {
		for name := range r.tags {
			if name.Repository == r.name {
				tags = append(tags, name.Tag)
			}
		}
		return nil
	})
	slices.Sort(tags)
	return tags, false, err
}

func (r fakeRepository) RemoveTag(_ context.Context, tag string) error {
	return r.call("remove "+r.name+":"+tag, func() error {
		delete(r.tags, record.Name{Repository: r.name, Tag: tag})
		r.writes = append(r.writes, r.name+":"+tag)
		return nil
	})
}

func (r fakeRepository) Erase(_ context.Context, digest v1.Hash, _ []string) error {
	return r.call("delete "+r.name+"@"+digest.String(), func() error {
		delete(r.manifests, record.Subject{Repository: r.name, Digest: digest})
		isOnIt := func(name record.Name, d v1.Hash) bool { return name.Repository == r.name && d == digest }
		maps.DeleteFunc(r.tags, isOnIt)
		return nil
	})
}
