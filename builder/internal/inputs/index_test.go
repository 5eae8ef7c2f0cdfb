//go:build unix

package inputs

import (
	"crypto/sha256"
	"math"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/viaduct-build/viaduct/internal/sys/cache"
	"github.com/viaduct-build/viaduct/internal/test/testenv"
)

// saveIndex reads path in a run that trusts the stamps older than settled, and saves the index.
func saveIndex(t *testing.T, c *cache.Cache, path string, settled int64) {
	index := OpenIndex(c, "project", false)
	index.settled = settled
	index.look(path)
	testenv.Check(t, index.Save())
}

func TestTheIndexRereadsOnlyAChangedFile(t *testing.T) {
	c, dir := newCache(t), t.TempDir()
	path := filepath.Join(dir, "a.txt")
	testenv.Write(t, dir, testenv.Files{"a.txt": "old"})
	saveIndex(t, c, path, math.MaxInt64)

	next := OpenIndex(c, "project", false)
	testenv.Equal(t, "the saved entry is used", next.look(path) == next.remembered[path], true)
	testenv.Equal(t, "entries of a fresh index", len(OpenIndex(c, "project", true).remembered), 0)

	// The edit keeps the size, the inode and the modification time, as "cp -p" can.
	before := stampOf(path)
	for stampOf(path).Changed == before.Changed {
		testenv.Write(t, dir, testenv.Files{"a.txt": "new"})
		testenv.Check(t, os.Chtimes(path, time.Time{}, time.Unix(0, before.Modified)))
	}
	testenv.Equal(t, "content", OpenIndex(c, "project", false).look(path).Content, sha256.Sum256([]byte("new")))
}

// A second edit within the same tick of the file system's clock would leave the stamp as it is.
func TestTheIndexDoesNotSaveARecentStamp(t *testing.T) {
	c, dir := newCache(t), t.TempDir()
	path := filepath.Join(dir, "a.txt")
	testenv.Write(t, dir, testenv.Files{"a.txt": "old"})
	saveIndex(t, c, path, stampOf(path).Changed)
	testenv.Equal(t, "saved entries", len(OpenIndex(c, "project", false).remembered), 0)
}
