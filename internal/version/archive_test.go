package version

import (
	"archive/tar"
	"fmt"
	"io"
	"testing"

	"github.com/viaduct-build/viaduct/internal/test/testenv"
)

func TestAClonesOwnAttributesCannotChangeTheArchive(t *testing.T) {
	dir := t.TempDir()
	testenv.Write(t, dir, testenv.Files{"main.go": "package main\n"})
	repo := checkout{dir: dir, environ: testenv.Environ(t)}
	testenv.Check(t, repo.do(t.Context(), "init"))
	testenv.Check(t, repo.do(t.Context(), "add", "."))
	commit := []string{"-c", "user.name=A", "-c", "user.email=a@example.com", "commit", "-m", "Start"}
	testenv.Check(t, repo.do(t.Context(), commit...))
	walk := func(attributes string) error {
		testenv.Write(t, dir, testenv.Files{".git/info/attributes": attributes})
		return WalkCommit(t.Context(), dir, "HEAD", repo.environ, func(*tar.Header, io.Reader) error { return nil })
	}
	testenv.Check(t, walk("*.go diff=golang\n# *.go export-ignore\n"))
	testenv.Contains(t, fmt.Sprint(walk("*.go export-ignore\n")), "attributes sets export-ignore")
}
