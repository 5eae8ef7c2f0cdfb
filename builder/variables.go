package builder

import (
	"bytes"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/viaduct-build/viaduct/builder/internal/gotool"
)

// checkVariables warns of each -X that sets nothing, which the linker passes
// over in silence. It reads the source, since a stripped binary has no names.
func (u *unit) checkVariables() (warnings []string) {
	if u.root == nil || u.program.Test {
		return nil
	}
	for _, arg := range withValues(u.program.Ldflags, "X") {
		if gotool.FlagName(arg) != "X" {
			continue
		}
		_, assignment, _ := strings.Cut(arg, "=")
		symbol, _, _ := strings.Cut(assignment, "=")
		dot := strings.LastIndexByte(symbol, '.')
		if dot < 0 {
			continue // the linker has refused it
		}
		importPath, name := symbol[:dot], symbol[dot+1:]
		problem := "the program does not import " + importPath
		if importPath == "main" {
			problem = variableProblem(u.root, name)
		} else if importPath == u.root.ImportPath {
			problem = "the linker knows this variable as main." + name
		} else if p := u.group.graph.Import(u.root, importPath); p != nil {
			problem = variableProblem(p, name)
		}
		if problem != "" {
			warnings = append(warnings, fmt.Sprintf("-X %s sets nothing: %s", symbol, problem))
		}
	}
	return warnings
}

func variableProblem(p *gotool.Package, name string) string {
	for _, file := range slices.Concat(p.GoFiles, p.CgoFiles) {
		src, err := os.ReadFile(filepath.Join(p.Dir, file))
		if err != nil || !bytes.Contains(src, []byte(name)) {
			continue
		}
		parsed, err := parser.ParseFile(token.NewFileSet(), file, src, parser.SkipObjectResolution)
		if err != nil {
			return "" // newer syntax than we know
		}
		for _, decl := range parsed.Decls {
			if problem, found := declares(decl, name); found {
				return problem
			}
		}
	}
	return fmt.Sprintf("%s has no variable %s", p.ImportPath, name)
}

func declares(decl ast.Decl, name string) (problem string, found bool) {
	gen, ok := decl.(*ast.GenDecl)
	if !ok {
		return "", false
	}
	for _, spec := range gen.Specs {
		value, ok := spec.(*ast.ValueSpec)
		if !ok {
			continue
		}
		i := slices.IndexFunc(value.Names, func(id *ast.Ident) bool { return id.Name == name })
		switch {
		case i < 0:
			continue
		case gen.Tok == token.CONST:
			return name + " is a constant", true
		case i < len(value.Values):
			if _, call := value.Values[i].(*ast.CallExpr); call {
				return name + " is overwritten by a function call when the program starts", true
			}
		}
		return "", true
	}
	return "", false
}
