package builder_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/viaduct-build/viaduct/builder"
	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

// output builds the program, and returns the binary and what it prints.
func (r *rig) output() (bin builder.Binary, printed string) {
	r.t.Helper()
	bin, _ = r.build(r.options)
	content := Must(bin.Open())
	defer content.Close()
	file := filepath.Join(r.t.TempDir(), "program")
	Check(r.t, os.WriteFile(file, Must(io.ReadAll(content)), 0o755))
	Eventually(r.t, func() error { // a child of another test may hold the file open for a moment
		out, err := Command(r.t, file).CombinedOutput()
		printed = string(out)
		return err
	})
	return bin, printed
}

func TestAssemblyIncludesReachTheBinary(t *testing.T) {
	t.Parallel()
	// The go command watches none of these: the last two lie in the package, but are not its headers.
	for _, name := range []string{"../include/value.h", "value.inc", "value_plan9.h"} {
		r := newRig(t)
		r.write("app/main.go", "package main\n\nimport \"example.com/app/lib\"\n\nfunc main() { print(lib.Number) }\n")
		r.write("app/lib/value.h", fmt.Sprintf("#include %q\n", name))
		keys := map[string]bool{}
		for _, value := range []string{"1", "2", "1"} {
			r.write("app/lib/"+name, "#define VALUE "+value+"\n")
			bin, printed := r.output()
			Equal(t, "the value from "+name, printed, value)
			keys[bin.Key] = true
		}
		Equal(t, "keys", len(keys), 2)
		_, state := r.build(r.options)
		Equal(t, "state with nothing changed", state, builder.Cached)
	}
}

const cgoMain = `package main

// #cgo LDFLAGS: -L${SRCDIR}/../c -lanswer
// #include "../c/main.h"
// int answer(void);
import "C"
import "example.com/app/wrapper"

func main() { print(C.MAIN, C.answer(), wrapper.Value()) }
`

const cgoWrapper = `package wrapper

// #cgo pkg-config: value
// int value(void);
import "C"

func Value() int { return int(C.value()) }
`

// writeC writes each kind of file that the go command does not watch, with one digit of the program's output in each.
func (r *rig) writeC(header, library, included, pkgConfig int) {
	r.write("c/main.h", fmt.Sprintln("#define MAIN", header))
	r.write("c/answer.c", fmt.Sprintf("int answer(void) { return %d; }\n", library))
	r.write("c/value.inc", fmt.Sprintf("int value(void) { return %d0 + FROM_PC; }\n", included))
	r.write("c/value.pc", fmt.Sprintf("Name: value\nDescription: v\nVersion: 1\nCflags: -DFROM_PC=%d\n", pkgConfig))
	compile := Command(r.t, "sh", "-c", "cc -c answer.c && ar rcsD libanswer.a answer.o")
	compile.Dir = filepath.Join(r.dir, "c")
	Output(r.t, compile)
}

func TestWhatCReadsReachesTheBinary(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.program.Cgo = true
	r.program.Env = map[string]string{"CGO_ENABLED": "1", "PKG_CONFIG_PATH": filepath.Join(r.dir, "c")}
	r.write("app/main.go", cgoMain)
	r.write("app/wrapper/wrapper.go", cgoWrapper)
	r.write("app/wrapper/value.c", "#include \"../../c/value.inc\"\n")
	for _, d := range [][4]int{{1, 1, 1, 1}, {1, 2, 1, 1}, {2, 2, 1, 1}, {2, 2, 2, 2}} {
		r.writeC(d[0], d[1], d[2], d[3])
		_, printed := r.output()
		Equal(t, "output", printed, fmt.Sprintf("%d%d%d%d", d[0], d[1], d[2], d[3]))
	}
	r.checkFresh("all changes") // the same bytes as go build gives
}

func TestATestsImportsAreFreshToo(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.program.Test, r.program.Main = true, "./e2e"
	r.write("app/e2e/e2e_test.go", `package e2e

import (
	"testing"

	"example.com/app/lib"
)

func TestMain(*testing.M) { print(lib.Number) }
`)
	r.write("app/lib/value.h", "#include \"../other/value.h\"\n")
	for _, value := range []string{"1", "2"} {
		r.write("app/other/value.h", "#define VALUE "+value+"\n")
		_, printed := r.output()
		Equal(t, "output", printed, value)
	}
}

func TestAWorkerCompilesForeignCodeAnew(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	compilesAll := func() (all bool) {
		r.program.Compile = func(_ context.Context, c builder.Command, _ string) error {
			all = slices.Contains(c.Flags, "-a")
			return errors.New("the command is all that counts")
		}
		b := Must(builder.New(t.Context(), r.options))
		defer b.Close()
		_ = Must(b.Prepare(t.Context(), r.targets(host))).Run(t.Context(), nil)
		return all
	}
	Equal(t, "with headers of its own", compilesAll(), false)
	r.program.Cgo = true
	Equal(t, "with cgo", compilesAll(), true)
	r.program.Cgo = false
	r.write("app/lib/value.h", "#include \"../other/value.h\"\n")
	Equal(t, "with another folder's header", compilesAll(), true)
}

func TestMissingCompilers(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.program.Env = map[string]string{"CC": "no-such-gcc"}
	expectRefusal(t, "without cgo", r.check(r.program), "")

	r.program.Cgo = true
	for cc, want := range map[string]string{
		"":                "",
		"env cc -O2":      "",
		"no-such-gcc -O2": `the C compiler "no-such-gcc", which is not installed`,
		"env no-such-gcc": `the C compiler "env no-such-gcc", which does not run`,
	} {
		r.program.Env = map[string]string{"CC": cc, "CXX": "no-such-g++"}
		expectRefusal(t, "CC="+cc, r.check(r.program), want)
	}

	r.program.Env = map[string]string{"PATH": t.TempDir()}
	expectRefusal(t, "go's default", r.check(r.program), "which is not installed")

	r.write("app/c.go", "package main\n\nimport \"C\"\n")
	r.write("app/c.cc", "")
	r.program.Env = map[string]string{"CXX": "no-such-g++"}
	expectRefusal(t, "C++", r.check(r.program), `the C++ compiler "no-such-g++"`)
}
