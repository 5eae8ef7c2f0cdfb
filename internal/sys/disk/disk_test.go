package disk_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/viaduct-build/viaduct/internal/sys/disk"
	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

func TestAFailedWriteKeepsTheOldFile(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "new")
	path := filepath.Join(dir, "file")
	Check(t, disk.Write(path, strings.NewReader("old")))

	failure := errors.New("failed")
	err := disk.Write(path, io.MultiReader(strings.NewReader("half"), iotest.ErrReader(failure)))
	Equal(t, "the reader's error is returned", errors.Is(err, failure), true)
	Equal(t, "content", string(Must(os.ReadFile(path))), "old")
	Equal(t, "files in the folder", len(Must(os.ReadDir(dir))), 1)

	Check(t, disk.Write(path, strings.NewReader("new")))
	Equal(t, "content after a whole write", string(Must(os.ReadFile(path))), "new")
}

func TestTryWriting(t *testing.T) {
	dir := t.TempDir()
	Check(t, disk.TryWriting(t.Context(), dir))
	Equal(t, "files left behind", len(Must(os.ReadDir(dir))), 0)
	Write(t, dir, Files{"file": ""})
	Equal(t, "fails below a file", disk.TryWriting(t.Context(), filepath.Join(dir, "file", "below")) != nil, true)
}

// isBusy reports whether Lock would have to wait.
func isBusy(t *testing.T, path string) bool {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	unlock, err := disk.Lock(ctx, path, cancel)
	if err == nil {
		unlock()
	}
	return errors.Is(err, context.Canceled)
}

func TestLockWaitsForEveryHolder(t *testing.T) {
	path := filepath.Join(t.TempDir(), "new", "lock")
	unlock := Must(disk.Lock(t.Context(), path, nil))
	Equal(t, "busy while locked", isBusy(t, path), true)
	unlock()

	first := Must(disk.Share(t.Context(), path))
	second := Must(disk.Share(t.Context(), path))
	first()
	Equal(t, "busy while shared", isBusy(t, path), true)
	second()
	Equal(t, "busy after the last holder", isBusy(t, path), false)
}

func TestCheckedRefusesOtherContent(t *testing.T) {
	for content, refused := range map[string]bool{"right": false, "wrong": true, "righ": true, "": true} {
		_, err := io.ReadAll(disk.Checked(io.NopCloser(strings.NewReader(content)), Sum("right")))
		Equal(t, content+" is refused", errors.Is(err, disk.ErrMismatch), refused)
	}
}

func TestReadText(t *testing.T) {
	for encoding, data := range map[string]string{
		"UTF-8":             "é",
		"UTF-8 with a mark": "\xef\xbb\xbfé",
		"UTF-16LE":          "\xff\xfe\xe9\x00",
		"UTF-16BE":          "\xfe\xff\x00\xe9",
	} {
		Equal(t, encoding, string(Must(disk.ReadText(strings.NewReader(data), 2))), "é")
	}
}

func TestReadTextFileErrors(t *testing.T) {
	dir := t.TempDir()
	Write(t, dir, Files{"large": strings.Repeat("x", 1<<20+1)})
	_, err := disk.ReadTextFile(filepath.Join(dir, "large"), 1<<20)
	Contains(t, fmt.Sprint(err), "large cannot be read", "larger than 1 MiB")
	_, err = disk.ReadTextFile(filepath.Join(dir, "missing"), 1<<20)
	Equal(t, "a missing file", errors.Is(err, fs.ErrNotExist), true)
}

func TestRealKeepsThePartThatDoesNotExist(t *testing.T) {
	target := Must(filepath.EvalSymlinks(t.TempDir()))
	link := filepath.Join(t.TempDir(), "link")
	Check(t, os.Symlink(target, link))
	Equal(t, "path", disk.Real(filepath.Join(link, "a", "b")), filepath.Join(target, "a", "b"))
}

func TestWithin(t *testing.T) {
	for name, want := range map[string]bool{"/a": true, "/a/b": true, "/ab": false, "/a/../b": false, "/": false} {
		Equal(t, name, disk.Within("/a", name), want)
	}
}
