package config

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/viaduct-build/viaduct/internal/config/shipping"
	"github.com/viaduct-build/viaduct/internal/store/owned"
	"github.com/viaduct-build/viaduct/internal/sys/disk"
	"github.com/viaduct-build/viaduct/manifest"
)

// collector gathers the project's files for one item of "files".
type collector struct {
	place   Placement
	root    string       // no symlink may lead out of here
	outputs []*owned.Set // dist/, and any other output folder found during the walk
	packs   []string     // folders of a Go cache
	found   []candidate
	limit   int
	leftOut bool // some of Viaduct's own output was skipped
}

// collection identifies one item's files, as the key of a cache.
type collection struct {
	src     string
	place   Placement
	ignored shipping.Choice
}

// candidate is a file or a folder that an item names, and that may yet be left out.
type candidate struct {
	manifest.File
	source string
	err    error // why it cannot ship
}

const maxFiles = 100_000

// collect returns the files of an item that ship.
func (p *Project) collect(src string, place Placement, ignoredKey text) ([]manifest.File, error) {
	found, err := p.collectWithSources(src, place, ignoredKey)
	return filesOf(found), err
}

func filesOf(found []candidate) (files []manifest.File) {
	for _, c := range found {
		files = append(files, c.File)
	}
	return files
}

func (p *Project) collectWithSources(src string, place Placement, ignoredKey text) ([]candidate, error) {
	key := collection{src: src, place: place, ignored: p.choice(ignoredKey)}
	if files, ok := p.collected[key]; ok { // most items are the same for every platform
		return files, nil
	}
	found, err := p.candidates(key)
	if err != nil {
		return nil, err
	}
	if err := p.expect(src); err != nil {
		return nil, err
	}
	files, err := p.shipped(found, shipping.Item{Name: src, Ignored: key.ignored})
	if err == nil {
		p.collected[key] = files
	}
	return files, err
}

// expect checks for committed files that src would match but that are not checked out.
func (p *Project) expect(src string) error {
	folder, glob := src, "**"
	if _, err := os.Lstat(p.path(p.Dir, src)); err != nil {
		folder, glob = doublestar.SplitPattern(filepath.ToSlash(src))
	}
	return p.checkout.Expect(p.path(p.Dir, folder), func(name string, _ bool) bool {
		return doublestar.MatchUnvalidated(glob, name) || doublestar.MatchUnvalidated(glob+"/**", name)
	})
}

// candidates returns every file and folder that an item names, before any is left out.
func (p *Project) candidates(item collection) ([]candidate, error) {
	src := item.src
	if src == "" {
		return nil, errors.New(`src is empty; "." is the whole project, and with no src, dst is an empty folder`)
	}
	c := &collector{place: item.place, root: checkoutRoot(p.Dir), outputs: []*owned.Set{p.ours()}, limit: maxFiles}
	if item.ignored == shipping.Skip { // maxFiles limits the files that ship, and many of these may be skipped
		c.limit *= 10
	}
	c.packs = p.packFolders()
	if folder := p.storeFolder(); folder != "" {
		c.outputs = append(c.outputs, owned.In(folder))
	}
	base, matches, err := c.match(p, src)
	if err != nil {
		return nil, err
	}
	if !disk.Within(c.root, base) { // src itself names a path outside the checkout, which is allowed
		c.root = base
	}
	c.root = disk.Real(c.root)
	if err := c.addMatches(base, matches); err != nil {
		return nil, err
	}
	for _, f := range c.found {
		if !f.Mode.IsDir() {
			return c.found, nil
		}
		if err := p.checkout.CheckFolder(f.source); err != nil {
			return nil, err
		}
	}
	return nil, c.nothingIn(src)
}

func (c *collector) nothingIn(src string) error {
	switch {
	case c.leftOut:
		const cure = "build your own files first, or send Viaduct's elsewhere with --dist"
		return fmt.Errorf("%s holds nothing but Viaduct's own output, which cannot go into an image; %s", src, cure)
	case IsGlob(src):
		return fmt.Errorf("no file matches %s", src)
	}
	return fmt.Errorf("%s holds no file; for an empty folder, leave src out", src)
}

// match returns the files and folders that src names, as paths relative to base.
func (c *collector) match(p *Project, src string) (base string, matches []string, err error) {
	start := p.path(p.Dir, src)
	_, missing := os.Lstat(start)
	switch {
	case missing == nil && isDir(start):
		return start, []string{"."}, nil
	case missing == nil:
		// The user may name a binary from an earlier build. A record is left out, since it changes with every build.
		c.leftOut = c.outputs[0].Has(disk.Real(start)) && owned.IsRecord(start)
		if c.leftOut {
			return start, nil, nil
		}
		return filepath.Dir(start), []string{filepath.Base(start)}, nil
	case !IsGlob(src):
		return "", nil, fmt.Errorf("there is no file %s%s", src, siblingHint(start, src))
	}
	folder, glob := doublestar.SplitPattern(filepath.ToSlash(src))
	base = p.path(p.Dir, folder)
	c.place.Into = true
	view := followed{FS: os.DirFS(base), base: base, collector: c}
	matches, err = doublestar.Glob(view, glob, doublestar.WithFailOnIOErrors())
	if err != nil {
		return "", nil, fmt.Errorf("%s: %w", src, err)
	}
	slices.Sort(matches)
	return base, matches, nil
}

func (c *collector) addMatches(base string, matches []string) error {
	done := map[string]bool{}
	for _, match := range matches {
		dst := c.place.Dst
		if c.place.Into {
			dst = path.Join(dst, match)
		}
		// "**" matches a folder and its files too. Adding the folder already adds the files.
		if cameWithAFolder(match, done) {
			continue
		}
		done[match] = true
		if err := c.add(filepath.Join(base, match), dst, nil); err != nil {
			return err
		}
	}
	return nil
}

func cameWithAFolder(match string, done map[string]bool) bool {
	for match != "." {
		match = path.Dir(match)
		if done[match] {
			return true
		}
	}
	return false
}

// add adds a file, or a folder with its contents. It follows symlinks, so that the image holds what the project shows.
func (c *collector) add(src, dst string, above []string) error {
	if len(c.found) >= c.limit {
		return fmt.Errorf("it holds more than %d files, the limit", maxFiles)
	}
	target, info, err := c.follow(src, dst, above)
	if err != nil {
		c.found = append(c.found, candidate{File: manifest.File{Path: dst}, source: src, err: err})
		return nil //nolint:nilerr // the error is reported later, and only if the file ships
	}
	f := candidate{File: c.place.File(dst, info.Mode()), source: src}
	if !info.IsDir() {
		f.Size = info.Size()
		f.Open = func() (io.ReadCloser, error) { return os.Open(target) }
		c.found = append(c.found, f)
		return nil
	}
	c.found = append(c.found, f)
	entries, err := c.entries(target)
	if err != nil {
		return err
	}
	for _, e := range entries {
		if err := c.add(filepath.Join(src, e.Name()), path.Join(dst, e.Name()), append(above, target)); err != nil {
			return err
		}
	}
	return nil
}

// follow returns the file or folder that src leads to, or an error that says why src cannot ship.
func (c *collector) follow(src, dst string, above []string) (target string, info fs.FileInfo, err error) {
	target, err = filepath.EvalSymlinks(src)
	if err != nil {
		return "", nil, fmt.Errorf("%s is a symlink that leads nowhere", src)
	}
	info, err = os.Stat(target)
	switch {
	case err != nil:
	case !disk.Within(c.root, target):
		const cure = "copy that file in, or name it as a src of its own"
		err = fmt.Errorf("%s leads outside the project, to %s; %s", src, target, cure)
	case slices.Contains(above, target):
		err = fmt.Errorf("%s is a loop of symlinks", src)
	case strings.Contains(dst, "/.wh."):
		err = fmt.Errorf("%s starts with .wh., which a layer takes for a deletion", src)
	case !info.Mode().IsRegular() && !info.IsDir():
		err = errors.New(src + " is neither a file nor a folder")
	}
	return target, info, err
}

// entries lists a folder whose symlinks have been resolved. It skips .git, which may hold a token. It also skips
// Viaduct's own output, which would make each build differ from the last.
func (c *collector) entries(dir string) ([]fs.DirEntry, error) {
	entries, err := os.ReadDir(dir)
	return slices.DeleteFunc(entries, func(e fs.DirEntry) bool {
		if e.Name() == ".git" {
			return true
		}
		name := filepath.Join(dir, e.Name())
		if e.Type()&fs.ModeSymlink != 0 {
			name = disk.Real(name)
		} else if e.IsDir() && owned.IsOutput(name) {
			c.outputs = append(c.outputs, owned.In(name))
		}
		covers := func(s *owned.Set) bool { return s.Covers(name) }
		ours := slices.ContainsFunc(c.outputs, covers) || slices.Contains(c.packs, name)
		c.leftOut = c.leftOut || ours
		return ours
	}), err
}

// followed is the file system that globs search. It skips what the collector skips, and follows symlinks to folders
// unless they form a loop.
type followed struct {
	fs.FS
	base      string
	collector *collector
}

func (f followed) ReadDir(name string) ([]fs.DirEntry, error) {
	dir := filepath.Join(f.base, filepath.FromSlash(name))
	entries, err := f.collector.entries(disk.Real(dir))
	return slices.DeleteFunc(entries, func(e fs.DirEntry) bool {
		return e.Type()&fs.ModeSymlink != 0 && f.circles(dir, disk.Real(filepath.Join(dir, e.Name())))
	}), err
}

// circles reports whether a link's target holds one of the folders that led to dir.
func (f followed) circles(dir, target string) bool {
	for ; disk.Within(f.base, dir) && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if disk.Within(target, disk.Real(dir)) {
			return true
		}
	}
	return false
}
