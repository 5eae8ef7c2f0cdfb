package symbols_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/viaduct-build/viaduct/builder/internal/symbols"
	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

const prelude = `package main

import (
	. "example.com/app/dot"
	other "example.com/app/lib"
)

const plain, typed = "c", string("c")

var base, empty = "b", ""

type alias = string
type named string
type raw []byte

func call() string { return "c" }
func two() (string, string) { return "a", "b" }

var _, _ = other.Variable, Dotted
`

// project writes a module whose main package has more source, and returns how a name in it is looked up.
func project(t *testing.T, dir, source string) func(name string) symbols.Kind {
	Write(t, dir, Files{
		"go.mod":  "module example.com/app\n\ngo 1.24\n",
		"main.go": prelude + source,
		"dot/p.go": `package dot
const Dotted = "d"
var DottedVariable = "d"`,
		"lib/p.go": `package lib
import "example.com/app/deep"
type Named string
type Alias = deep.Alias
const Typed Named = "t"
const Far = deep.Constant + "x"
var Variable = deep.Constant`,
		"deep/p.go": `package deep
type Alias = string
const Constant = "far"`,
	})
	imports := func(importPath string) []string {
		return []string{filepath.Join(dir, strings.TrimPrefix(importPath, "example.com/app/"), "p.go")}
	}
	reader := symbols.NewReader()
	return func(name string) symbols.Kind {
		return reader.Lookup([]string{filepath.Join(dir, "main.go")}, name, imports)
	}
}

// The real toolchain gives the expected results. Inlining is off, since -X can work by accident on an inlined call.
func TestSettableIsWhatTheLinkerSets(t *testing.T) {
	t.Parallel()
	declarations := []string{
		`string`, `alias`, `other.Alias`, `= ""`, `= "a"`, `= ("a")`, `alias = "a"`, `= string("unset")`,
		`= plain + "x"`, `= typed`, `= string(other.Typed)`, `= other.Far`, `= Dotted`, `= min("a", "b")`,
		`= string(rune(65))`, `= string(named("a"))`, `= string(rune(len(plain) + 64))`, `= other.Alias("a")`,
		`= base`, `= empty`, `= base + "-dev"`, `string = other.Far + base`, `= other.Variable`, `= DottedVariable`,
		`= call()`, `= string(call())`, `= func() string { return "a" }()`, `= string([]byte("a"))`,
		`= string(raw("a"))`, `= "abc"[1:]`, `= other.Far[1:]`, `= [1]string{"a"}[0]`, `= min(base, "a")`,
		`, _ = two()`, `, _ = "a", call()`, `, _ = call(), "a"`,
	}
	var source, body, ldflags string
	for i, declaration := range declarations {
		source += fmt.Sprintf("var v%d %s\n", i, declaration)
		body += fmt.Sprintf("println(v%d)\n", i)
		ldflags += fmt.Sprintf(" -X main.v%d=set", i)
	}
	dir := t.TempDir()
	lookup := project(t, dir, source+"func main() {\n"+body+"}\n")
	run := Command(t, "go", "run", "-gcflags=-l", "-ldflags="+ldflags, ".")
	run.Dir = dir
	run.Env = Environ(t)
	values := strings.Split(string(Must(run.CombinedOutput())), "\n")
	for i, declaration := range declarations {
		want := symbols.Computed
		if values[i] == "set" {
			want = symbols.Settable
		}
		Equal(t, "var v "+declaration, lookup(fmt.Sprint("v", i)), want)
	}
}

func TestOtherKinds(t *testing.T) {
	t.Parallel()
	for source, want := range map[string]symbols.Kind{
		`const v = "a"`:               symbols.Constant,
		`var v int`:                   symbols.NotString,
		`var v = 1`:                   symbols.NotString,
		`var v named`:                 symbols.NotString,
		`var v = other.Typed`:         symbols.NotString,
		`var v any = "a"`:             symbols.NotString,
		`func v() {}`:                 symbols.NotVariable,
		`type v string`:               symbols.NotVariable,
		`func (named) v() {}`:         symbols.Absent,
		`func main() { var v = "a" }`: symbols.Absent,
		`var v = `:                    symbols.Unknown,
		`var v = C.VERSION`:           symbols.Unknown,
		`var v = C.GoString(C.name)`:  symbols.Computed,
	} {
		Equal(t, source, project(t, t.TempDir(), source)("v"), want)
	}
}
