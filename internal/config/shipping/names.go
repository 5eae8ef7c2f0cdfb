package shipping

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/viaduct-build/viaduct/internal/sys/disk"
	"github.com/viaduct-build/viaduct/internal/sys/suggest"
)

// show returns a path from the top of the checkout, as git prints it.
func (c *Checkout) show(name string) string {
	for _, root := range []string{c.root, disk.Real(c.root)} {
		if rel, err := filepath.Rel(root, name); err == nil && filepath.IsLocal(rel) {
			return filepath.ToSlash(rel)
		}
	}
	return name
}

// list formats files for a message. It shows a folder in place of its files if the folder holds many of names and none
// of others.
func (c *Checkout) list(names, others []string) string {
	const few = 5
	var lines []string
	for top, files := range byFolder(names, others) {
		if len(files) > few {
			lines = append(lines, fmt.Sprintf("%s/ (%d files)", c.show(top), len(files)))
			continue
		}
		for _, name := range files {
			lines = append(lines, c.show(name))
		}
	}
	slices.Sort(lines)
	return strings.Join(suggest.Few(lines), "\n  ")
}

// Fold returns the shortest list of files and folders that covers every file in names and no file in others.
func Fold(names, others []string) []string {
	return slices.Sorted(maps.Keys(byFolder(names, others)))
}

// byFolder groups names by the highest folder that holds no file in others. A file without such a folder is its own
// group.
func byFolder(names, others []string) map[string][]string {
	holdsOthers := map[string]bool{}
	for _, name := range others {
		for dir := filepath.Dir(name); !holdsOthers[dir]; dir = filepath.Dir(dir) {
			holdsOthers[dir] = true
		}
	}
	groups := map[string][]string{}
	for _, name := range names {
		top := name
		for len(others) > 0 && !holdsOthers[filepath.Dir(top)] && top != filepath.Dir(top) {
			top = filepath.Dir(top)
		}
		groups[top] = append(groups[top], name)
	}
	return groups
}
