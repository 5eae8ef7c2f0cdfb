// Package owned tells what Viaduct wrote in an output folder from what the user keeps there.
//
// Two things tell: the list of written files, and the records. A file is Viaduct's if it is listed and unchanged, if
// it is listed and a record names it, or if a record names it and gives its hash. Every other file is the user's,
// and a run that would replace one is refused.
package owned

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/sys/disk"
)

// What an output folder holds beside a store's keys.
const (
	ReleaseKey   = record.FileName
	ShardKey     = "shard.json"
	LayoutDir    = "oci"
	DocumentsDir = "attestations" // a copy of what is attached
	PrivateDir   = ".viaduct"
	ListKey      = PrivateDir + "/written" // every file that we wrote, one a line
)

// AnnotationOurs tells our entries of the layout's index.json from the user's.
const AnnotationOurs = "build.viaduct.component"

// Set is our files in one folder, as it was when the Set was made.
type Set struct {
	dir      string
	listed   map[string]bool        // by path
	recorded func() named           // by any record in the folder
	intact   func() map[string]bool // the recorded files that are as their records say, which takes hashing
}

// IsOutput reports whether a folder holds a run's output, as the run left it or as a CI artifact has it.
func IsOutput(dir string) bool {
	return HasList(dir) || IsRecord(filepath.Join(dir, ShardKey))
}

// HasList reports whether a folder has the list of what was written there.
func HasList(dir string) bool {
	_, err := os.Lstat(filepath.Join(dir, filepath.FromSlash(ListKey)))
	return err == nil
}

// In reads a folder, which need not exist.
func In(dir string) *Set {
	s := &Set{dir: dir, listed: map[string]bool{}}
	s.recorded = sync.OnceValue(func() named { return s.namedBy(append(s.versionRecords(), ReleaseKey, ShardKey)...) })
	s.intact = sync.OnceValue(func() map[string]bool { return s.recorded().intact() })
	s.readList()
	// A CI artifact loses the hidden list. The last run's files then count as listed, so that a sweep deletes them.
	// Other versions' files do not, since the folder may be someone's store.
	for _, key := range []string{ReleaseKey, ShardKey} {
		if !s.listed[s.path(key)] {
			maps.Copy(s.listed, s.namedBy(key).intact())
		}
	}
	return s
}

func (s *Set) path(key string) string { return filepath.Join(s.dir, filepath.FromSlash(key)) }

// Listed returns the files that are ours to delete.
func (s *Set) Listed() map[string]bool { return maps.Clone(s.listed) }

// Has reports whether a file is ours.
func (s *Set) Has(file string) bool {
	if !disk.Within(s.dir, file) {
		return false
	}
	return s.listed[file] || s.isReserved(file) || s.intact()[file]
}

// isReserved reports whether a file has one of the hidden names that a store keeps for itself.
func (s *Set) isReserved(file string) bool {
	isPrivate := disk.Within(s.path(PrivateDir), file) || disk.Within(s.path(record.ClaimsDir), file)
	isStaged := filepath.Base(filepath.Dir(file)) == record.StagedDir
	return isPrivate || isStaged || file == s.path(".lock") || strings.HasPrefix(filepath.Base(file), disk.TempPrefix)
}

// Covers reports whether a path is in the folder, and nothing at or below it is the user's.
func (s *Set) Covers(name string) bool {
	if !disk.Within(s.dir, name) {
		return false
	}
	info, err := os.Lstat(name)
	if err != nil || !info.IsDir() {
		return errors.Is(err, fs.ErrNotExist) || s.Has(name)
	}
	entries, err := os.ReadDir(name)
	theUsers := func(e fs.DirEntry) bool { return !s.Covers(filepath.Join(name, e.Name())) }
	return err == nil && !slices.ContainsFunc(entries, theUsers)
}

// Covered returns the fewest paths at or below name that hold all of ours there, and nothing else.
func (s *Set) Covered(name string) (paths []string) {
	if s.Covers(name) {
		return []string{name}
	}
	entries, _ := os.ReadDir(name) // a file of the user's has none
	for _, e := range entries {
		paths = append(paths, s.Covered(filepath.Join(name, e.Name()))...)
	}
	return paths
}
