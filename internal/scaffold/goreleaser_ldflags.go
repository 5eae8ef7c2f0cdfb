package scaffold

import (
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// defaultLdflags returns GoReleaser's default, less each -X whose variable the program lacks. A build refuses those.
func (g goreleaser) defaultLdflags(p program) string {
	declared := variablesIn(filepath.Join(g.root, p.folder()))
	flags := "-s -w"
	for _, setting := range []string{"version={{.Version}}", "commit={{.Commit}}", "date={{.Date}}"} {
		if name, _, _ := strings.Cut(setting, "="); slices.Contains(declared, name) {
			flags += " -X main." + setting
		}
	}
	return flags
}

// variablesIn returns the package-level variables of the Go files in a folder.
func variablesIn(dir string) (names []string) {
	entries, _ := os.ReadDir(dir) // the draft's check reports a missing program
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) != ".go" || strings.HasSuffix(entry.Name(), "_test.go") {
			continue
		}
		file, err := parser.ParseFile(token.NewFileSet(), filepath.Join(dir, entry.Name()), nil, 0)
		if err != nil {
			continue
		}
		for _, decl := range file.Decls {
			names = append(names, variablesOf(decl)...)
		}
	}
	return names
}

func variablesOf(decl ast.Decl) (names []string) {
	variables, ok := decl.(*ast.GenDecl)
	if !ok || variables.Tok != token.VAR {
		return nil
	}
	for _, spec := range variables.Specs {
		for _, name := range spec.(*ast.ValueSpec).Names {
			names = append(names, name.Name)
		}
	}
	return names
}
