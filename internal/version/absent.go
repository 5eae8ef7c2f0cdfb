package version

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/viaduct-build/viaduct/internal/sys/disk"
)

// Absent is something that the commit holds and the checkout lacks, though "git status" shows no change.
type Absent struct {
	Name        string // with slashes, from the folder that was asked about
	IsSubmodule bool
}

// AbsentBelow returns the submodules that are not checked out, and the files that a sparse checkout leaves out.
func (f *Files) AbsentBelow(dir string) []Absent {
	absent := f.absentBelow(disk.Real(dir))
	slices.SortFunc(absent, func(a, b Absent) int { return strings.Compare(a.Name, b.Name) })
	return absent
}

func (f *Files) absentBelow(dir string) (absent []Absent) {
	index, _ := f.index() // States returns the error
	prefix := dir + string(filepath.Separator)
	for name := range index.unwatched {
		if rest, isBelow := strings.CutPrefix(name, prefix); isBelow && !exists(name) {
			absent = append(absent, Absent{Name: filepath.ToSlash(rest)})
		}
	}
	for root, submodule := range index.submodules {
		rest, isBelow := strings.CutPrefix(root, prefix)
		if !isBelow && !disk.Within(root, dir) {
			continue
		}
		if exists(filepath.Join(root, ".git")) {
			absent = append(absent, submodule.absentBelow(dir)...)
		} else if entries, _ := os.ReadDir(root); isBelow && len(entries) == 0 {
			absent = append(absent, Absent{Name: filepath.ToSlash(rest), IsSubmodule: true})
		}
	}
	return absent
}

// UncommittedRules returns each .gitignore that git does not track, and that has made a file count as ignored.
// It leaves out one in a folder without tracked files: generators write those beside their output.
func (f *Files) UncommittedRules() (names []string) {
	index, _ := f.index() // States returns the error
	for name := range f.rules {
		if !index.plain[name] && index.unwatched[name] == "" && index.tracksFileIn(filepath.Dir(name)) {
			names = append(names, name)
		}
	}
	for _, submodule := range index.submodules {
		if submodule.rules != nil { // no other has been asked about
			names = append(names, submodule.UncommittedRules()...)
		}
	}
	return names
}

// tracksFileIn does not count placeholders such as .gitkeep.
func (index gitIndex) tracksFileIn(dir string) bool {
	prefix := dir + string(filepath.Separator)
	for name := range index.plain {
		if strings.HasPrefix(name, prefix) && !strings.HasPrefix(filepath.Base(name), ".") {
			return true
		}
	}
	return false
}

func exists(name string) bool {
	_, err := os.Lstat(name)
	return err == nil
}
