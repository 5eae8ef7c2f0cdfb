package builder_test

import (
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/viaduct-build/viaduct/builder"
	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

// sources lists the files of a program that exist, from the rig's folder.
func (r *rig) sources(p builder.Program) string {
	b := Must(builder.New(r.t.Context(), r.options))
	defer b.Close()
	work := Must(b.Prepare(r.t.Context(), []builder.Target{{Platform: host, Programs: []builder.Program{p}}}))
	s := work.Sources(0, 0)
	names := []string{s.Workspace}
	for _, files := range s.Packages {
		names = slices.Concat(names, files.Code, slices.Concat(slices.Collect(maps.Values(files.Embedded))...))
	}
	names = slices.DeleteFunc(names, func(name string) bool {
		_, err := os.Stat(name)
		return err != nil
	})
	slices.Sort(names)
	return strings.ReplaceAll(strings.Join(names, " "), r.dir+"/", "")
}

func TestSourcesAreTheSameWithoutTheGoCommand(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.program.Tags = []string{"special"}
	r.write("go.work", "go 1.24\n\nuse ./app\n")
	elsewhere := r.program
	elsewhere.Compile = func(context.Context, builder.Command, string) error { return nil }
	const want = "app/assets/a.txt app/assets/x@/a.txt app/lib/data.s app/lib/lib.go app/lib/value.h " +
		"app/main.go app/tagged.go dep/dep.go go.work"
	Equal(t, "as go lists them", r.sources(r.program), want)
	Equal(t, "for a worker", r.sources(elsewhere), want)

	r.write("app/lib/lib_test.go", "package lib\n\nimport _ \"example.com/app/other\"\n")
	test := r.program
	test.Test, test.Main = true, "./lib"
	Contains(t, r.sources(test), "app/lib/lib_test.go", "app/other/lib.go")
}

func TestSourcesHoldTheHeadersAndLibrariesOfCgo(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.program.Cgo = true
	r.program.Env = map[string]string{"CGO_LDFLAGS": filepath.Join(r.dir, "c/direct.a")}
	r.write("app/c.go", `package main

// #cgo CFLAGS: -I${SRCDIR}/../c/include
// #cgo LDFLAGS: -L ${SRCDIR}/../c -lx
// #include <x.h>
import "C"
`)
	for _, name := range []string{"c/libx.a", "c/direct.a", "c/unused.h", "c/inner.h"} {
		r.write(name, "")
	}
	r.write("c/include/x.h", `#include "../inner.h"`)
	Contains(t, r.sources(r.program), " c/direct.a c/include/x.h c/inner.h c/libx.a dep/")
}
