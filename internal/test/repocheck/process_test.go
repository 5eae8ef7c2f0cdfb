package repocheck

import (
	"go/ast"
	"go/parser"
	"go/token"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

var startsAProgram = []string{
	"exec.Command", "exec.CommandContext", "exec.Cmd", "os.StartProcess", "syscall.ForkExec", "syscall.StartProcess",
}

var mayStartPrograms = []string{"internal/sys/process/", "internal/test/testenv/"}

// A program that is started in another way would outlive a Viaduct that is killed.
func TestProgramsStartThroughProcess(t *testing.T) {
	positions := token.NewFileSet()
	root := Must(filepath.Abs("../../.."))
	for file, content := range sources(t) {
		name := filepath.ToSlash(Must(filepath.Rel(root, file)))
		isExempt := slices.ContainsFunc(mayStartPrograms, func(s string) bool { return strings.HasPrefix(name, s) })
		if isExempt || filepath.Ext(name) != ".go" || strings.HasSuffix(name, "_test.go") {
			continue
		}
		for node := range ast.Preorder(Must(parser.ParseFile(positions, file, content, parser.SkipObjectResolution))) {
			if used := qualifiedName(node); slices.Contains(startsAProgram, used) {
				t.Errorf("%s: use process.Command in place of %s", positions.Position(node.Pos()), used)
			}
		}
	}
}

// qualifiedName returns a name such as "exec.Command", or "" for any other node.
func qualifiedName(node ast.Node) string {
	selector, ok := node.(*ast.SelectorExpr)
	if !ok {
		return ""
	}
	pkg, ok := selector.X.(*ast.Ident)
	if !ok {
		return ""
	}
	return pkg.Name + "." + selector.Sel.Name
}
