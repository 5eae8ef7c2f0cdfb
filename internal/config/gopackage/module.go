package gopackage

import (
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"

	"golang.org/x/mod/modfile"
	"golang.org/x/mod/module"
)

// ProgramName returns the name that "go install" would give a program. main is the package or the Go file as the user
// wrote it, with slashes, and local is the path that main would have on disk.
func ProgramName(main, local string) string {
	main = path.Clean(main)
	if IsGoFile(local) {
		main = path.Dir(main)
		local = filepath.Dir(local)
	}
	name := path.Base(main)
	isMajorVersion := withoutMajor("a/"+name) == "a"
	if name != "." && name != ".." && !isMajorVersion {
		return name
	}
	if info, err := os.Stat(local); err == nil && info.IsDir() {
		main = importPath(local)
	}
	return path.Base(withoutMajor(main))
}

// withoutMajor removes a final major version, such as /v2, from an import path.
func withoutMajor(importPath string) string {
	prefix, major, ok := module.SplitPathVersion(importPath)
	if !ok || !strings.HasPrefix(major, "/") {
		return importPath
	}
	return prefix
}

func modulePath(dir string) string {
	data, _ := os.ReadFile(filepath.Join(dir, "go.mod")) // a folder need not have one
	return modfile.ModulePath(data)
}

// importPath returns a folder's import path. It reads the nearest go.mod, since a checkout's folder may have any name.
func importPath(dir string) string {
	if name := modulePath(dir); name != "" || filepath.Dir(dir) == dir {
		return name
	}
	return path.Join(importPath(filepath.Dir(dir)), filepath.Base(dir))
}

var hostedModule = regexp.MustCompile(`^(github\.com|gitlab\.com|bitbucket\.org|codeberg\.org)/[^/]+/[^/]+`)

// SourceURL returns the URL of the repository of the module in dir, or "" if the module is not on a well-known host.
// root is the top of the checkout. The URL comes from the module's path, because git's remote differs from clone to
// clone and may hold a token.
func SourceURL(root, dir string) string {
	name := modulePath(dir)
	repository := hostedModule.FindString(name)
	if repository == "" {
		return ""
	}
	if strings.HasPrefix(name, "gitlab.com/") {
		folder, _ := filepath.Rel(root, dir) // both are absolute
		if nested := gitlabProject(name, filepath.ToSlash(folder)); len(nested) > len(repository) {
			repository = nested
		}
	}
	return "https://" + repository
}

// gitlabProject returns the repository of a module on GitLab, given the module's folder within that repository.
// GitLab's groups nest to any depth, so the module's path alone does not show where the repository's name ends.
func gitlabProject(name, folder string) string {
	if project, _, marked := strings.Cut(name+"/", ".git/"); marked {
		return project
	}
	if project, ok := strings.CutSuffix(name, "/"+folder); ok {
		return project
	}
	return strings.TrimSuffix(withoutMajor(name), "/"+folder)
}
