// Package kustomize renders kustomizations, lists the files that they read, and finds the line that sets an image.
package kustomize

import (
	"context"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/viaduct-build/viaduct/internal/audit/source"
	"github.com/viaduct-build/viaduct/internal/sys/disk"
	"github.com/viaduct-build/viaduct/internal/sys/yamlfile"
)

// FileNames lists the file names that kustomize reads.
var FileNames = []string{"kustomization.yaml", "kustomization.yml", "Kustomization"}

// Build returns the output of "kustomize build". It falls back to "kubectl kustomize" if only kubectl is installed.
func Build(ctx context.Context, environ []string, dir string) ([]byte, error) {
	_, noKustomize := exec.LookPath("kustomize")
	_, noKubectl := exec.LookPath("kubectl")
	if noKustomize != nil && noKubectl == nil {
		return source.RunTool(ctx, environ, "", "kubectl", "kustomize", source.LocalPath(dir))
	}
	return source.RunTool(ctx, environ, "", "kustomize", "build", source.LocalPath(dir))
}

// FilesReadBy returns the files and folders that a kustomization names.
func FilesReadBy(kustomization string) (files []string) {
	dir := filepath.Dir(kustomization)
	for key, value := range yamlfile.Pairs(source.ReadYAML(kustomization)) {
		if !slices.Contains(keysWithFiles, key.Value) {
			continue
		}
		for scalar := range source.ScalarsIn(value) {
			file := filepath.Join(dir, scalar.Value[strings.IndexByte(scalar.Value, '=')+1:])
			if file != dir && source.Exists(file) {
				files = append(files, file)
			}
		}
	}
	return files
}

var keysWithFiles = strings.Fields(`resources bases components crds patches patchesStrategicMerge patchesJson6902
	configMapGenerator secretGenerator generators transformers validators replacements configurations
	helmCharts openapi`)

// FindImage returns the first line that names an image's repository, in a kustomization or what it reads.
func FindImage(dir, image string) source.Place {
	names := func(word string) bool {
		return strings.Contains(word, "/") && source.IsPartOf(word, image) || word == image
	}
	seen := map[string]bool{}
	for todo := []string{dir}; len(todo) > 0; todo = todo[1:] {
		file := todo[0]
		for _, name := range FileNames {
			if source.Exists(filepath.Join(file, name)) {
				file = filepath.Join(file, name)
			}
		}
		if seen[disk.Real(file)] {
			continue
		}
		seen[disk.Real(file)] = true
		text, _ := disk.ReadTextFile(file, source.MaxSettings)
		for i, line := range strings.Split(string(text), "\n") {
			words := source.Words(strings.NewReplacer("{", " ", "}", " ", "]", " ").Replace(line))
			if slices.ContainsFunc(words, names) {
				return source.Place{File: file, Line: i + 1}
			}
		}
		if slices.Contains(FileNames, filepath.Base(file)) {
			todo = append(todo, FilesReadBy(file)...)
		}
	}
	return source.Place{File: dir}
}
