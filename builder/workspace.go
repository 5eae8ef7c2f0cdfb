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

// workspace keeps a batch's binaries between runs, because go skips the link when its output file is up to date. The
// workspace is locked from the link until the binaries are hashed.
//
// Go judges the output file by its build ID alone, and would accept a truncated file. So each kept binary has its
// checksum in its name, and each run gives go a new folder, which a compiler left over from a killed run cannot write
// to.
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
		_ = os.RemoveAll(abandoned) // a failure only wastes space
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

func keptName(name string) string { return "bin-" + name + "@" }

// restore moves the previous binary to go's output path if its checksum is right. It returns the binary's size, or 0 if
// there is no such binary. A failure only costs one link.
func (ws *workspace) restore(ctx context.Context, name string) int64 {
	for _, path := range ws.find(keptName(name)) {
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
	for _, old := range ws.find(keptName(name)) {
		if err := os.Remove(old); err != nil {
			return err
		}
	}
	return os.Rename(ws.output(name), filepath.Join(ws.dir, keptName(name)+sum))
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
