package scaffold

import (
	"errors"
	"go/build"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"
)

// program is a main package. Paths are relative, with forward slashes.
type program struct {
	dir, main  string // of its module, and from there
	importPath string
	cgo        bool
	hasVersion bool
}

func (p program) folder() string { return path.Join(p.dir, p.main) }

var majorSuffix = regexp.MustCompile(`/v\d+$`)

func (p program) name() string { return path.Base(majorSuffix.ReplaceAllString(p.importPath, "")) }

var versionVariable = regexp.MustCompile(`(?m)^(var |\t)version\s+(string|= ")`)

// findPrograms looks through nested modules too, and needs no toolchain.
func findPrograms(root string) (programs []program, err error) {
	linux := build.Default
	linux.GOOS, linux.GOARCH, linux.CgoEnabled = "linux", "amd64", true
	err = fs.WalkDir(os.DirFS(root), ".", func(dir string, e fs.DirEntry, err error) error {
		if err != nil || !e.IsDir() {
			return err
		}
		if name := e.Name(); dir != "." && (strings.ContainsAny(name[:1], "._") || slices.Contains([]string{"vendor", "testdata", "node_modules"}, name)) {
			return fs.SkipDir
		}
		pkg, _ := linux.ImportDir(filepath.Join(root, dir), 0) // what go cannot read is no program
		if pkg.Name != "main" || len(pkg.GoFiles)+len(pkg.CgoFiles) == 0 {
			return nil
		}
		p, ok := locate(root, dir)
		for _, file := range pkg.GoFiles {
			source, _ := os.ReadFile(filepath.Join(pkg.Dir, file))
			p.hasVersion = p.hasVersion || versionVariable.Match(source)
		}
		if p.cgo = len(pkg.CgoFiles) > 0; ok {
			programs = append(programs, p)
		}
		return nil
	})
	return programs, err
}

// locate finds the module of the package in dir.
func locate(root, dir string) (program, bool) {
	for module := dir; ; module = path.Join(module, "..") {
		abs := filepath.Join(root, module)
		if data, err := os.ReadFile(filepath.Join(abs, "go.mod")); err == nil {
			rel, _ := filepath.Rel(abs, filepath.Join(root, dir))
			p := program{dir: module, main: strings.TrimSuffix("./"+filepath.ToSlash(rel), "/."), importPath: path.Join(modfile.ModulePath(data), filepath.ToSlash(rel))}
			return p, true
		}
		if abs == filepath.Dir(abs) {
			return program{}, false
		}
	}
}

// goFields returns "dir" and "main", each empty where the default is right.
func (p program) goFields(name string) []string {
	dir, main := p.dir, p.main
	if dir == "." {
		dir = ""
	}
	if main == "./cmd/"+name {
		main = ""
	}
	return []string{"dir", quote(dir), "main", quote(main)}
}

var errNoPrograms = errors.New("there is no main package in a Go module here; run init at the top of a Go repository")

// FromSource drafts a build.yaml for the main packages below the absolute path root.
func FromSource(root string) (*Draft, error) {
	programs, err := findPrograms(root)
	if err != nil {
		return nil, err
	}
	d := &Draft{}
	d.text.WriteString(`# "viaduct build" writes dist/; "viaduct build --push" publishes.
# registry: ghcr.io/acme            # images go to <registry>/<name>
platforms: [linux/amd64, linux/arm64]
tags: ["{{.Version}}", latest]      # the version comes from git's tags
defaults:
  go:
    ldflags: [-s, -w]
components:
`)
	for _, p := range programs {
		if p.cgo {
			d.drop(`%s uses cgo; add it with "go.cgo: true" and a C compiler for each platform`, p.folder())
			continue
		}
		fields := p.goFields(d.component(p.name(), path.Base(path.Dir(p.importPath))))
		if p.hasVersion {
			fields = append(fields, "ldflags", quoteList([]string{"-s", "-w", "-X main.version={{.Version}}"}))
		}
		d.section(2, "go", fields...)
	}
	if len(d.names) == 0 {
		return nil, errors.New(strings.Join(append([]string{errNoPrograms.Error()}, d.Dropped...), "\n"))
	}
	return d, nil
}
