package input

import (
	"bytes"
	"context"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/viaduct-build/viaduct/internal/audit/helm"
	"github.com/viaduct-build/viaduct/internal/audit/kustomize"
	"github.com/viaduct-build/viaduct/internal/audit/source"
	"github.com/viaduct-build/viaduct/internal/sys/disk"
	"github.com/viaduct-build/viaduct/internal/sys/yamlfile"
)

var (
	manifestExtensions = []string{".yaml", ".yml", ".json"}
	// Other tools render such files into manifests.
	foreignExtensions = []string{".jsonnet", ".libsonnet", ".cue", ".tf", ".nomad", ".j2", ".gotmpl", ".tmpl", ".tpl"}
)

// tree lists the input that was found in and below a folder.
type tree struct {
	files          []string
	charts         []string
	kustomizations []string // their files
}

// folder reads the manifests and kustomizations below dir. It queues the charts, since a HelmRelease or an Application
// may still supply their values.
func (r *reader) folder(ctx context.Context, dir string) {
	var t tree
	was := r.InFolder
	r.InFolder = true
	defer func() { r.InFolder = was }()
	r.scan(ctx, dir, dir, &t)
	for _, file := range t.kustomizations {
		for _, read := range kustomize.FilesReadBy(file) { // only the kustomization's output is deployed
			r.deployedIndirectly[disk.Real(read)] = true
		}
	}
	for _, file := range t.kustomizations {
		own := filepath.Dir(file)
		if r.deployedIndirectly[disk.Real(own)] && own != filepath.Clean(dir) {
			r.bases = append(r.bases, file)
		} else if r.isNew(file) {
			r.kustomize(ctx, file)
		}
	}
	for _, file := range t.files {
		if !r.deployedIndirectly[disk.Real(file)] && ctx.Err() == nil && r.isNew(file) {
			r.file(file, false)
		}
	}
	r.foundCharts = append(r.foundCharts, t.charts...)
}

// omitOverlays reports each overlay that was read only through another overlay as not audited, since it may also be
// deployed on its own.
func (r *reader) omitOverlays() {
	for _, file := range r.bases {
		isOutside := func(read string) bool {
			below, _ := filepath.Rel(filepath.Dir(file), read)
			return !filepath.IsLocal(below) && source.IsDir(read)
		}
		if slices.ContainsFunc(kustomize.FilesReadBy(file), isOutside) && r.isNew(file) {
			r.Omit(source.Place{File: file},
				"this overlay was audited only through another one; name it as an argument")
		}
	}
}

// omitIfImages reports a skipped folder as not audited, if a YAML file in its top two levels names an image.
func (r *reader) omitIfImages(dir, reason string) {
	names, _ := doublestar.Glob(os.DirFS(dir), "{*,*/*}.{yaml,yml}")
	for _, name := range names {
		text, _ := disk.ReadTextFile(filepath.Join(dir, name), source.MaxSettings)
		if bytes.Contains(text, []byte("image:")) {
			r.Omit(source.Place{File: dir}, "%s; name it as an argument", reason)
			return
		}
	}
}

// isNew marks a file as read, and reports whether this is the first time. An Application that names its own folder
// would otherwise be read forever.
func (r *reader) isNew(file string) bool {
	key := disk.Real(file)
	wasRead := r.read[key]
	r.read[key] = true
	return !wasRead
}

func (r *reader) scan(ctx context.Context, top, dir string, t *tree) {
	if source.Exists(filepath.Join(dir, helm.ChartFile)) {
		t.charts = append(t.charts, dir)
		return
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		r.Fail(dir, 0, "%v", err)
	}
	for _, e := range entries {
		switch name := filepath.Join(dir, e.Name()); {
		case strings.HasPrefix(e.Name(), ".git") || e.Name() == "node_modules":
		case r.excludes(top, name) || ctx.Err() != nil:
		case strings.HasPrefix(e.Name(), "."):
			r.omitIfImages(name, "it is a hidden folder")
		case e.IsDir():
			r.scan(ctx, top, name, t)
		case e.Type()&fs.ModeSymlink != 0 && source.IsDir(name):
			r.Omit(source.Place{File: name}, "it is a symlink to a folder, and is not followed; name it as an argument")
		case slices.Contains(kustomize.FileNames, e.Name()):
			t.kustomizations = append(t.kustomizations, name)
		case slices.Contains(manifestExtensions, source.Extension(name)) || isDockerfile(name):
			t.files = append(t.files, name)
		case slices.Contains(foreignExtensions, source.Extension(name)):
			if text, _ := disk.ReadTextFile(name, source.MaxSettings); bytes.Contains(text, []byte("image")) {
				r.Omit(source.Place{File: name},
					"it mentions images, but another tool must render it; pipe in that output")
			}
		}
	}
}

// excludes reports whether an --exclude pattern matches a file's base name, its path below top, or its path as printed.
func (r *reader) excludes(top, name string) bool {
	below, _ := filepath.Rel(top, name)
	return slices.ContainsFunc(r.Exclude, func(pattern string) bool {
		matches := func(form string) bool {
			return doublestar.MatchUnvalidated(path.Clean(pattern), filepath.ToSlash(form))
		}
		return matches(name) || matches(below) || matches(filepath.Base(name))
	})
}

func (r *reader) kustomize(ctx context.Context, file string) {
	dir := filepath.Dir(file)
	if yamlfile.Text(source.ReadYAML(file), "kind") == "Component" {
		r.Omit(source.Place{File: file}, "it is a kustomize Component, which no kustomization here uses")
		return
	}
	output, err := kustomize.Build(ctx, r.Environ, dir)
	if err != nil {
		r.Fail(dir, 0, "%v", err)
		return
	}
	r.stream(dir+source.Rendered, bytes.NewReader(output), false)
}
