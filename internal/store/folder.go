package store

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/viaduct-build/viaduct/internal/sys/disk"
)

// Folder is a store on disk. Writes are atomic renames, and swaps hold a lock.
type Folder struct {
	dir     string
	writing func(path string) error
}

// LinkError means that a key of a Folder is a symbolic link to a folder, and so has no content.
type LinkError struct{ Path, Target string }

func (e *LinkError) Error() string {
	return fmt.Sprintf("%s is a link to the folder %s, which is not followed; replace the link", e.Path, e.Target)
}

// NewFolder returns the store in dir. It tells writing, if not nil, of each file before it writes it.
func NewFolder(dir string, writing func(path string) error) *Folder {
	return &Folder{dir: dir, writing: writing}
}

func (f *Folder) String() string { return f.dir }

// Atomic implements Store.
func (f *Folder) Atomic() bool { return true }

// Path returns the file that holds a key.
func (f *Folder) Path(key string) string { return filepath.Join(f.dir, filepath.FromSlash(key)) }

// local refuses a key that leads outside, as one from a damaged record might.
func (f *Folder) local(key string) (string, error) {
	if !filepath.IsLocal(filepath.FromSlash(key)) {
		return "", fmt.Errorf("%q is not a key below %s", key, f)
	}
	return f.Path(key), nil
}

// Check implements Store. A folder that does not exist yet is empty.
func (f *Folder) Check(context.Context) error {
	if _, err := os.ReadDir(f.dir); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("the store cannot be used: %w", err)
	}
	return nil
}

// Prove implements Store. It leaves nothing, so it tries the nearest folder that exists.
func (f *Folder) Prove(ctx context.Context, use Use) error {
	if use == Reading {
		return nil
	}
	if err := disk.TryWriting(ctx, nearest(f.dir)); err != nil {
		return cannotCommit(f, err)
	}
	return nil
}

func nearest(dir string) string {
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) || dir == filepath.Dir(dir) {
		return dir
	}
	return nearest(filepath.Dir(dir))
}

// Read implements Store. The revision is the hash of what read took.
func (f *Folder) Read(_ context.Context, key string, read func(io.Reader) error) (Info, error) {
	path, err := f.local(key)
	if err != nil {
		return Info{}, err
	}
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return Info{}, fmt.Errorf("%s: %w", path, ErrNotFound)
	}
	if err != nil {
		return Info{}, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return Info{}, err
	}
	if info.IsDir() {
		if target, err := os.Readlink(path); err == nil {
			return Info{}, &LinkError{Path: path, Target: target}
		}
	}
	sum := sha256.New()
	err = read(io.TeeReader(file, sum))
	revision := hex.EncodeToString(sum.Sum(nil))
	return Info{Revision: revision, Modified: info.ModTime(), Size: info.Size()}, err
}

// Put implements Store.
func (f *Folder) Put(_ context.Context, key string, o Object) error {
	r, err := o.Open()
	if err != nil {
		return err
	}
	defer r.Close()
	return f.write(key, disk.Checked(r, o.SHA256), o.Executable)
}

func (f *Folder) write(key string, r io.Reader, executable bool) error {
	path, err := f.local(key)
	if err != nil {
		return err
	}
	if f.writing != nil {
		if err := f.writing(path); err != nil {
			return err
		}
	}
	if err := disk.Write(path, r); err != nil {
		return err
	}
	if executable {
		return os.Chmod(path, 0o755)
	}
	return nil
}

// Swap implements Store.
func (f *Folder) Swap(ctx context.Context, key, revision string, o Object) error {
	unlock, err := disk.Lock(ctx, f.Path(".lock"), nil)
	if err != nil {
		return err
	}
	defer unlock()
	_, now, err := ReadAll(ctx, f, key)
	if err != nil && !errors.Is(err, ErrNotFound) {
		return err
	}
	if now.Revision != revision {
		return ErrChanged
	}
	return f.Put(ctx, key, o)
}

// Copy implements Store.
func (f *Folder) Copy(ctx context.Context, from, to string) error {
	info, err := os.Stat(f.Path(from))
	executable := err == nil && info.Mode()&0o100 != 0
	_, err = f.Read(ctx, from, func(r io.Reader) error { return f.write(to, r, executable) })
	return err
}

// List implements Store.
func (f *Folder) List(ctx context.Context, folder string) ([]string, error) {
	entries, err := f.Entries(ctx, folder)
	return entries.Objects, err
}

// Entries implements Store.
func (f *Folder) Entries(_ context.Context, folder string) (entries Entries, err error) {
	found, err := os.ReadDir(f.Path(folder))
	if errors.Is(err, fs.ErrNotExist) {
		return entries, nil
	}
	for _, e := range found {
		if e.IsDir() {
			entries.Folders = append(entries.Folders, e.Name())
		} else if !strings.HasPrefix(e.Name(), disk.TempPrefix) {
			entries.Objects = append(entries.Objects, e.Name())
		}
	}
	return entries, err
}

// Walk implements Store.
func (f *Folder) Walk(ctx context.Context, folder string) (keys []string, err error) {
	entries, err := f.Entries(ctx, folder)
	if err != nil {
		return nil, err
	}
	for _, name := range entries.Objects {
		keys = append(keys, path.Join(folder, name))
	}
	for _, name := range entries.Folders {
		below, err := f.Walk(ctx, path.Join(folder, name))
		if err != nil {
			return nil, err
		}
		keys = append(keys, below...)
	}
	slices.Sort(keys)
	return keys, nil
}

// Delete implements Store.
func (f *Folder) Delete(_ context.Context, key string) error {
	path, err := f.local(key)
	if err != nil {
		return err
	}
	err = os.Remove(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// Drop implements Store. It also removes the folders that become empty.
func (f *Folder) Drop(ctx context.Context, key string) error {
	if err := f.Delete(ctx, key); err != nil {
		return err
	}
	f.removeEmptyAbove(key)
	return nil
}
