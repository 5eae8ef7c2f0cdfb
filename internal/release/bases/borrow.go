package bases

import (
	"archive/tar"
	"context"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/viaduct-build/viaduct/internal/config"
	"github.com/viaduct-build/viaduct/internal/oci/rootfs"
	"github.com/viaduct-build/viaduct/internal/oci/verify"
	"github.com/viaduct-build/viaduct/manifest"
)

// borrow returns the files that want copies out of another image.
func (s *Set) borrow(ctx context.Context, want config.Borrowed, foreign foreignFiles) ([]manifest.File, error) {
	c, ok := s.chosen(want.From, want.Platform)
	if !ok {
		return nil, errNotChosen
	}
	inside, err := s.look(ctx, c)
	if err != nil {
		return nil, err
	}
	found, err := match(inside, want)
	if err != nil {
		return nil, err
	}
	for _, dst := range slices.Sorted(maps.Keys(found)) {
		f := found[dst]
		if f.Code == nil {
			continue
		}
		name := f.Path
		if c.foreign {
			name = fmt.Sprintf("it has no %s image, and %s of its %s image", want.Platform, name, c.offer.Platform)
		}
		if err := foreign.admit(*f.Code, name, dst, want.Placement); err != nil {
			return nil, err
		}
	}
	contents, err := extractAll(ctx, s.options.Cache, c.image, found)
	if err != nil {
		return nil, err
	}
	var files []manifest.File
	for _, dst := range slices.Sorted(maps.Keys(found)) {
		f := found[dst]
		file := want.File(dst, f.FileMode())
		switch f.Type {
		case tar.TypeReg:
			content := contents[f.Layer][f.Source]
			file.Size = content.Size
			file.Open = func() (io.ReadCloser, error) { return s.options.Cache.OpenBlob(content.Digest) }
		case tar.TypeSymlink:
			file.Mode = fs.ModeSymlink | 0o777
			file.Link = f.Link
		case tar.TypeDir:
		default:
			return nil, fmt.Errorf("%s is neither a file, a folder nor a symlink", f.Path)
		}
		files = append(files, file)
	}
	return files, nil
}

// match returns the wanted files, keyed by their destination path. If src itself is a symlink, match follows the link.
// A symlink inside a copied folder stays a symlink.
func match(inside verify.Inside, want config.Borrowed) (map[string]rootfs.File, error) {
	found := map[string]rootfs.File{}
	for _, pair := range expand(inside, want) {
		top, ok, err := inside.Stat(pair.src)
		if err != nil {
			return nil, err
		}
		if !ok {
			continue
		}
		if !top.IsDir() && want.Into && !config.IsGlob(want.Src) {
			pair.dst = path.Join(pair.dst, path.Base(pair.src))
		}
		for f := range inside.Files(top.Path) {
			found[path.Join(pair.dst, strings.TrimPrefix(f.Path, top.Path))] = f
		}
	}
	if len(found) == 0 {
		return nil, fmt.Errorf("it has no %s", want.Src)
	}
	if !slices.ContainsFunc(slices.Collect(maps.Values(found)), func(f rootfs.File) bool { return !f.IsDir() }) {
		const cure = "for an empty folder in the image, leave src and from out"
		return nil, fmt.Errorf("its %s holds no file; %s", want.Src, cure)
	}
	return found, nil
}

type pathPair struct{ src, dst string }

// expand returns the source and destination of each path that the glob in want.Src matches. If want.Src is not a glob,
// expand returns that one path.
func expand(inside verify.Inside, want config.Borrowed) (pairs []pathPair) {
	if !config.IsGlob(want.Src) {
		return []pathPair{{src: want.Src, dst: want.Dst}}
	}
	base, pattern := doublestar.SplitPattern(want.Src)
	dir, _, _ := inside.Stat(base) // a failed Stat yields a File that is not a folder
	if !dir.IsDir() {
		return nil
	}
	for f := range inside.Files(dir.Path) {
		rel := strings.TrimPrefix(strings.TrimPrefix(f.Path, dir.Path), "/")
		if rel != "" && doublestar.MatchUnvalidated(pattern, rel) {
			pairs = append(pairs, pathPair{src: f.Path, dst: path.Join(want.Dst, rel)})
		}
	}
	return pairs
}
