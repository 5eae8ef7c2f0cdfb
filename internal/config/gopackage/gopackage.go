// Package gopackage answers questions about Go packages and modules by reading their files. It never runs the go
// command, so it works on a machine without Go.
package gopackage

import (
	"errors"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// IsGoFile reports whether name is a Go source file on disk, rather than a folder or an import path such as nats.go.
func IsGoFile(name string) bool {
	info, err := os.Stat(name)
	return err == nil && !info.IsDir() && strings.HasSuffix(name, ".go")
}

// Name returns the name of the package in dir, or "" if dir has no Go files. It returns "main" if any file is in
// package main or cannot be parsed, and so leaves build constraints and syntax errors to the go command.
func Name(dir string) (name string) {
	entries, _ := os.ReadDir(dir)
	for _, e := range entries {
		if !strings.HasSuffix(e.Name(), ".go") || strings.HasSuffix(e.Name(), "_test.go") {
			continue
		}
		f, err := parser.ParseFile(token.NewFileSet(), filepath.Join(dir, e.Name()), nil, parser.PackageClauseOnly)
		if err != nil || f.Name.Name == "main" {
			return "main"
		}
		name = f.Name.Name
	}
	return name
}

// Locate returns the folder to run the go command in, and the argument that names the package in the folder pkg.
// The go command runs in dir, unless pkg belongs to a module nested below dir. Both paths must be absolute.
func Locate(dir, pkg string) (workDir, arg string) {
	for inner := pkg; strings.HasPrefix(inner, dir+string(filepath.Separator)); inner = filepath.Dir(inner) {
		if _, err := os.Stat(filepath.Join(inner, "go.mod")); !errors.Is(err, fs.ErrNotExist) {
			dir = inner
		}
	}
	rel, _ := filepath.Rel(dir, pkg) // both are absolute
	rel = filepath.ToSlash(rel)
	if rel == "." || rel == ".." || strings.HasPrefix(rel, "../") {
		return dir, rel
	}
	return dir, "./" + rel
}

// Mains returns the main packages in dir and dir/cmd/*, as arguments for the go command. It skips the folder except.
func Mains(dir, except string) (mains []string) {
	candidates, _ := filepath.Glob(filepath.Join(dir, "cmd", "*"))
	for _, candidate := range append([]string{dir}, candidates...) {
		if candidate != except && Name(candidate) == "main" {
			_, main := Locate(dir, candidate)
			mains = append(mains, main)
		}
	}
	return mains
}
