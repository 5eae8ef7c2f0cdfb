package builder_test

import (
	"context"
	"strings"
	"testing"

	"github.com/viaduct-build/viaduct/builder"
	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

func TestAWorkersSourcesFollowTheEnvironment(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.options.Environ = append(r.options.Environ, "GOFLAGS=-tags=mine", "GOEXPERIMENT=arenas", "GOWORK=off")
	r.program.Cgo = true
	r.program.Compile = func(context.Context, builder.Command, string) error { return nil }
	r.write("go.work", "go 1.24\n\nuse ./app\n")
	r.write("app/mine.go", "//go:build mine\n\npackage main\n")
	r.write("app/variant.go", "//go:build amd64.v1 || arm64.v8.0\n\npackage main\n")
	r.write("app/newer.go", "//go:build amd64.v3 || arm64.v9.0\n\npackage main\n")
	r.write("app/experiment.go", "//go:build goexperiment.arenas\n\npackage main\n")
	r.write("app/c.go", "package main\n\n// #cgo CFLAGS: -I${SRCDIR}/../c\n// #include <far.h>\nimport \"C\"\n")
	r.write("c/far.h", "")
	got := r.sources(r.program)
	Contains(t, got, "app/mine.go", "app/variant.go", "app/experiment.go", "c/far.h")
	Equal(t, "a later variant's file is read", strings.Contains(got, "newer.go"), false)
	Equal(t, "go.work is read", strings.Contains(got, "go.work"), false)
}
