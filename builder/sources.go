package builder

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/viaduct-build/viaduct/builder/internal/gotool"
)

// Sources are the files that a program is built from, less those of the toolchain and the module cache.
type Sources struct {
	Workspace string // the go.work that is in use, or ""
	Packages  []*PackageFiles
	Modules   []string // go.mod, go.sum and the like. Some may not exist
}

// PackageFiles are the files of one package, by their absolute paths. Programs that import a package share the value.
type PackageFiles struct {
	ImportPath string
	Code       []string
	Embedded   map[string][]string // by go:embed pattern
}

// Sources returns those of one program of one target.
func (w *Work) Sources(target, program int) Sources {
	u := w.units[target][program]
	g := u.group
	// The go command has not listed a test's own imports, nor anything of a program that is compiled elsewhere.
	if u.root == nil || u.program.Test {
		return findSources(u.program, g.platform, g.env.GOWORK)
	}
	s := Sources{Modules: g.graph.Watched}
	if filepath.IsAbs(g.env.GOWORK) {
		s.Workspace = g.env.GOWORK
	}
	for _, importPath := range append([]string{u.root.ImportPath}, u.root.Deps...) {
		if files := g.filesOf(importPath); files != nil {
			s.Packages = append(s.Packages, files)
		}
	}
	s.Modules = slices.DeleteFunc(slices.Clone(s.Modules), g.isDownloaded)
	return s
}

// isDownloaded matters because some CI systems keep the module cache inside the checkout.
func (g *group) isDownloaded(name string) bool {
	return strings.HasPrefix(name, g.env.GOMODCACHE+string(filepath.Separator))
}

// filesOf returns nil for a package that is not the project's.
func (g *group) filesOf(importPath string) *PackageFiles {
	if g.files == nil {
		g.files = map[string]*PackageFiles{}
		for _, p := range g.graph.Packages {
			if p.Dir != "" && !p.Standard && !g.isDownloaded(p.Dir) {
				files := listedFiles(p)
				files.Code = slices.Compact(slices.Sorted(slices.Values(append(files.Code, g.foreignFiles(p)...))))
				g.files[p.ImportPath] = files
			}
		}
	}
	return g.files[importPath]
}

func listedFiles(p gotool.Package) *PackageFiles {
	code := slices.Concat(p.GoFiles, p.CgoFiles, p.SFiles, p.HFiles, p.SysoFiles)
	code = slices.Concat(code, p.CFiles, p.CXXFiles, p.MFiles, p.FFiles, p.SwigFiles, p.SwigCXXFiles)
	if p.Name == "main" {
		code = append(code, "default.pgo")
	}
	return packageFiles(p.ImportPath, p.Dir, code, p.EmbedPatterns, p.EmbedFiles)
}

// packageFiles takes names from the package's folder. embeddable holds at least those that the patterns match.
func packageFiles(importPath, dir string, code, patterns, embeddable []string) *PackageFiles {
	files := &PackageFiles{ImportPath: importPath, Embedded: map[string][]string{}}
	for _, name := range code {
		files.Code = append(files.Code, filepath.Join(dir, name))
	}
	for _, pattern := range patterns {
		for _, name := range embeddable {
			if embeds(pattern, name) {
				files.Embedded[pattern] = append(files.Embedded[pattern], filepath.Join(dir, name))
			}
		}
	}
	return files
}
