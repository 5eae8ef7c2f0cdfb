package config

import (
	"cmp"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/viaduct-build/viaduct/internal/sys/disk"
	"github.com/viaduct-build/viaduct/manifest"
)

// tree gathers what a bundle or a package holds. Its paths are absolute.
type tree struct {
	name    string // for messages
	files   map[string]candidate
	origins map[string]origin // of all but folders, and of the programs too
}

// origin says where an entry comes from.
type origin struct {
	shown string
	same  string // equal for two items that bring the same file
}

func newTree(name string) tree {
	return tree{name: name, files: map[string]candidate{}, origins: map[string]origin{}}
}

// claim reports two different files that go to one path. Two patterns may match one file, and components that share a
// bundle may list the same file.
func (t tree) claim(s scope, name string, ours origin, at Position) {
	if first, taken := t.origins[name]; taken && first.same != ours.same {
		s.project.fileProblem(at, "in %s, %s and %s both go to %s", t.name, first.shown, ours.shown, name[1:])
	}
	t.origins[name] = ours
}

// claimProgram keeps a path for a program, and one in includeDir for its header.
func (t tree) claimProgram(s scope, program Program, dir, includeDir string) {
	ours := origin{shown: s.name + "'s program", same: s.name + program.Path}
	name := path.Base(program.Path)
	t.claim(s, path.Join("/", dir, name), ours, program.At)
	if program.HasHeader {
		t.claim(s, path.Join("/", includeDir, program.HeaderName(name)), ours, program.At)
	}
}

// fileItem is what the items of "bundle.files" and "package.files" have in common.
type fileItem struct {
	at      Position
	src     string
	place   Placement
	ignored text
}

// add collects an item's files, and returns them.
func (t tree) add(s scope, item fileItem) []candidate {
	found, err := s.project.collectWithSources(item.src, item.place, item.ignored)
	if err != nil {
		s.project.fileProblem(item.at, "%v", err)
	}
	s.checkForeign(filesOf(found), item.src, item.at, item.place.Foreign)
	for _, f := range found {
		if !f.Mode.IsDir() {
			t.claim(s, f.Path, origin{shown: item.src, same: disk.Real(f.source)}, item.at)
		}
		t.files[f.Path] = f
	}
	return found
}

func (t tree) addFolder(name string) {
	t.files[name] = candidate{File: manifest.File{Path: name, Mode: fs.ModeDir}}
}

// checkFolders reports a path that is both a file and a folder.
func (t tree) checkFolders(s scope, at Position) {
	folders := map[string]bool{}
	for name, f := range t.files {
		folders[name] = f.Mode.IsDir()
	}
	for _, name := range slices.Concat(slices.Collect(maps.Keys(t.files)), slices.Collect(maps.Keys(t.origins))) {
		for dir := path.Dir(name); dir != "/"; dir = path.Dir(dir) {
			folders[dir] = true
		}
	}
	for name := range t.origins {
		if folders[name] {
			s.project.fileProblem(at, "in %s, %s is both a file and a folder", t.name, name[1:])
		}
	}
}

// copies returns the entries in order, with a copy in place of each link.
func (t tree) copies() []manifest.File { return filesOf(t.sorted()) }

func (t tree) sorted() []candidate {
	return slices.SortedFunc(maps.Values(t.files), func(a, b candidate) int { return cmp.Compare(a.Path, b.Path) })
}

// linked returns the entries in order. A link of the checkout stays a link if what it leads to is an entry too.
func (t tree) linked() (files []manifest.File) {
	entries := t.sorted()
	paths := map[string][]string{} // by the place of their source
	for _, c := range entries {
		if c.source != "" {
			paths[placeOf(c.source)] = append(paths[placeOf(c.source)], c.Path)
		}
	}
	links := map[string]bool{}
	for _, c := range entries {
		if hasParentIn(links, c.Path) {
			continue
		}
		if target := linkTarget(c, paths); target != "" {
			links[c.Path] = true
			c.File = manifest.File{Path: c.Path, Mode: fs.ModeSymlink | 0o777, Link: target}
		}
		files = append(files, c.File)
	}
	return files
}

func hasParentIn(folders map[string]bool, name string) bool {
	for dir := path.Dir(name); dir != "/"; dir = path.Dir(dir) {
		if folders[dir] {
			return true
		}
	}
	return false
}

// placeOf returns where a file lies, without following it if it is a link.
func placeOf(name string) string {
	return filepath.Join(disk.Real(filepath.Dir(name)), filepath.Base(name))
}

// linkTarget returns the shortest way from a link to the entry that it leads to, or "".
func linkTarget(c candidate, paths map[string][]string) (shortest string) {
	next, err := os.Readlink(c.source)
	if err != nil { // it is no link
		return ""
	}
	if !filepath.IsAbs(next) {
		next = filepath.Join(filepath.Dir(placeOf(c.source)), next)
	}
	for _, place := range []string{placeOf(next), disk.Real(c.source)} {
		for _, target := range paths[place] {
			way, _ := filepath.Rel(path.Dir(c.Path), target) // both are absolute
			isInside := strings.HasPrefix(target, c.Path+"/")
			if !isInside && (shortest == "" || len(way) < len(shortest)) {
				shortest = filepath.ToSlash(way)
			}
		}
		if shortest != "" {
			break
		}
	}
	return shortest
}
