package chart

import (
	"strings"

	"github.com/viaduct-build/viaduct/manifest"
)

// Folder holds a chart's .helmignore rules and its declared dependencies.
type Folder struct {
	rules        rules
	dependencies []dependency
}

// Survey reads the rules and the dependencies from the files of a chart's folder, given as for Read.
func Survey(files []manifest.File) (Folder, error) {
	rules, err := readIgnoreFile(files)
	folder := Folder{rules: rules}
	for _, f := range files {
		if !f.Mode.IsDir() && (f.Path == "/"+chartFile || f.Path == "/requirements.yaml") {
			text, _ := contentOf(f) // Read reports what is wrong with the file
			about, _ := readMetadata(text)
			folder.dependencies = append(folder.dependencies, about.Dependencies...)
		}
	}
	return folder, err
}

// LeavesOut reports whether .helmignore leaves a file out.
func (f Folder) LeavesOut(file string) bool {
	return file != "/" && f.rules.leavesOut(strings.TrimPrefix(file, "/"))
}

// DependencyOf returns the archive, folder or lock file that a file is a part of,
// if "helm dependency build" makes that for a declared dependency. Else it returns "".
func (f Folder) DependencyOf(file string) string {
	if len(f.dependencies) > 0 && (file == "/Chart.lock" || file == "/requirements.lock") {
		return file
	}
	rest, isInCharts := strings.CutPrefix(file, "/charts/")
	entry, _, isInFolder := strings.Cut(rest, "/")
	for _, d := range f.dependencies {
		suffix, hasName := strings.CutPrefix(entry, d.Name+"-")
		version, isArchive := strings.CutSuffix(suffix, ".tgz")
		_, isVersion := Version(version)
		if isInCharts && (isInFolder && entry == d.Name || hasName && isArchive && isVersion) {
			return "/charts/" + entry
		}
	}
	return ""
}
