package config

import (
	"errors"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/viaduct-build/viaduct/internal/sys/suggest"
)

// findPackage returns the folder to run go in, and the package as go takes it.
// Local packages are checked here, so that their mistakes come with all the others.
func (s scope) findPackage(dirKey, mainKey text, test bool) (dir, main string) {
	folder, ok := s.expand(dirKey)
	dir = s.project.path(s.project.Dir, folder)
	if !isDir(dir) {
		if ok {
			s.project.fileProblem(dirKey.At, "there is no folder %s%s", folder, siblingHint(dir, folder))
		}
		return dir, ""
	}
	main, ok = s.expand(mainKey)
	if !ok {
		return dir, ""
	}
	local := s.project.path(dir, main)
	if isGoFile(local) {
		local = filepath.Dir(local)
	}
	switch first, _, _ := strings.Cut(main, "/"); {
	case main == "" || strings.Contains(main, "...") || strings.HasPrefix(main, "-"):
		s.problem(mainKey.At, "%s: main must name one package, not %q", s.name, main)
	case strings.Contains(main, "@"):
		s.problem(mainKey.At, `%s: main takes no version; add the program to go.mod with "go get -tool %s"`,
			s.name, main)
	case isDir(local):
		if name := packageName(local); name != "main" && !test {
			s.project.fileProblem(mainKey.At, "%s: %s %s%s", s.name, main, describePackage(name), mainHint(dir, local))
		}
		return moduleOf(dir, local)
	case strings.HasPrefix(first, ".") || filepath.IsAbs(main):
		hint := siblingHint(local, main)
		if hint == "" {
			hint = mainHint(dir, local)
		}
		s.project.fileProblem(mainKey.At, "%s: there is no folder %s%s", s.name, main, hint)
	}
	return dir, main
}

// moduleOf moves into a nested module, where go would otherwise not look.
func moduleOf(dir, pkg string) (string, string) {
	for inner := pkg; strings.HasPrefix(inner, dir+string(filepath.Separator)); inner = filepath.Dir(inner) {
		if _, err := os.Stat(filepath.Join(inner, "go.mod")); !errors.Is(err, fs.ErrNotExist) {
			dir = inner
		}
	}
	rel, _ := filepath.Rel(dir, pkg) // both are absolute
	rel = filepath.ToSlash(rel)
	if rel == "." || rel == ".." || strings.HasPrefix(rel, "../") {
		return dir, rel
	}
	return dir, "./" + rel
}

func isDir(name string) bool {
	info, err := os.Stat(name)
	return err == nil && info.IsDir()
}

// packageName gives a folder the benefit of the doubt: constraints and syntax errors are go's to judge.
func packageName(dir string) (name string) {
	entries, _ := os.ReadDir(dir)
	for _, e := range entries {
		if !strings.HasSuffix(e.Name(), ".go") || strings.HasSuffix(e.Name(), "_test.go") {
			continue
		}
		f, err := parser.ParseFile(token.NewFileSet(), filepath.Join(dir, e.Name()), nil, parser.PackageClauseOnly)
		if err != nil || f.Name.Name == "main" {
			return "main"
		}
		name = f.Name.Name
	}
	return name
}

func describePackage(name string) string {
	if name == "" {
		return "has no Go files"
	}
	return "is package " + name + ", not package main"
}

func siblingHint(missing, written string) string {
	entries, _ := os.ReadDir(filepath.Dir(missing))
	var names []string
	for _, e := range entries {
		names = append(names, e.Name())
	}
	written = strings.TrimRight(written, "/")
	if near := suggest.Nearest(filepath.Base(missing), names); near != "" {
		return "; did you mean " + strings.TrimSuffix(written, path.Base(written)) + near + "?"
	}
	return ""
}

func mainHint(dir, tried string) string {
	candidates, _ := filepath.Glob(filepath.Join(dir, "cmd", "*"))
	var mains []string
	for _, candidate := range append([]string{dir}, candidates...) {
		if len(mains) < 5 && candidate != tried && packageName(candidate) == "main" {
			_, main := moduleOf(dir, candidate)
			mains = append(mains, main)
		}
	}
	if len(mains) == 0 {
		return `; "go.main" names the program's package`
	}
	return `; "go.main" could be ` + strings.Join(mains, " or ")
}
