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

	"github.com/viaduct-build/viaduct/builder/internal/gotool"
	"github.com/viaduct-build/viaduct/internal/sys/process"
)

// sourceFinder follows a program's imports through the local modules, without running the go command.
type sourceFinder struct {
	Sources
	group   *group
	build   build.Context
	modules map[string]string // each module's folder, by module path
	vendor  string
	seen    map[string]bool // folders
}

// findSources finds the sources of a program whose packages "go list" has not listed.
func (g *group) findSources(p Program) Sources {
	f := sourceFinder{group: g, build: g.buildContext(), modules: map[string]string{}, seen: map[string]bool{}}
	goMod := nearest(p.Dir, "go.mod")
	f.addModule(filepath.Dir(goMod))
	f.vendor = filepath.Join(filepath.Dir(goMod), "vendor")
	goWork := cmp.Or(g.env.GOWORK, p.Env["GOWORK"], nearest(p.Dir, "go.work"))
	if process.Getenv(g.tool.Environ, "GOWORK") == "off" {
		goWork = ""
	}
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

// buildContext returns a context that selects the same files of a package as the group's go command.
func (g *group) buildContext() build.Context {
	target := build.Context{
		GOOS:        g.platform.OS,
		GOARCH:      g.platform.Arch,
		Compiler:    "gc",
		CgoEnabled:  g.program.Cgo,
		ReleaseTags: build.Default.ReleaseTags,
		ToolTags:    g.platform.GoTags(),
	}
	for experiment := range strings.SplitSeq(process.Getenv(g.tool.Environ, "GOEXPERIMENT"), ",") {
		target.ToolTags = append(target.ToolTags, "goexperiment."+experiment)
	}
	for _, flag := range withValues(append(g.userFlags(), g.program.flags()...), "tags") {
		if _, tags, _ := strings.Cut(flag, "="); gotool.FlagName(flag) == "tags" {
			target.BuildTags = strings.Fields(strings.ReplaceAll(tags, ",", " "))
		}
	}
	return target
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

// addModule adds the module in dir, and its local replacements. Like addWorkspace and visit, it skips a file that it
// cannot read, because the go command reports such a file later.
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
	files := packageFiles(importPath, dir, code, patterns, embeddable)
	files.addCode(f.group.foreignFiles(foreignPart(p)))
	f.Packages = append(f.Packages, files)
	for _, imported := range imports {
		f.visit(imported, f.folderOf(imported), false)
	}
}

// foreignPart converts the fields of a package that foreignFiles reads.
func foreignPart(p *build.Package) gotool.Package {
	return gotool.Package{
		Dir:         p.Dir,
		CgoFiles:    p.CgoFiles,
		CFiles:      p.CFiles,
		CXXFiles:    p.CXXFiles,
		MFiles:      p.MFiles,
		SFiles:      p.SFiles,
		CgoCPPFLAGS: p.CgoCPPFLAGS,
		CgoCFLAGS:   p.CgoCFLAGS,
		CgoCXXFLAGS: p.CgoCXXFLAGS,
		CgoLDFLAGS:  p.CgoLDFLAGS,
	}
}
