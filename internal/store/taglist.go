package store

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"math"
	"net/url"
	"path"
	"slices"
	"strings"
	"time"

	specs "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/viaduct-build/viaduct/internal/oci/registry"
	"github.com/viaduct-build/viaduct/internal/sys/parallel"
)

// List goes by the repository's tags, and by the note of those that a cached list may lack.
func (r repository) List(ctx context.Context, folder string) ([]string, error) {
	names, err := r.tagged(ctx, folder)
	if err != nil {
		return nil, err
	}
	recent, err := r.readRecent(ctx, folder)
	names = slices.AppendSeq(names, maps.Keys(recent))
	slices.Sort(names)
	return slices.Compact(names), err
}

func (r repository) tagged(ctx context.Context, folder string) (names []string, err error) {
	tags, _, err := r.remote.Tags(ctx, math.MaxInt)
	prefix := folderPrefix(folder)
	for _, tag := range tags {
		name, inside := strings.CutPrefix(tag, prefix)
		if !inside || strings.Contains(name, "__") {
			continue
		}
		if !strings.HasPrefix(name, hashed) {
			if plain, err := url.PathUnescape(strings.ReplaceAll(name, "_", "%")); err == nil {
				names = append(names, plain)
			}
			continue
		}
		switch m, err := r.remote.Manifest(ctx, tag); {
		case err == nil:
			names = append(names, path.Base(m.Annotations[specs.AnnotationTitle]))
		case !errors.Is(err, registry.ErrNotFound): // it may have been dropped since
			return nil, err
		}
	}
	return names, err
}

func (r repository) Entries(ctx context.Context, folder string) (Entries, error) {
	keys, err := r.Walk(ctx, folder)
	return EntriesOf(folder, keys), err
}

// Walk reads the whole list of tags. A tag that holds a hash in place of a long name costs one more request.
func (r repository) Walk(ctx context.Context, folder string) ([]string, error) {
	tags, _, err := r.remote.Tags(ctx, math.MaxInt)
	if err != nil {
		return nil, err
	}
	keys, err := parallel.Map(ctx, tags, r.keyOf)
	prefix := strings.TrimPrefix(folder+"/", "/")
	keys = slices.DeleteFunc(keys, func(key string) bool { return key == "" || !strings.HasPrefix(key, prefix) })
	slices.Sort(keys)
	return keys, err
}

// keyOf undoes tagFor. It returns "" for a tag that is no key's, or that has gone.
func (r repository) keyOf(ctx context.Context, tag string) (string, error) {
	key, err := url.PathUnescape(strings.NewReplacer("__", "/", "_", "%").Replace(tag))
	if err == nil && tagFor(key) == tag {
		return key, nil
	}
	if !strings.Contains(tag, hashed) {
		return "", nil
	}
	m, err := r.remote.Manifest(ctx, tag)
	if errors.Is(err, registry.ErrNotFound) {
		return "", nil
	}
	if key := m.Annotations[specs.AnnotationTitle]; tagFor(key) == tag {
		return key, nil
	}
	return "", err
}

// recent holds when each of a folder's newest objects was written. Quay answers with a list of
// tags that is up to two minutes old, while what one tag names is always fresh.
type recent map[string]time.Time

const recentFor = 10 * time.Minute

func recentKey(folder string) string { return path.Join(".viaduct/recent", folder) }

func (r repository) readRecent(ctx context.Context, folder string) (recent, error) {
	content, _, err := ReadAll(ctx, r, recentKey(folder))
	if err != nil && !errors.Is(err, ErrNotFound) {
		return nil, err
	}
	var stored recent
	_ = json.Unmarshal(content, &stored) // without it, the list of tags catches up by itself
	note := recent{}
	for name, written := range stored {
		if time.Since(written) < recentFor {
			note[name] = written
		}
	}
	return note, nil
}

func (r repository) writeRecent(ctx context.Context, folder string, note recent) error {
	content, err := json.Marshal(note)
	if err != nil {
		return err
	}
	return r.Put(ctx, recentKey(folder), Document(JSON, content))
}

// noteRecent reads the note back, since nothing keeps another run from writing over it.
func (r repository) noteRecent(ctx context.Context, key string) error {
	r.noting.Lock()
	defer r.noting.Unlock()
	folder, name := path.Split(key)
	return Settle(ctx, func() error {
		note, err := r.readRecent(ctx, folder)
		if err != nil {
			return err
		}
		note[name] = time.Now().UTC()
		if err := r.writeRecent(ctx, folder, note); err != nil {
			return err
		}
		note, err = r.readRecent(ctx, folder)
		if _, noted := note[name]; err == nil && !noted {
			return ErrChanged
		}
		return err
	})
}

func (r repository) forgetRecent(ctx context.Context, key string) error {
	r.noting.Lock()
	defer r.noting.Unlock()
	folder, name := path.Split(key)
	note, err := r.readRecent(ctx, folder)
	if _, noted := note[name]; err != nil || !noted {
		return err
	}
	delete(note, name)
	return r.writeRecent(ctx, folder, note)
}
