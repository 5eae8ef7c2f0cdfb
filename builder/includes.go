package builder

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/viaduct-build/viaduct/builder/internal/gotool"
	"github.com/viaduct-build/viaduct/internal/sys/process"
)

// includeLine also matches inside a comment, because cgo's preamble is a comment.
var includeLine = regexp.MustCompile(`#\s*include\s*["<]([^">\n]+)[">]`)

// foreignFiles returns the headers and libraries that a package's C code and assembly refer to, in any folder. It
// follows every #include line, regardless of #ifdef. It misses a file name that comes from a macro.
func (g *group) foreignFiles(p gotool.Package) []string {
	sources := slices.Concat(p.CgoFiles, p.CFiles, p.CXXFiles, p.MFiles, p.SFiles)
	if len(sources) == 0 {
		return nil
	}
	flags := slices.Concat(p.CgoCPPFLAGS, p.CgoCFLAGS, p.CgoCXXFLAGS, p.CgoLDFLAGS)
	for _, variable := range []string{"CGO_CPPFLAGS", "CGO_CFLAGS", "CGO_CXXFLAGS", "CGO_LDFLAGS"} {
		flags = append(flags, gotool.Split(process.Getenv(g.tool.Environ, variable))...)
	}
	files := existing([]string{p.Dir}, sources...)
	headerDirs := append([]string{p.Dir}, valuesOf(flags, "-I", "-isystem", "-iquote")...)
	for i := 0; i < len(files); i++ {
		source, _ := os.ReadFile(files[i]) // the compiler reports a file that cannot be read
		dirs := inDir(p.Dir, append([]string{filepath.Dir(files[i])}, headerDirs...))
		for _, match := range includeLine.FindAllSubmatch(source, -1) {
			for _, header := range existing(dirs, string(match[1])) {
				if !slices.Contains(files, header) {
					files = append(files, header)
				}
			}
		}
	}
	libraryDirs := inDir(p.Dir, valuesOf(flags, "-L"))
	for _, name := range valuesOf(flags, "-l") {
		files = append(files, existing(libraryDirs, "lib"+name+".a", "lib"+name+".so")...)
	}
	return append(files, existing([]string{p.Dir}, flags...)...) // such as libx.a, or the header of -include
}

// valuesOf returns the values of the named C compiler flags, which are written as -Ivalue or as -I value.
func valuesOf(args []string, flags ...string) (values []string) {
	for i, arg := range args {
		for _, flag := range flags {
			value, isFlag := strings.CutPrefix(arg, flag)
			if isFlag && value == "" && i+1 < len(args) {
				value = args[i+1]
			}
			if isFlag {
				values = append(values, value)
			}
		}
	}
	return values
}

// inDir resolves relative names against dir.
func inDir(dir string, names []string) (paths []string) {
	for _, name := range names {
		if !filepath.IsAbs(name) {
			name = filepath.Join(dir, name)
		}
		paths = append(paths, filepath.Clean(name))
	}
	return paths
}

// existing returns the files that have one of the names in one of the folders.
func existing(dirs []string, names ...string) (files []string) {
	for _, dir := range dirs {
		for _, name := range inDir(dir, names) {
			if info, err := os.Stat(name); err == nil && info.Mode().IsRegular() {
				files = append(files, name)
			}
		}
	}
	return files
}
