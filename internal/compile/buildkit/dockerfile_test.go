package buildkit

import (
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tonistiigi/fsutil"

	"github.com/viaduct-build/viaduct/internal/compile/worker"
	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

var appJob = Job{Component: "app", Platform: arm64}

// project returns a Dockerfile in a context of its own, with further files.
func project(t *testing.T, source string, files Files) worker.Dockerfile {
	dir := t.TempDir()
	Write(t, dir, files)
	Write(t, dir, Files{"Dockerfile": source})
	return worker.Dockerfile{Context: dir, File: filepath.Join(dir, "Dockerfile")}
}

// offered returns the paths that a worker sees.
func offered(t *testing.T, files fsutil.FS) string {
	var paths []string
	Check(t, files.Walk(t.Context(), "", func(path string, _ fs.DirEntry, err error) error {
		paths = append(paths, path)
		return err
	}))
	return strings.Join(paths, " ")
}

func TestSolveOptions(t *testing.T) {
	d := project(t, "", nil)
	d.Target = "final"
	d.Args = map[string]string{"A": "1"}
	d.Secrets = map[string][]byte{"token": []byte("hunter2")}
	in := Inputs{
		Date: time.Unix(1700000000, 0),
		Pins: map[string]string{"docker.io/library/alpine:latest": "alpine@one", "example.com/a:1": "a@two"},
	}
	o := Must(solveOptions(d, appJob, in, t.TempDir()))
	want := map[string]string{
		"filename":                    "Dockerfile",
		"platform":                    "linux/arm64",
		"target":                      "final",
		"build-arg:A":                 "1",
		"build-arg:SOURCE_DATE_EPOCH": "1700000000",
		"context:alpine":              "docker-image://alpine@one",
		"context:example.com/a:1":     "docker-image://a@two",
	}
	if !maps.Equal(o.FrontendAttrs, want) {
		t.Errorf("attributes = %v, want %v", o.FrontendAttrs, want)
	}
	Contains(t, fmt.Sprint(o.Exports[0].Attrs), "rewrite-timestamp:true", "source-date-epoch:1700000000")

	other := Must(solveOptions(d, Job{Component: "app", Platform: amd64}, in, t.TempDir()))
	Equal(t, "two targets share a copy of the context", o.SharedKey == other.SharedKey, false)
}

func TestOnlyAPushWritesTheCache(t *testing.T) {
	d := project(t, "", nil)
	d.CacheFrom = []string{"example.com/from"}
	d.CacheTo = "example.com/to"
	for push, want := range map[bool]string{false: "[]", true: "[{registry map[mode:max ref:example.com/to]}]"} {
		o := Must(solveOptions(d, appJob, Inputs{Push: push}, t.TempDir()))
		Equal(t, "imports", fmt.Sprint(o.CacheImports), "[{registry map[ref:example.com/from]}]")
		Equal(t, "exports", fmt.Sprint(o.CacheExports), want)
	}
}

func TestHiddenFilesStayHere(t *testing.T) {
	d := project(t, "", Files{"dist/app": "", "key[1]": "", "key1": "", "main.go": ""})
	d.Hidden = []string{d.Context + "/dist", d.Context + "/key[1]", d.Context, t.TempDir()}
	o := Must(solveOptions(d, appJob, Inputs{}, t.TempDir()))
	for _, mount := range []string{"context", "dockerfile"} {
		Equal(t, mount, offered(t, o.LocalMounts[mount]), "Dockerfile key1 main.go")
	}
}

func TestBinariesReplaceEarlierOnes(t *testing.T) {
	d := project(t, "", nil)
	dir := t.TempDir()
	program := func() (io.ReadCloser, error) { return io.NopCloser(strings.NewReader("program")), nil }
	for _, name := range []string{"old", "new"} {
		in := Inputs{Binaries: map[string]func() (io.ReadCloser, error){name: program}}
		o := Must(solveOptions(d, appJob, in, dir))
		Equal(t, "context", o.FrontendAttrs["context:binaries"], "local:binaries")
		Equal(t, "binaries", offered(t, o.LocalMounts["binaries"]), name)
		Equal(t, "mode", Must(os.Stat(filepath.Join(dir, "binaries", name))).Mode(), 0o755)
	}
}

func TestCompileNeedsTheModuleInsideTheRoot(t *testing.T) {
	g := Go{Root: t.TempDir(), Dir: t.TempDir()}
	Contains(t, fmt.Sprint(NewPool(nil, Options{}).Compile(t.Context(), appJob, g, "")), "the module is outside")
}

func TestCredentialsAreAskedForByRepository(t *testing.T) {
	Equal(t, "a scope", repositoryOf("quay.io", []string{"repository:acme/app:pull"}), "quay.io/acme/app")
	Equal(t, "no scope", repositoryOf("quay.io", nil), "quay.io")
	Equal(t, "another kind", repositoryOf("quay.io", []string{"catalog"}), "quay.io")
}
