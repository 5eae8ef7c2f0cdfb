package builder

import (
	"cmp"
	"go/build"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"golang.org/x/mod/modfile"

	"github.com/viaduct-build/viaduct/platforms"
)

// sourceFinder follows a program's imports through the modules that lie on this machine. It needs no Go.
type sourceFinder struct {
	Sources
	build   build.Context
	modules map[string]string // the folder of each, by its path
	vendor  string
	seen    map[string]bool // folders
}

// findSources is Work.Sources for a program that the go command has not listed. goWork is "" where it is not known.
func findSources(p Program, platform platforms.Platform, goWork string) Sources {
	f := sourceFinder{modules: map[string]string{}, seen: map[string]bool{}}
	f.build = build.Context{
		GOOS:        platform.OS,
		GOARCH:      platform.Arch,
		Compiler:    "gc",
		CgoEnabled:  p.Cgo,
		BuildTags:   p.Tags,
		ReleaseTags: build.Default.ReleaseTags,
	}
	goMod := nearest(p.Dir, "go.mod")
	f.addModule(filepath.Dir(goMod))
	f.vendor = filepath.Join(filepath.Dir(goMod), "vendor")
	goWork = cmp.Or(goWork, p.Env["GOWORK"], nearest(p.Dir, "go.work"))
	if filepath.IsAbs(goWork) {
		f.addWorkspace(goWork)
	}
	dir := f.folderOf(p.Main)
	if build.IsLocalImport(p.Main) {
		dir = filepath.Join(p.Dir, p.Main)
	}
	f.visit(p.Main, dir, p.Test)
	return f.Sources
}

// nearest returns the file of that name in dir or the closest folder above it, or "".
func nearest(dir, name string) string {
	if _, err := os.Stat(filepath.Join(dir, name)); err == nil {
		return filepath.Join(dir, name)
	}
	if filepath.Dir(dir) == dir {
		return ""
	}
	return nearest(filepath.Dir(dir), name)
}

// addModule passes over a file that it cannot read, as addWorkspace and visit do. The go command reports those.
func (f *sourceFinder) addModule(dir string) {
	name := filepath.Join(dir, "go.mod")
	content, _ := os.ReadFile(name)
	if !filepath.IsAbs(dir) || slices.Contains(f.Modules, name) {
		return
	}
	f.Modules = append(f.Modules, name, filepath.Join(dir, "go.sum"))
	f.modules[modfile.ModulePath(content)] = dir
	if mod, err := modfile.Parse(name, content, nil); err == nil {
		f.addReplacements(dir, mod.Replace)
	}
}

func (f *sourceFinder) addWorkspace(name string) {
	f.Workspace = name
	content, _ := os.ReadFile(name)
	work, err := modfile.ParseWork(name, content, nil)
	if err != nil {
		return
	}
	dir := filepath.Dir(name)
	f.vendor = filepath.Join(dir, "vendor")
	for _, use := range work.Use {
		f.addModule(filepath.Join(dir, use.Path))
	}
	f.addReplacements(dir, work.Replace)
}

func (f *sourceFinder) addReplacements(dir string, replacements []*modfile.Replace) {
	for _, r := range replacements {
		if r.New.Version == "" {
			f.modules[r.Old.Path] = filepath.Join(dir, r.New.Path)
		}
	}
}

func (f *sourceFinder) folderOf(importPath string) string {
	for module := importPath; module != "." && module != "/"; module = path.Dir(module) {
		if dir, isLocal := f.modules[module]; isLocal {
			return filepath.Join(dir, strings.TrimPrefix(importPath, module))
		}
	}
	return filepath.Join(f.vendor, importPath)
}

func (f *sourceFinder) visit(importPath, dir string, withTests bool) {
	if f.seen[dir] || !filepath.IsAbs(dir) {
		return
	}
	f.seen[dir] = true
	p, _ := f.build.ImportDir(dir, 0)
	code := slices.Concat(p.GoFiles, p.CgoFiles, p.SFiles, p.HFiles, p.SysoFiles)
	code = slices.Concat(code, p.CFiles, p.CXXFiles, p.MFiles, p.FFiles, p.SwigFiles, p.SwigCXXFiles)
	patterns, imports := p.EmbedPatterns, p.Imports
	if withTests {
		code = slices.Concat(code, p.TestGoFiles, p.XTestGoFiles)
		patterns = slices.Concat(patterns, p.TestEmbedPatterns, p.XTestEmbedPatterns)
		imports = slices.Concat(imports, p.TestImports, p.XTestImports)
	}
	if len(code) == 0 {
		return
	}
	var embeddable []string
	if len(patterns) > 0 {
		embeddable, _ = doublestar.Glob(os.DirFS(dir), "**", doublestar.WithFilesOnly(), doublestar.WithNoFollow())
	}
	f.Packages = append(f.Packages, packageFiles(importPath, dir, code, patterns, embeddable))
	for _, imported := range imports {
		f.visit(imported, f.folderOf(imported), false)
	}
}
