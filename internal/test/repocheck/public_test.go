package repocheck

import (
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"os"
	"strings"
	"testing"

	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

// Another module cannot import an internal package, so it could not name such a type.
func TestPublicPackagesExposeNoInternalType(t *testing.T) {
	public := []string{module + "builder", module + "manifest", module + "platforms"}
	exportData := map[string]string{}
	for _, p := range packages(t, append([]string{"-export", "-json=Export"}, public...)...) {
		exportData[p.ImportPath] = p.Export
	}
	open := func(path string) (io.ReadCloser, error) { return os.Open(exportData[path]) }
	for _, path := range public {
		pkg := Must(importer.ForCompiler(token.NewFileSet(), "gc", open).Import(path))
		walk := apiWalk{t: t, pkg: pkg, seen: map[types.Type]bool{}}
		for _, name := range pkg.Scope().Names() {
			walk.object(pkg.Name(), pkg.Scope().Lookup(name))
		}
	}
}

// apiWalk visits every type that a user of one package can reach through exported names.
type apiWalk struct {
	t    *testing.T
	pkg  *types.Package
	seen map[types.Type]bool
}

func (w apiWalk) object(parent string, object types.Object) {
	if object.Exported() {
		w.visit(parent+"."+object.Name(), object.Type())
	}
}

func (w apiWalk) visit(where string, typ types.Type) {
	switch typ := types.Unalias(typ).(type) {
	case *types.Named:
		w.named(where, typ)
	case *types.Struct:
		for field := range typ.Fields() {
			if field.Exported() || field.Embedded() {
				w.visit(where+"."+field.Name(), field.Type())
			}
		}
	case *types.Interface:
		for method := range typ.Methods() {
			w.object(where, method)
		}
	case *types.Signature:
		w.visit(where, typ.Params())
		w.visit(where, typ.Results())
	case *types.Tuple:
		for variable := range typ.Variables() {
			w.visit(where, variable.Type())
		}
	case *types.Map:
		w.visit(where, typ.Key())
		w.visit(where, typ.Elem())
	case interface{ Elem() types.Type }: // a pointer, a slice, an array or a channel
		w.visit(where, typ.Elem())
	}
}

func (w apiWalk) named(where string, typ *types.Named) {
	home := typ.Obj().Pkg()
	if home != nil && strings.Contains(home.Path()+"/", "/internal/") {
		w.t.Errorf("%s exposes the internal type %s", where, typ)
	}
	for argument := range typ.TypeArgs().Types() {
		w.visit(where, argument)
	}
	if home != w.pkg || w.seen[typ] {
		return
	}
	w.seen[typ] = true
	w.visit(where, typ.Underlying())
	for method := range typ.Methods() {
		w.object(where, method)
	}
}
