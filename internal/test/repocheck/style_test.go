package repocheck

import (
	"go/ast"
	"go/parser"
	"go/token"
	"path/filepath"
	"testing"

	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

// The header of an if or a switch holds a value that only it needs. An assignment there is easy to miss.
func TestHeadersHideNothing(t *testing.T) {
	positions := token.NewFileSet()
	for file, content := range sources(t) {
		if filepath.Ext(file) != ".go" {
			continue
		}
		for node := range ast.Preorder(Must(parser.ParseFile(positions, file, content, parser.SkipObjectResolution))) {
			if first := headerOf(node); first != nil && !onlyDeclares(first) {
				t.Errorf("%s: give this statement a line of its own", positions.Position(first.Pos()))
			}
		}
	}
}

func headerOf(node ast.Node) ast.Stmt {
	switch node := node.(type) {
	case *ast.IfStmt:
		return node.Init
	case *ast.SwitchStmt:
		return node.Init
	}
	return nil
}

func onlyDeclares(statement ast.Stmt) bool {
	assignment, ok := statement.(*ast.AssignStmt)
	return ok && assignment.Tok == token.DEFINE
}
