package main

import (
	"errors"
	"os/exec"
	"runtime"
	"strconv"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"viaduct": main}) }

func TestScripts(t *testing.T) {
	t.Parallel()
	testscript.Run(t, testscript.Params{
		Dir: "../../testdata/script",
		Setup: func(env *testscript.Env) error {
			env.Vars = append(env.Vars, Environ(t)...)
			env.Setenv("HOST", runtime.GOOS+"/"+runtime.GOARCH)
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits": scriptExits,
			// registry starts one, and sets $REGISTRY.
			"registry": func(ts *testscript.TestScript, _ bool, _ []string) {
				ts.Setenv("REGISTRY", NewRegistry(t).Host)
			},
		},
	})
}

// scriptExits is "exits CODE PROGRAM ARGS...": exec, for a program that must fail with that code.
func scriptExits(ts *testscript.TestScript, _ bool, args []string) {
	want := args[0]
	err := ts.Exec(args[1], args[2:]...)
	failure, failed := errors.AsType[*exec.ExitError](err)
	if !failed || strconv.Itoa(failure.ExitCode()) != want {
		ts.Fatalf("got %v, want exit status %s", err, want)
	}
}
