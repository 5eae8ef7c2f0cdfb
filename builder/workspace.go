package builder

import (
	"context"
	"encoding/hex"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/viaduct-build/viaduct/internal/sys/cache"
)

// workspace keeps a batch's binaries between runs, because go skips the link
// when its output file is already right. It is locked from the link to the hash.
//
// Go judges that file by its build ID alone, and would accept half of one. So
// binaries rest under their checksums, and go works in a folder of this run's own,
// where the compiler of a killed run cannot reach either.
type workspace struct {
	dir, temp string
	unlock    func()
}

const runPrefix = "run-"

func openWorkspace(ctx context.Context, c *cache.Cache, key string) (*workspace, error) {
	dir, unlock, err := c.Workdir(ctx, key)
	if err != nil {
		return nil, err
	}
	ws := &workspace{dir: dir, unlock: unlock}
	for _, abandoned := range ws.find(runPrefix) {
		_ = os.RemoveAll(abandoned) // only wasted space
	}
	ws.temp, err = os.MkdirTemp(dir, runPrefix)
	if err != nil {
		unlock()
		return nil, err
	}
	if err := os.Mkdir(ws.output(""), 0o777); err != nil {
		unlock()
		return nil, err
	}
	return ws, nil
}

func (ws *workspace) close() {
	_ = os.RemoveAll(ws.temp)
	ws.unlock()
}

func (ws *workspace) find(prefix string) (paths []string) {
	entries, _ := os.ReadDir(ws.dir)
	for _, e := range entries {
		if strings.HasPrefix(e.Name(), prefix) {
			paths = append(paths, filepath.Join(ws.dir, e.Name()))
		}
	}
	return paths
}

func (ws *workspace) output(name string) string { return filepath.Join(ws.temp, "out", name) }

// clearOutput deletes what go has linked, so that go links again.
func (ws *workspace) clearOutput() error {
	if err := os.RemoveAll(ws.output("")); err != nil {
		return err
	}
	return os.Mkdir(ws.output(""), 0o777)
}

func restingName(name string) string { return "bin-" + name + "@" }

// restore puts the last binary, if it is sound, where go will look for it, and
// returns its size, or 0. A failure costs one link.
func (ws *workspace) restore(ctx context.Context, name string) int64 {
	for _, path := range ws.find(restingName(name)) {
		if sum, size, err := checksumOf(ctx, path); err == nil && strings.HasSuffix(path, "@"+sum) {
			_ = os.Rename(path, ws.output(name))
			return size
		}
	}
	return 0
}

func (ws *workspace) keep(ctx context.Context, name string) error {
	sum, _, err := checksumOf(ctx, ws.output(name))
	if err != nil {
		return err
	}
	for _, old := range ws.find(restingName(name)) {
		if err := os.Remove(old); err != nil {
			return err
		}
	}
	return os.Rename(ws.output(name), filepath.Join(ws.dir, restingName(name)+sum))
}

func checksumOf(ctx context.Context, path string) (sum string, size int64, err error) {
	file, err := os.Open(path)
	if err != nil {
		return "", 0, err
	}
	defer file.Close()
	checksum := cache.NewChecksum()
	size, err = io.Copy(interruptible{ctx, checksum}, file)
	return hex.EncodeToString(checksum.Sum(nil)), size, err
}

func opener(path string) func() (io.ReadCloser, error) {
	return func() (io.ReadCloser, error) { return os.Open(path) }
}
