package builder_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/viaduct-build/viaduct/builder"
	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

// check returns the text of the error that the rig's programs are refused with, or "".
func (r *rig) check(programs ...builder.Program) string {
	b := Must(builder.New(r.t.Context(), r.options))
	defer b.Close()
	work, err := b.Prepare(r.t.Context(), []builder.Target{{Name: "app", Platform: host, Programs: programs}})
	if err == nil {
		err = work.CheckCompilers(r.t.Context())
	}
	if err == nil {
		return ""
	}
	return err.Error()
}

func expectRefusal(t *testing.T, what, got, want string) {
	t.Helper()
	if !strings.Contains(got, want) || want == "" && got != "" {
		t.Errorf("%s: got the error %q, want %q", what, got, want)
	}
}

const variablesFile = `package main

const fixed = "a"

var computed = version + "-dev"

var info struct{ Version string }
`

func TestVariablesThatCannotBeSet(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.write("app/variables.go", variablesFile)
	for ldflags, want := range map[string]string{
		"-X main.version=1 -X=example.com/dep.Value=1":   "",
		"-X main.version=1 -X example.com/app.version=1": "",
		"-X main.computed=1":                             "computed has a computed initial value",
		"-X main.fixed=1":                                "fixed is a constant",
		"-X example.com/app/lib.Number=1":                "Number is not of type string",
		"-X example.com/app.version=1":                   "the linker knows this variable as main.version",
		"-X main.info.Version=1":                         "Version is a field of info",
		"-X main.versio=1":                               "",
		"-X main.Version=1":                              `has no variable Version; did you mean "version"?`,
		"-X example.com/app/other.Value=1":               "",
	} {
		own, inFlags, inEnv := r.program, r.program, r.program
		own.Ldflags = strings.Fields(ldflags)
		inFlags.Ldflags, inFlags.Flags = nil, []string{"-ldflags", "all=" + ldflags}
		inEnv.Ldflags, inEnv.Env = nil, map[string]string{"GOFLAGS": fmt.Sprintf("'-ldflags=%s'", ldflags)}
		for _, p := range []builder.Program{own, inFlags, inEnv} {
			expectRefusal(t, ldflags, r.check(p), want)
		}
	}
}

func TestVariablesOfUnusualPrograms(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.write("app/variables.go", variablesFile)
	r.write("app/lib/lib_test.go", "package lib\n\nvar InTest = Value\n")
	r.write("app/overlay.json", `{"Replace": {"variables.go": "variables.txt"}}`)
	r.write("app/variables.txt", "package main\n\nvar computed string\n")
	r.program.Ldflags = []string{"-X", "main.computed=1"}
	elsewhere, overlaid, test := r.program, r.program, r.program

	elsewhere.Compile = func(context.Context, builder.Command, string) error { return nil }
	expectRefusal(t, "compiled elsewhere", r.check(elsewhere), "computed initial value")

	overlaid.Flags = []string{"-overlay=overlay.json"}
	expectRefusal(t, "with an overlay", r.check(overlaid), "")

	test.Test, test.Main = true, "./lib"
	test.Ldflags = []string{"-X", "example.com/app/lib.InTest=1"}
	expectRefusal(t, "a test", r.check(test), "computed initial value")
}
