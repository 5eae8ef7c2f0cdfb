package symbols

import (
	"errors"
	"go/ast"
	"go/types"
)

// checkTypes uses the type checker to find the kind of a variable whose declaration is not enough. Checking all that a
// package imports would take seconds, so checkTypes follows one more level of imports at a time, until the answer is
// known.
func (r *Reader) checkTypes(d declaration, files []string, imports Imports) Kind {
	for depth := 0; ; depth++ {
		c := &checker{reader: r, imports: imports, loaded: map[string]*types.Package{}}
		c.within = c.importsWithin(files, depth)
		info := &types.Info{
			Types: map[ast.Expr]types.TypeAndValue{},
			Defs:  map[*ast.Ident]types.Object{},
			Uses:  map[*ast.Ident]types.Object{},
		}
		c.check("", files, info)
		if kind := judge(d, info); kind != Unknown {
			return kind
		}
		if len(c.importsWithin(files, depth+1)) == len(c.within) {
			return guess(d)
		}
	}
}

// judge returns a variable's kind from its type information. An initial value counts as constant only if the language
// says so, as in the linker's manual. The compiler can also evaluate calls of tiny functions, but only when it inlines
// them, so such calls count as computed.
func judge(d declaration, info *types.Info) Kind {
	variable := info.Defs[d.name]
	if variable == nil {
		return Unknown
	}
	typ := types.Unalias(variable.Type())
	isKnown := typ != types.Typ[types.Invalid]
	value, isChecked := info.Types[d.value]
	switch {
	case isKnown && typ != types.Typ[types.String]:
		return NotString
	case isKnown && (d.value == nil || value.Value != nil):
		return Settable
	case d.value != nil && value.Value == nil && usesVariableOrFunction(d.value, info):
		return Computed
	case isChecked && value.Value == nil && value.Type == types.Typ[types.String] && isWhollyKnown(d.value, info):
		return Computed
	}
	return Unknown
}

func usesVariableOrFunction(e ast.Expr, info *types.Info) bool {
	for node := range ast.Preorder(e) {
		name, _ := node.(*ast.Ident)
		switch info.Uses[name].(type) {
		case *types.Var, *types.Func:
			return true
		}
	}
	return false
}

// isWhollyKnown reports whether each name in an expression has a type, so that more imports would change nothing.
func isWhollyKnown(e ast.Expr, info *types.Info) bool {
	for node := range ast.Preorder(e) {
		name, isName := node.(*ast.Ident)
		if !isName {
			continue
		}
		switch object := info.Uses[name].(type) {
		case nil:
			return false
		case *types.Const, *types.TypeName:
			if object.Type().Underlying() == types.Typ[types.Invalid] {
				return false
			}
		}
	}
	return true
}

// guess judges by syntax alone. It is used when a value comes from C, or from a package whose source is unavailable.
func guess(d declaration) Kind {
	if d.value == nil {
		return Unknown
	}
	for node := range ast.Preorder(d.value) {
		switch node := node.(type) {
		case *ast.CallExpr:
			if !isString(node.Fun) {
				return Computed
			}
		case *ast.IndexExpr, *ast.SliceExpr:
			return Computed
		}
	}
	return Unknown
}

// checker checks the declarations of packages from their source, as far as it may follow imports.
type checker struct {
	reader  *Reader
	imports Imports
	within  map[string]bool // the import paths that it may follow
	loaded  map[string]*types.Package
}

// importsWithin returns the import paths that are at most depth steps from files.
func (c *checker) importsWithin(files []string, depth int) map[string]bool {
	within := map[string]bool{}
	for range depth {
		var next []string
		for _, file := range c.parse(files) {
			for _, spec := range file.Imports {
				importPath := spec.Path.Value[1 : len(spec.Path.Value)-1]
				if !within[importPath] {
					within[importPath] = true
					next = append(next, c.imports(importPath)...)
				}
			}
		}
		files = next
	}
	return within
}

func (c *checker) parse(paths []string) (files []*ast.File) {
	for _, path := range paths {
		if file := c.reader.parse(path); file != nil {
			files = append(files, file)
		}
	}
	return files
}

func (c *checker) check(importPath string, files []string, info *types.Info) *types.Package {
	config := types.Config{
		Importer:         c,
		IgnoreFuncBodies: true,
		FakeImportC:      true,
		Error:            func(error) {}, // go on: imports are left out on purpose
	}
	checked, _ := config.Check(importPath, c.reader.positions, c.parse(files), info)
	return checked
}

// Import implements types.Importer.
func (c *checker) Import(importPath string) (*types.Package, error) {
	if importPath == "unsafe" {
		return types.Unsafe, nil
	}
	_, started := c.loaded[importPath]
	if !started && c.within[importPath] {
		c.loaded[importPath] = nil // so that an import cycle ends
		if files := c.imports(importPath); len(files) > 0 {
			c.loaded[importPath] = c.check(importPath, files, nil)
		}
	}
	if c.loaded[importPath] == nil {
		return nil, errors.New("this import is not followed")
	}
	return c.loaded[importPath], nil
}
