// Package dist keeps the output folder, in which Viaduct replaces and deletes only what it wrote.
package dist

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/viaduct-build/viaduct/internal/config"
	"github.com/viaduct-build/viaduct/internal/oci/registry"
	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/release/staging"
	"github.com/viaduct-build/viaduct/internal/store"
	"github.com/viaduct-build/viaduct/internal/store/owned"
	"github.com/viaduct-build/viaduct/internal/sys/disk"
	"github.com/viaduct-build/viaduct/internal/sys/progress"
)

// Keys in the private folder.
const (
	MarkedKey = owned.PrivateDir + "/marked.json" // the release that the markers here name
	lockKey   = owned.PrivateDir + "/lock"
)

// Folder is the output folder, which one run has at a time.
type Folder struct {
	Layout    *registry.Layout
	Store     *store.Folder
	Temporary bool

	dir    string
	unlock func()
	ours   *owned.Set // as this run found them

	mu     sync.Mutex
	listed map[string]bool // by path
}

// Open waits until no other run has the folder, and takes it until Close.
func Open(ctx context.Context, dir string, log *progress.Log) (*Folder, error) {
	waiting := func() { log.Info("waiting for another run that uses %s", dir) }
	unlock, err := disk.Lock(ctx, filepath.Join(dir, filepath.FromSlash(lockKey)), waiting)
	if err != nil {
		return nil, err
	}
	d := View(dir)
	d.unlock = unlock
	if err := d.begin(); err != nil {
		unlock()
		return nil, err
	}
	return d, nil
}

// OpenTemporary returns a folder that stands in for one that cannot be opened. Close deletes it.
func OpenTemporary() (*Folder, error) {
	dir, err := os.MkdirTemp("", "viaduct-dist-")
	if err != nil {
		return nil, err
	}
	d := View(dir)
	d.Temporary = true
	d.unlock = func() { _ = os.RemoveAll(dir) }
	return d, os.Mkdir(d.Store.Path(owned.PrivateDir), 0o700)
}

// begin writes the list of our files, and deletes the stamps, which would be stale if this run were killed.
func (d *Folder) begin() error {
	if len(d.listed) > 0 || owned.HasList(d.dir) {
		if err := d.writeList(slices.Sorted(maps.Keys(d.listed))); err != nil {
			return err
		}
	}
	if err := os.Remove(d.Store.Path(owned.StampsKey)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

func (d *Folder) writeList(files []string) error {
	var list strings.Builder
	for _, file := range files {
		list.WriteString(d.line(file))
	}
	return disk.Write(d.Store.Path(owned.ListKey), strings.NewReader(list.String()))
}

// View returns the folder for reading. It takes no lock, and creates nothing.
func View(dir string) *Folder {
	d := &Folder{dir: dir, ours: owned.In(dir)}
	d.listed = d.ours.Listed()
	d.Layout = registry.NewLayout(filepath.Join(dir, owned.LayoutDir), d.note)
	d.Store = store.NewFolder(dir, d.note)
	return d
}

// CheckFree fails if a run that writes these keys, and the records at the top, would replace a file of the user's.
func (d *Folder) CheckFree(keys []string) error {
	var problems config.Problems
	for _, key := range append([]string{owned.ReleaseKey, owned.ShardKey}, keys...) {
		if err := d.checkFree(d.Store.Path(key)); err != nil {
			problems.Add(config.Position{}, "%v", err)
		}
	}
	return problems.Err("")
}

func (d *Folder) checkFree(file string) error {
	if _, err := os.Lstat(file); errors.Is(err, fs.ErrNotExist) || d.ours.Has(file) {
		return nil
	}
	if d.ours.NamesARelease(file) {
		return nil
	}
	// A layout of the user's gains our images, and loses none of its own.
	if _, err := d.Layout.Entries(); err == nil && disk.Within(d.Store.Path(owned.LayoutDir), file) {
		return nil
	}
	return fmt.Errorf("%s is in the way, and Viaduct did not write it; name another output folder with --dist", file)
}

// Close lets the next run have a folder that was opened.
func (d *Folder) Close() {
	_ = owned.Stamp(d.dir) // without stamps, the next run goes by the names
	d.unlock()
}

// Site returns the folder as the place of a local build.
func (d *Folder) Site() staging.Site { return staging.InLayout(d.Layout, d.Store) }

// KeepRecord leaves a copy of a release's record here, and beside it the shard that this run built, if any.
// If that fails, it leaves neither of an earlier run.
func (d *Folder) KeepRecord(ctx context.Context, release *record.Release, built *record.Shard) error {
	var err error
	if built != nil {
		err = d.Store.Put(ctx, owned.ShardKey, store.Record(built))
	}
	if err != nil {
		return errors.Join(err, d.deleteOurs(ctx, owned.ShardKey), d.deleteOurs(ctx, owned.ReleaseKey))
	}
	if err := d.Store.Put(ctx, owned.ReleaseKey, store.Record(release)); err != nil {
		return errors.Join(err, d.deleteOurs(ctx, owned.ReleaseKey))
	}
	return nil
}

// KeepShard leaves a pushed shard's record here, where no release's now belongs.
func (d *Folder) KeepShard(ctx context.Context, built *record.Shard) error {
	err := d.Store.Put(ctx, owned.ShardKey, store.Record(built))
	if err != nil {
		err = errors.Join(err, d.deleteOurs(ctx, owned.ShardKey))
	}
	return errors.Join(err, d.deleteOurs(ctx, owned.ReleaseKey))
}

func (d *Folder) line(path string) string {
	return filepath.ToSlash(strings.TrimPrefix(path, d.dir+string(filepath.Separator))) + "\n"
}

// note lists a file as ours before it is written, so that a kill loses none.
func (d *Folder) note(path string) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.listed[path] {
		return nil
	}
	if err := d.checkFree(path); err != nil {
		return err
	}
	d.listed[path] = true
	list, err := os.OpenFile(d.Store.Path(owned.ListKey), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o666)
	if err != nil {
		return err
	}
	_, err = list.WriteString(d.line(path))
	return errors.Join(err, list.Close())
}
