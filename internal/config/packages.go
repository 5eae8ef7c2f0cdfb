package config

import (
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/viaduct-build/viaduct/internal/config/gopackage"
	"github.com/viaduct-build/viaduct/internal/sys/suggest"
)

// findPackage returns the folder to run the go command in, and the argument that names the package. It checks local
// packages, so that their mistakes are reported together with all other mistakes in build.yaml.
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
	if gopackage.IsGoFile(local) {
		local = filepath.Dir(local)
	}
	switch first, _, _ := strings.Cut(main, "/"); {
	case main == "" || strings.Contains(main, "...") || strings.HasPrefix(main, "-"):
		s.problem(mainKey.At, "%s: main must name one package, not %q", s.name, main)
	case strings.Contains(main, "@"):
		s.problem(mainKey.At, `%s: main takes no version; add the program to go.mod with "go get -tool %s"`,
			s.name, main)
	case isDir(local):
		if name := gopackage.Name(local); name != "main" && !test {
			s.project.fileProblem(mainKey.At, "%s: %s %s%s", s.name, main, describePackage(name), mainHint(dir, local))
		}
		return gopackage.Locate(dir, local)
	case strings.HasPrefix(first, ".") || filepath.IsAbs(main):
		hint := siblingHint(local, main)
		if hint == "" {
			hint = mainHint(dir, local)
		}
		s.project.fileProblem(mainKey.At, "%s: there is no folder %s%s", s.name, main, hint)
	}
	return dir, main
}

// binaryName returns the name that "go install" would give a program.
func (s scope) binaryName(dirKey, mainKey text) string {
	folder, _ := s.try(dirKey.Value) // findPackage reports a mistake in this template
	dir := s.project.path(s.project.Dir, folder)
	main := s.text(mainKey)
	return gopackage.ProgramName(main, s.project.path(dir, main))
}

func isDir(name string) bool {
	info, err := os.Stat(name)
	return err == nil && info.IsDir()
}

func describePackage(name string) string {
	if name == "" {
		return "has no Go files"
	}
	return "is package " + name + ", not package main"
}

// siblingHint suggests a file with a similar name in the missing file's folder, or returns "".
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
	mains := gopackage.Mains(dir, tried)
	if len(mains) == 0 {
		return `; "go.main" names the program's package`
	}
	return `; "go.main" could be ` + strings.Join(mains[:min(len(mains), 5)], " or ")
}
