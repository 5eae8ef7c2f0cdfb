// Package symbols tells from the source whether the linker's -X flag can set a variable.
//
// The linker silently ignores most -X flags that it cannot apply, and a stripped binary has no symbols to check
// afterwards.
package symbols

import (
	"bytes"
	"go/ast"
	"go/parser"
	"go/token"
	"os"
)

// Kind is what a name is to the linker.
type Kind int

// The kinds.
const (
	Absent   Kind = iota // the package does not declare the name
	Settable             // a string variable with no initial value, or a constant one
	Unknown              // the source cannot be read, which the compiler will report
	Constant
	Computed // a variable whose initial value overwrites the linker's when the program starts
	NotString
	NotVariable // a function or a type
)

// Imports returns the paths of a package's Go files, or nil for a package that cannot be found.
type Imports func(importPath string) []string

// Reader reads each file once. It is not safe for concurrent use.
type Reader struct {
	positions *token.FileSet
	sources   map[string][]byte
	parsed    map[string]*ast.File
}

// NewReader returns a Reader.
func NewReader() *Reader {
	return &Reader{positions: token.NewFileSet(), sources: map[string][]byte{}, parsed: map[string]*ast.File{}}
}

// source returns nil for a file that cannot be read.
func (r *Reader) source(path string) []byte {
	source, known := r.sources[path]
	if !known {
		source, _ = os.ReadFile(path)
		r.sources[path] = source
	}
	return source
}

// parse returns a file's syntax tree, or nil if the file has errors or uses syntax that is newer than this parser.
func (r *Reader) parse(path string) *ast.File {
	file, known := r.parsed[path]
	if known {
		return file
	}
	file, err := parser.ParseFile(r.positions, path, r.source(path), parser.SkipObjectResolution)
	if err != nil {
		file = nil
	}
	r.parsed[path] = file
	return file
}

// Lookup returns the kind of a name in the package that consists of files.
func (r *Reader) Lookup(files []string, name string, imports Imports) Kind {
	kind := Absent
	for _, path := range files {
		if source := r.source(path); source != nil && !bytes.Contains(source, []byte(name)) {
			continue
		}
		file := r.parse(path)
		if file == nil {
			kind = Unknown
			continue
		}
		for _, d := range declarations(file) {
			if d.name.Name == name {
				return r.kindOf(d, files, imports)
			}
		}
	}
	return kind
}

// Variables returns the names of the package-level variables in files.
func (r *Reader) Variables(files []string) (names []string) {
	for _, path := range files {
		for _, d := range declarations(r.parse(path)) {
			if d.token == token.VAR {
				names = append(names, d.name.Name)
			}
		}
	}
	return names
}

// declaration is a name in a package's scope.
type declaration struct {
	token token.Token
	name  *ast.Ident
	typ   ast.Expr // a variable's declared type, or nil
	value ast.Expr // a variable's initial value, or nil
}

func declarations(file *ast.File) (all []declaration) {
	if file == nil {
		return nil
	}
	for _, decl := range file.Decls {
		switch decl := decl.(type) {
		case *ast.FuncDecl:
			if decl.Recv == nil {
				all = append(all, declaration{token: token.FUNC, name: decl.Name})
			}
		case *ast.GenDecl:
			for _, spec := range decl.Specs {
				all = append(all, declarationsOf(decl.Tok, spec)...)
			}
		}
	}
	return all
}

func declarationsOf(keyword token.Token, spec ast.Spec) (all []declaration) {
	switch spec := spec.(type) {
	case *ast.TypeSpec:
		all = append(all, declaration{token: keyword, name: spec.Name})
	case *ast.ValueSpec:
		for i, name := range spec.Names {
			d := declaration{token: keyword, name: name, typ: spec.Type}
			if len(spec.Values) > 0 {
				d.value = spec.Values[min(i, len(spec.Values)-1)] // one call may give all the values
			}
			all = append(all, d)
		}
	}
	return all
}

func (r *Reader) kindOf(d declaration, files []string, imports Imports) Kind {
	literal, isLiteral := d.value.(*ast.BasicLit)
	hasPlainValue := d.value == nil || isLiteral && literal.Kind == token.STRING
	hasPlainType := d.typ == nil || isString(d.typ)
	switch {
	case d.token == token.CONST:
		return Constant
	case d.token != token.VAR:
		return NotVariable
	case hasPlainValue && hasPlainType: // the usual case, which needs no type checker
		return Settable
	}
	return r.checkTypes(d, files, imports)
}

func isString(e ast.Expr) bool {
	name, ok := e.(*ast.Ident)
	return ok && name.Name == "string"
}
