package manifest

import (
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/viaduct-build/viaduct/internal/oci/rootfs"
)

// Base is what an image is layered on. The zero Base is scratch.
type Base struct {
	Image v1.Image
	Name  string // the value of the image's base name annotation; empty for a built-in base
	// Own is set if Image was built for this component, as from its Dockerfile. Its whole config is then kept.
	Own bool
	// Lstat returns what Image holds at a path, following no symlink. It is nil
	// when Image's files are not known.
	Lstat func(path string) (File, bool)
}

// Place returns the entries of one layer for each group of files. A path
// through one of the base's symlinks lands where the link points. Parent
// folders are listed with the mode and owner that they already have, because
// runtimes disagree on what a layer that leaves them out means.
func (b Base) Place(groups ...[]File) ([][]File, error) {
	p := placer{base: b, ours: map[string]File{}}
	paths := make([][]string, len(groups))
	for i, group := range groups {
		for _, f := range group {
			placed, err := p.add(f)
			if err != nil {
				return nil, err
			}
			paths[i] = append(paths[i], placed)
		}
	}
	layers := make([][]File, len(groups))
	for i := range groups {
		entries := map[string]File{}
		for _, name := range paths[i] {
			if name != "/" {
				entries[name] = p.ours[name]
			}
			if err := p.addParents(entries, name); err != nil {
				return nil, err
			}
		}
		for _, name := range slices.Sorted(maps.Keys(entries)) {
			layers[i] = append(layers[i], entries[name])
		}
	}
	return layers, nil
}

type placer struct {
	base Base
	ours map[string]File
}

func (p placer) inBase(name string) (File, bool) {
	if p.base.Lstat == nil {
		return File{}, false
	}
	return p.base.Lstat(name)
}

func (p placer) readlink(name string) (string, bool) {
	f, ok := p.inBase(name)
	return f.Link, ok && f.Mode&fs.ModeSymlink != 0
}

func (p placer) leadsToFolder(name string) bool {
	target, err := rootfs.Resolve(name, p.readlink)
	f, ok := p.inBase(target)
	return err == nil && ok && f.Mode.IsDir()
}

func (p placer) add(f File) (string, error) {
	wanted := f.Path
	dir, name := path.Split(wanted)
	if f.Mode.IsDir() {
		dir, name = wanted, ""
	}
	dir, err := rootfs.Resolve(dir, p.readlink)
	if err != nil {
		return "", fmt.Errorf("in the base, %w", err)
	}
	f.Path = path.Join(dir, name)
	if other, taken := p.ours[f.Path]; taken && (!other.Mode.IsDir() || !f.Mode.IsDir()) {
		return "", fmt.Errorf("two files go to %s", f.Path)
	}
	under, exists := p.inBase(f.Path)
	hidesFolder := under.Mode.IsDir() || f.Mode.IsRegular() && p.leadsToFolder(f.Path)
	if hidesFolder && !f.Mode.IsDir() {
		return "", fmt.Errorf("%s is a folder in the base; name the file itself, such as %s/app", wanted, wanted)
	}
	if exists && !under.Mode.IsDir() && f.Mode.IsDir() {
		return "", fmt.Errorf("%s is a file in the base, and cannot become a folder", wanted)
	}
	// A folder without permission bits only has to exist. It keeps the mode and owner of an existing folder.
	if f.Mode == fs.ModeDir {
		f = p.folder(f)
	}
	p.ours[f.Path] = f
	return f.Path, nil
}

func (p placer) folder(wanted File) File {
	if f, ok := p.ours[wanted.Path]; ok {
		return f
	}
	if f, ok := p.inBase(wanted.Path); ok {
		return f
	}
	wanted.Mode = fs.ModeDir | 0o755
	return wanted
}

func (p placer) addParents(entries map[string]File, name string) error {
	unknown := p.base.Image != nil && p.base.Lstat == nil
	for dir := path.Dir(name); dir != "/"; dir = path.Dir(dir) {
		parent := p.folder(File{Path: dir})
		if !parent.Mode.IsDir() {
			return fmt.Errorf("%s cannot go under %s, which is a file", name, dir)
		}
		if _, ours := p.ours[dir]; ours || !unknown {
			entries[dir] = parent
		}
	}
	return nil
}
