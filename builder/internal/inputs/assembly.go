package inputs

import (
	"bytes"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"

	"github.com/viaduct-build/viaduct/builder/internal/gotool"
	"github.com/viaduct-build/viaduct/internal/sys/disk"
)

// The Go assembler expands no macro in the name of an included file, so a regular expression finds every name.
var includeLine = regexp.MustCompile(`^(?:.*\*/)?\s*#\s*include\b[^"\n]*("[^"\n]*")`)

// The compiler writes this header for each package.
const generatedHeader = "go_asm.h"

// IncludedNames returns the names in the #include lines of an assembly file, regardless of #ifdef.
func IncludedNames(source []byte) (names []string) {
	for line := range bytes.Lines(source) {
		// The expression is slow, and Go's own assembly is megabytes long.
		if !bytes.Contains(line, []byte("include")) {
			continue
		}
		match := includeLine.FindSubmatch(line)
		if match == nil {
			continue
		}
		if name, err := strconv.Unquote(string(match[1])); err == nil {
			names = append(names, name)
		}
	}
	return names
}

// include is a file that assembly includes.
type include struct {
	name string // as it is written
	path string // where the assembler finds the file; for a missing file, where it looks first
}

// strayIncludes returns the files that p's assembly includes, and that the go command's cache does not watch.
// That cache watches only the package's own .s and .h files, and only those that the build constraints select.
func (x *Index) strayIncludes(p *gotool.Package, goHeaders string) (strays []include) {
	if p.Standard || len(p.SFiles) == 0 {
		return nil
	}
	watched := slices.Concat(p.SFiles, p.HFiles)
	names := slices.Clone(p.SFiles)
	for i := 0; i < len(names); i++ {
		name := names[i]
		path := name
		if !filepath.IsAbs(name) {
			path = p.Dir + string(filepath.Separator) + name // not cleaned, since ".." may follow a symlink
		}
		if !x.look(path).Stamp.Exists {
			inGo := filepath.Join(goHeaders, name)
			isInGo := x.look(inGo).Stamp.Exists
			if name == generatedHeader || isInGo && filepath.Dir(inGo) == goHeaders {
				continue
			}
			if isInGo {
				path = inGo
			}
		}
		if !slices.Contains(watched, name) {
			strays = append(strays, include{name: name, path: path})
		}
		for _, next := range x.includedBy(path) {
			if !slices.Contains(names, next) {
				names = append(names, next)
			}
		}
	}
	return strays
}

func (x *Index) includedBy(path string) []string {
	f := x.look(path)
	if f.Scanned || !f.Stamp.Exists {
		return f.Includes
	}
	source, _ := os.ReadFile(path) // the index has already recorded a read error
	return IncludedNames(source)
}

// HasStrayIncludes reports whether p's assembly includes a file that can change without the go command noticing.
func (g *Graph) HasStrayIncludes(p *gotool.Package) bool {
	canChange := func(in include) bool {
		// A downloaded module changes only with its version, which the go command does notice.
		isDownloaded := disk.Within(g.ModuleCache, filepath.Clean(in.path))
		return !isDownloaded || !g.survey.index.look(in.path).Stamp.Exists
	}
	return slices.ContainsFunc(g.survey.index.strayIncludes(p, g.GoHeaders), canChange)
}
