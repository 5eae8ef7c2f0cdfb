package dist

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	specs "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/store/owned"
	"github.com/viaduct-build/viaduct/internal/sys/disk"
)

// SweepAllBut deletes all that earlier runs wrote and a whole release, with its documents, does not need.
func (d *Folder) SweepAllBut(ctx context.Context, release *record.Release, documents []string) error {
	if err := d.unlistAllBut(release); err != nil {
		return err
	}
	needed, err := d.needed(ctx, release, documents)
	if err != nil {
		return err
	}
	return d.remove(func(path string) bool { return !needed[path] })
}

// SweepUnused deletes only blobs and staged files, since other parts of the release may lie here.
func (d *Folder) SweepUnused(ctx context.Context, part *record.Release, documents []string) error {
	needed, err := d.needed(ctx, part, documents)
	if err != nil {
		return err
	}
	blobs := d.Store.Path(path.Join(owned.LayoutDir, specs.ImageBlobsDir))
	return d.remove(func(file string) bool {
		isStaged := filepath.Base(filepath.Dir(file)) == record.StagedDir
		return !needed[file] && (isStaged || strings.HasPrefix(file, blobs))
	})
}

// SweepDocuments deletes other releases' documents, which an upload of the folder would ship as this one's.
func (d *Folder) SweepDocuments(_ context.Context, _ *record.Release, documents []string) error {
	stale := map[string]bool{}
	for file := range d.listed {
		if filepath.Dir(file) == d.Store.Path(owned.DocumentsDir) {
			stale[file] = true
		}
	}
	for _, key := range documents {
		delete(stale, d.Store.Path(key))
	}
	if len(stale) == 0 {
		return nil
	}
	return d.remove(func(file string) bool { return stale[file] })
}

// unlistAllBut takes our other images out of the layout's index.json.
func (d *Folder) unlistAllBut(release *record.Release) error {
	entries, err := d.Layout.Entries()
	if err != nil {
		return err
	}
	current := map[string]v1.Hash{}
	for _, c := range release.Indexes() {
		current[c.Name] = c.Digest
	}
	for _, a := range release.Artifacts {
		current[a.Kind+"/"+a.Name] = a.Digest
	}
	kept := slices.DeleteFunc(slices.Clone(entries), func(e v1.Descriptor) bool {
		component := e.Annotations[owned.AnnotationOurs]
		ours := component != "" && component == e.Annotations[specs.AnnotationRefName]
		return ours && current[component] != e.Digest
	})
	if len(kept) == len(entries) {
		return nil
	}
	return d.Layout.SetEntries(kept)
}

// needed returns the paths of a release's files, and of every image that the layout lists.
func (d *Folder) needed(ctx context.Context, release *record.Release, documents []string) (map[string]bool, error) {
	entries, err := d.Layout.Entries()
	if err != nil {
		return nil, err
	}
	keys := []string{
		owned.ReleaseKey, owned.ShardKey, MarkedKey, release.RecordKey(),
		path.Join(owned.LayoutDir, specs.ImageIndexFile),
		path.Join(owned.LayoutDir, specs.ImageLayoutFile),
	}
	for _, f := range release.Files {
		keys = append(keys, release.FileKey(f))
	}
	for _, m := range release.Markers {
		keys = append(keys, m.Name)
	}
	needed := d.Layout.Reachable(ctx, entries)
	for _, key := range slices.Concat(keys, documents) {
		needed[d.Store.Path(key)] = true
	}
	return needed, nil
}

// remove deletes those of our files that are unwanted, and the folders that this leaves empty.
func (d *Folder) remove(unwanted func(file string) bool) error {
	var kept []string
	dirs := map[string]bool{}
	shortFirst := func(a, b string) int { return len(a) - len(b) } // a marker goes before what it names
	for _, file := range slices.SortedFunc(maps.Keys(d.listed), shortFirst) {
		dirs[filepath.Dir(file)] = true
		if !unwanted(file) {
			kept = append(kept, file)
			continue
		}
		if err := os.Remove(file); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	for dir := range dirs {
		d.removeIfEmpty(dir)
	}
	return d.writeList(kept)
}

func (d *Folder) removeIfEmpty(dir string) {
	entries, _ := os.ReadDir(dir) // it may have gone with a folder below it
	for _, e := range entries {
		if strings.HasPrefix(e.Name(), disk.TempPrefix) { // left by a kill
			_ = os.Remove(filepath.Join(dir, e.Name()))
		}
	}
	for dir != d.dir && os.Remove(dir) == nil {
		dir = filepath.Dir(dir)
	}
}
