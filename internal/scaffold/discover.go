package scaffold

import (
	"go/build"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"golang.org/x/mod/modfile"
	"golang.org/x/mod/module"

	"github.com/viaduct-build/viaduct/internal/compile/dockerfile"
)

// program is a main package. Paths are relative, with forward slashes.
type program struct {
	dir, main  string // the module's folder, and the package's path from there
	importPath string
	cgo        bool
	hasVersion bool
	env        []string // the variables that the build needs
}

// folder returns the package's folder, relative to the project's root.
func (p program) folder() string { return path.Join(p.dir, p.main) }

// name returns the file name that Go gives the program.
func (p program) name() string { return dockerfile.ProgramName(p.importPath) }

var (
	versionVariable = regexp.MustCompile(`(?m)^(var |\t)version\s+(string|= ")`)
	mainFunction    = regexp.MustCompile(`(?m)^func main\(\)`)
	generator       = regexp.MustCompile(`(?m)^//(go:build| \+build) (ignore|generate|tools)\b`)
)

// findPrograms returns the main packages below the root, including those of nested modules. It needs no Go toolchain.
func (d *Draft) findPrograms() (programs []program, err error) {
	root := d.root
	linux := build.Default
	linux.GOOS, linux.GOARCH = "linux", "amd64"
	linux.CgoEnabled = true
	err = fs.WalkDir(os.DirFS(root), ".", func(dir string, e fs.DirEntry, err error) error {
		if err != nil || !e.IsDir() {
			return err
		}
		if dir != "." && isSkippedFolder(e.Name()) {
			return fs.SkipDir
		}
		pkg, _ := linux.ImportDir(filepath.Join(root, dir), 0) // what go cannot read is no program
		has := func(files []string, wanted *regexp.Regexp) bool {
			return slices.ContainsFunc(files, func(file string) bool {
				source, _ := os.ReadFile(filepath.Join(pkg.Dir, file))
				return wanted.Match(source) && !generator.Match(source)
			})
		}
		p, ok := locate(root, dir)
		switch {
		case !ok || pkg.Name != "main" && pkg.Name != "":
		case !has(slices.Concat(pkg.GoFiles, pkg.CgoFiles), mainFunction):
			if has(pkg.IgnoredGoFiles, mainFunction) {
				d.dropIn(dir, 0, `this program does not build for linux/amd64; add it with its "platforms" or "go.tags"`)
			}
		case module.CheckImportPath(p.importPath) != nil:
			d.dropIn(dir, 0, "Go cannot import a folder of that name")
		default:
			p.cgo = len(pkg.CgoFiles) > 0
			p.hasVersion = has(pkg.GoFiles, versionVariable)
			if outsideWorkspace(filepath.Join(root, p.dir)) {
				p.env = []string{"GOWORK=off"}
			}
			programs = append(programs, p)
		}
		return nil
	})
	return programs, err
}

// isSkippedFolder reports whether a folder of that name holds none of the project's own programs.
func isSkippedFolder(name string) bool {
	hidden := strings.ContainsAny(name[:1], "._")
	return hidden || slices.Contains([]string{"vendor", "testdata", "node_modules"}, name)
}

// outsideWorkspace reports whether a go.work lies above a module and leaves it out, so that go would refuse it.
func outsideWorkspace(moduleDir string) bool {
	for dir := moduleDir; ; dir = filepath.Dir(dir) {
		if data, err := os.ReadFile(filepath.Join(dir, "go.work")); err == nil {
			work, err := modfile.ParseWork("go.work", data, nil)
			return err == nil && !slices.ContainsFunc(work.Use, func(use *modfile.Use) bool {
				return filepath.Join(dir, use.Path) == moduleDir || filepath.Clean(use.Path) == moduleDir
			})
		}
		if dir == filepath.Dir(dir) {
			return false
		}
	}
}

// dropCgo notes that a program is left out because it uses cgo.
func (d *Draft) dropCgo(p program) {
	d.dropIn(p.folder(), 0, `it uses cgo; add it with "go.cgo: true" and a C compiler for each platform`)
}

// locate returns the package in dir, with its module. It reports false if dir is in no module.
func locate(root, dir string) (program, bool) {
	for top := dir; ; top = path.Join(top, "..") {
		abs := filepath.Join(root, top)
		if data, err := os.ReadFile(filepath.Join(abs, "go.mod")); err == nil {
			rel, _ := filepath.Rel(abs, filepath.Join(root, dir))
			rel = filepath.ToSlash(rel)
			return program{
				dir:        top,
				main:       strings.TrimSuffix("./"+rel, "/."),
				importPath: path.Join(modfile.ModulePath(data), rel),
			}, true
		}
		if abs == filepath.Dir(abs) {
			return program{}, false
		}
	}
}

// setProgram makes p the main package to build.
func (s *goSettings) setProgram(p program) {
	if p.dir != "." {
		s.Dir = p.dir
	}
	s.Main = p.main
}

// glob returns the project's files and folders that match. A bad pattern matches nothing.
func (d *Draft) glob(pattern string) []string {
	found, _ := doublestar.Glob(os.DirFS(d.root), path.Clean(pattern))
	return found
}

// filesNamed returns the project's files whose names are wanted. It does not enter skipped or unreadable folders.
func (d *Draft) filesNamed(isWanted, isPassedOver func(string) bool) (names []string) {
	_ = fs.WalkDir(os.DirFS(d.root), ".", func(name string, e fs.DirEntry, err error) error { // it returns no error
		switch {
		case err != nil, e.IsDir() && name != "." && isPassedOver(e.Name()):
			return fs.SkipDir
		case !e.IsDir() && isWanted(e.Name()):
			names = append(names, name)
		}
		return nil
	})
	return names
}

// packageFolder returns the folder of a build's main package. main may name a Go file.
func packageFolder(dir, main string) string {
	if strings.HasSuffix(main, ".go") {
		main = path.Dir(main)
	}
	return path.Join(".", dir, main)
}
