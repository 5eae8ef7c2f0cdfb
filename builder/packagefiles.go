package builder

import (
	"cmp"
	"encoding/json"
	"go/build"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"

	"github.com/viaduct-build/viaduct/builder/internal/gotool"
	"github.com/viaduct-build/viaduct/internal/version"
)

// sourcePackage is the Go files of a package, as they are compiled for one program.
type sourcePackage struct {
	importPath string
	files      []string
}

// presence says whether a package is in a program.
type presence int

const (
	cannotTell presence = iota
	notLinked
	isLinked
)

// packageFinder finds the Go files of a program's packages.
type packageFinder struct {
	unit    *unit
	root    *gotool.Package   // the main package; nil if it cannot be read
	overlay map[string]string // the replacement of each file that -overlay replaces
}

func (u *unit) packageFinder() packageFinder {
	f := packageFinder{unit: u, root: u.root, overlay: u.group.overlay()}
	if u.program.Compile != nil {
		f.root = u.readOwnPackage(u.program.Main)
	}
	return f
}

// linked finds a package by the name that the linker uses for it: "main", or an import path.
func (f packageFinder) linked(name string) (sourcePackage, presence) {
	root, isTest := f.root, f.unit.program.Test
	switch {
	case root == nil:
		return sourcePackage{}, cannotTell
	case isTest && name == "main": // the go command generates it
		return sourcePackage{importPath: "the test's main package"}, isLinked
	case isTest && name == root.ImportPath:
		return f.describe(root, root.GoFiles, root.CgoFiles, root.TestGoFiles), isLinked
	case isTest && name == root.ImportPath+"_test":
		return f.describe(root, root.XTestGoFiles), isLinked
	case name == root.ImportPath:
		return sourcePackage{}, notLinked
	case name == "main" && root.Error != nil:
		return sourcePackage{}, cannotTell
	case name == "main":
		return f.describe(root, root.GoFiles, root.CgoFiles), isLinked
	}
	return f.imported(name)
}

// imported finds a package other than the main one.
func (f packageFinder) imported(importPath string) (sourcePackage, presence) {
	u := f.unit
	var p *gotool.Package
	if u.program.Compile != nil {
		p = u.readOwnPackage(importPath)
	} else {
		p = u.group.graph.Import(u.root, importPath)
	}
	if p != nil && p.Error == nil {
		return f.describe(p, p.GoFiles, p.CgoFiles), isLinked
	}
	knowsAllImports := u.program.Compile == nil && !u.program.Test && len(u.loadErrors()) == 0
	if knowsAllImports {
		return sourcePackage{}, notLinked
	}
	return sourcePackage{}, cannotTell
}

func (f packageFinder) describe(p *gotool.Package, names ...[]string) sourcePackage {
	described := sourcePackage{importPath: p.ImportPath}
	for _, name := range slices.Concat(names...) {
		file := filepath.Join(p.Dir, name)
		described.files = append(described.files, cmp.Or(f.overlay[file], file))
	}
	return described
}

// overlay returns the replacements in the file that -overlay names. It ignores errors, which the go command reports.
func (g *group) overlay() map[string]string {
	absolute := func(name string) string {
		if filepath.IsAbs(name) {
			return filepath.Clean(name)
		}
		return filepath.Join(g.program.Dir, name)
	}
	var content []byte
	for _, flag := range withValues(g.userFlags(), "overlay") {
		if _, file, _ := strings.Cut(flag, "="); gotool.FlagName(flag) == "overlay" {
			content, _ = os.ReadFile(absolute(file))
		}
	}
	var overlay struct{ Replace map[string]string }
	_ = json.Unmarshal(content, &overlay)
	replaced := map[string]string{}
	for file, replacement := range overlay.Replace {
		replaced[absolute(file)] = absolute(replacement)
	}
	return replaced
}

// readOwnPackage reads a package of the program's module without the go command, which may not be installed if the
// program is compiled on another machine. The name is an import path or a relative folder. The result is nil for a
// package of any other module.
func (u *unit) readOwnPackage(name string) *gotool.Package {
	p := u.program
	moduleDir, module := moduleOf(p.Dir)
	dir := filepath.Join(p.Dir, name)
	if isInModule(name, module) {
		dir = filepath.Join(moduleDir, strings.TrimPrefix(name, module))
	} else if !build.IsLocalImport(name) {
		return nil
	}
	target := u.group.buildContext()
	found, err := target.ImportDir(dir, 0)
	rel, relErr := filepath.Rel(moduleDir, dir)
	if err != nil || relErr != nil {
		return nil
	}
	return &gotool.Package{
		ImportPath:   path.Join(module, filepath.ToSlash(rel)),
		Dir:          dir,
		GoFiles:      found.GoFiles,
		CgoFiles:     found.CgoFiles,
		TestGoFiles:  found.TestGoFiles,
		XTestGoFiles: found.XTestGoFiles,
	}
}

// moduleOf returns the folder and the path of the module that holds dir, or nothing.
func moduleOf(dir string) (moduleDir, module string) {
	for ; ; dir = filepath.Dir(dir) {
		if goMod, err := os.ReadFile(filepath.Join(dir, "go.mod")); err == nil {
			return dir, modfile.ModulePath(goMod)
		}
		if dir == filepath.Dir(dir) {
			return "", ""
		}
	}
}

func isInModule(importPath, module string) bool {
	return module != "" && strings.HasPrefix(importPath+"/", module+"/")
}

// anyProjectFile reports whether f returns true for any of the project's own files with the extension ext. The project
// is the git checkout that contains dir, or else dir itself.
func anyProjectFile(dir, ext string, f func(path string) bool) (found bool) {
	if root, ok := version.CheckoutRoot(dir); ok {
		dir = root
	}
	_ = fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || path == "." {
			return nil //nolint:nilerr // go cannot read that folder either
		}
		name := entry.Name()
		isOthers := name[0] == '.' || slices.Contains([]string{"vendor", "testdata", "node_modules"}, name)
		if entry.IsDir() && isOthers {
			return fs.SkipDir
		}
		if filepath.Ext(name) == ext && f(filepath.Join(dir, path)) {
			found = true
			return fs.SkipAll
		}
		return nil
	})
	return found
}
