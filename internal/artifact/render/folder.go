package render

import (
	"bytes"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/sys/disk"
)

// Read reads a file, or the manifests and templates in and below a folder. Each path in the result starts with shown,
// which is name as the user wrote it.
func Read(name, shown string) (record.Tree, error) {
	info, err := os.Stat(name)
	if err != nil {
		return nil, err
	}
	files := []string{"."}
	if info.IsDir() {
		files, err = manifestsIn(name, shown)
		if err != nil {
			return nil, err
		}
	}
	tree := record.Tree{}
	left := record.MaxTree
	for _, file := range files {
		text, err := disk.ReadTextFile(filepath.Join(name, file), record.MaxTree)
		if err != nil {
			return nil, err
		}
		left -= len(text)
		if left < 0 {
			return nil, fmt.Errorf("%s holds more than %d MiB, the limit", shown, record.MaxTree>>20)
		}
		tree[path.Join(filepath.ToSlash(shown), file)] = text
	}
	return tree, nil
}

func manifestsIn(dir, shown string) ([]string, error) {
	files, err := doublestar.Glob(os.DirFS(dir), "**", doublestar.WithFilesOnly(), doublestar.WithFailOnIOErrors())
	if err != nil {
		return nil, err
	}
	files = slices.DeleteFunc(files, func(file string) bool { return !IsManifest(file) })
	for _, file := range files {
		base := strings.TrimSuffix(path.Base(file), path.Ext(file))
		if strings.EqualFold(base, "kustomization") || base == "Chart" {
			const cure = "render what kustomize or helm makes of it, or name single files"
			return nil, fmt.Errorf("%s holds %s, so its files cannot just be joined; %s", shown, file, cure)
		}
	}
	if len(files) == 0 {
		return nil, fmt.Errorf("%s holds no YAML, JSON or template: %w", shown, fs.ErrNotExist)
	}
	return files, nil
}

const manifests = "**/*.{yaml,yml,json,tmpl,tpl,gotmpl}"

// IsManifest reports whether Read takes a file of a folder, given its path from that folder.
func IsManifest(file string) bool { return hasManifestName(file) && !strings.Contains("/"+file, "/.") }

func hasManifestName(file string) bool {
	return doublestar.MatchUnvalidated(manifests, strings.ToLower(file))
}

// Tree renders files in the order of their names, as one stream of documents.
func (v Values) Tree(files record.Tree) ([]byte, error) {
	if stored, isBuiltIn := files[builtInName]; isBuiltIn {
		return v.builtIn(stored)
	}
	var parts [][]byte
	for _, name := range slices.Sorted(maps.Keys(files)) {
		rendered, err := v.File(name, bytes.NewReader(files[name]))
		if err != nil {
			return nil, err
		}
		parts = append(parts, rendered)
	}
	return Join(parts), nil
}

// Each renders a lone file, or the manifests and templates among several files. It leaves the others as they are.
func (v Values) Each(files record.Tree) (record.Tree, error) {
	out := record.Tree{}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if len(files) > 1 && !hasManifestName(name) {
			out[name] = files[name]
			continue
		}
		rendered, err := v.File(name, bytes.NewReader(files[name]))
		if err != nil {
			return nil, err
		}
		to := OutputName(name)
		if _, isTaken := files[to]; isTaken && to != name {
			return nil, fmt.Errorf("%s would replace %s", name, to)
		}
		out[to] = rendered
	}
	return out, nil
}

// Join makes one stream of documents.
func Join(parts [][]byte) (out []byte) {
	for i, part := range parts {
		if i > 0 {
			out = append(bytes.TrimSuffix(out, []byte("\n")), "\n---\n"...)
		}
		out = append(out, part...)
	}
	return out
}
