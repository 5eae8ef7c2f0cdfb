package audit

import (
	"bytes"
	"context"
	"io/fs"
	"iter"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"go.yaml.in/yaml/v4"

	"github.com/viaduct-build/viaduct/internal/sys/disk"
	"github.com/viaduct-build/viaduct/internal/sys/yamlfile"
)

var (
	manifestExtensions = []string{".yaml", ".yml", ".json"}
	kustomizations     = []string{"kustomization.yaml", "kustomization.yml", "Kustomization"}
	// Other tools make manifests of these.
	foreignExtensions = []string{".jsonnet", ".libsonnet", ".cue", ".tf", ".nomad", ".j2", ".gotmpl", ".tmpl", ".tpl"}
)

// tree is what lies in and below a folder.
type tree struct {
	files          []string
	charts         []string
	kustomizations []string // their files
}

// folder leaves its charts for later, since a HelmRelease or an Application may yet say how one is deployed.
func (r *reader) folder(ctx context.Context, dir string) {
	var t tree
	was := r.inFolder
	r.inFolder = true
	defer func() { r.inFolder = was }()
	r.scan(ctx, dir, dir, &t)
	for _, file := range t.kustomizations {
		for _, read := range filesReadBy(file) { // those are deployed as they come out of it, and not as they lie
			r.taken[disk.Real(read)] = true
		}
	}
	for _, file := range t.kustomizations {
		own := filepath.Dir(file)
		if r.taken[disk.Real(own)] && own != filepath.Clean(dir) {
			r.bases = append(r.bases, file)
		} else if r.isNew(file) {
			r.kustomize(ctx, file)
		}
	}
	for _, file := range t.files {
		if !r.taken[disk.Real(file)] && ctx.Err() == nil && r.isNew(file) {
			r.file(file, false)
		}
	}
	r.foundCharts = append(r.foundCharts, t.charts...)
}

// omitOverlays lists each that was seen only through a further overlay, since it may be deployed by itself too.
func (r *reader) omitOverlays() {
	for _, file := range r.bases {
		isOutside := func(read string) bool {
			below, _ := filepath.Rel(filepath.Dir(file), read)
			return !filepath.IsLocal(below) && isDir(read)
		}
		if slices.ContainsFunc(filesReadBy(file), isOutside) && r.isNew(file) {
			r.omit(Place{File: file}, "this overlay is audited only as another changes it; name it as an argument")
		}
	}
}

// omitIfImages lists a folder that is passed over, if a YAML file near its top has an image.
func (r *reader) omitIfImages(dir, reason string) {
	names, _ := doublestar.Glob(os.DirFS(dir), "{*,*/*}.{yaml,yml}")
	for _, name := range names {
		if text, _ := disk.ReadTextFile(filepath.Join(dir, name), maxSettings); bytes.Contains(text, []byte("image:")) {
			r.omit(Place{File: dir}, "%s; name it as an argument", reason)
			return
		}
	}
}

// isNew keeps a file from being read twice, as through an Application that names its own folder.
func (r *reader) isNew(file string) bool {
	key := disk.Real(file)
	wasRead := r.read[key]
	r.read[key] = true
	return !wasRead
}

func (r *reader) scan(ctx context.Context, top, dir string, t *tree) {
	if exists(filepath.Join(dir, chartFile)) {
		t.charts = append(t.charts, dir)
		return
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		r.fail(dir, 0, "%v", err)
	}
	for _, e := range entries {
		switch name := filepath.Join(dir, e.Name()); {
		case strings.HasPrefix(e.Name(), ".git") || e.Name() == "node_modules":
		case r.excludes(top, name) || ctx.Err() != nil:
		case strings.HasPrefix(e.Name(), "."):
			r.omitIfImages(name, "it is a hidden folder")
		case e.IsDir():
			r.scan(ctx, top, name, t)
		case e.Type()&fs.ModeSymlink != 0 && isDir(name):
			r.omit(Place{File: name}, "it is a symlink to a folder, and is not followed; name it as an argument")
		case slices.Contains(kustomizations, e.Name()):
			t.kustomizations = append(t.kustomizations, name)
		case slices.Contains(manifestExtensions, extension(name)) || isDockerfile(name):
			t.files = append(t.files, name)
		case slices.Contains(foreignExtensions, extension(name)):
			if text, _ := disk.ReadTextFile(name, maxSettings); bytes.Contains(text, []byte("image")) {
				r.omit(Place{File: name}, "it speaks of images in another tool's language; pipe in what it gives")
			}
		}
	}
}

// excludes takes a pattern for a name at any depth, for a path from the audited folder, or for one as it is printed.
func (r *reader) excludes(top, name string) bool {
	below, _ := filepath.Rel(top, name)
	return slices.ContainsFunc(r.Exclude, func(pattern string) bool {
		matches := func(form string) bool {
			return doublestar.MatchUnvalidated(path.Clean(pattern), filepath.ToSlash(form))
		}
		return matches(name) || matches(below) || matches(filepath.Base(name))
	})
}

// readSettings returns a small file's first document, or nil.
func readSettings(file string) *yaml.Node {
	text, _ := disk.ReadTextFile(file, maxSettings) // its own tool says what is wrong with it
	return firstDocument(text)
}

func firstDocument(text []byte) *yaml.Node {
	for doc, problem := range yamlfile.Documents(bytes.NewReader(text)) {
		if problem == nil {
			return yamlfile.Resolve(doc)
		}
	}
	return nil
}

// filesReadBy returns the files and folders that a kustomization names.
func filesReadBy(kustomization string) (files []string) {
	dir := filepath.Dir(kustomization)
	for key, value := range yamlfile.Pairs(readSettings(kustomization)) {
		if !slices.Contains(keysWithFiles, key.Value) {
			continue
		}
		for scalar := range scalarsIn(value) {
			file := filepath.Join(dir, scalar.Value[strings.IndexByte(scalar.Value, '=')+1:])
			if file != dir && exists(file) {
				files = append(files, file)
			}
		}
	}
	return files
}

var keysWithFiles = strings.Fields(`resources bases components crds patches patchesStrategicMerge patchesJson6902
	configMapGenerator secretGenerator generators transformers validators replacements configurations
	helmCharts openapi`)

func (r *reader) kustomize(ctx context.Context, file string) {
	dir := filepath.Dir(file)
	if yamlfile.Text(readSettings(file), "kind") == "Component" {
		r.omit(Place{File: file}, "it is a kustomize Component, which no kustomization here uses")
		return
	}
	_, noKustomize := exec.LookPath("kustomize")
	if _, noKubectl := exec.LookPath("kubectl"); noKustomize != nil && noKubectl == nil {
		r.render(ctx, dir, "kubectl", "kustomize", localPath(dir))
		return
	}
	r.render(ctx, dir, "kustomize", "build", localPath(dir))
}

func scalarsIn(n *yaml.Node) iter.Seq[*yaml.Node] {
	return func(yield func(*yaml.Node) bool) {
		for todo := []*yaml.Node{n}; len(todo) > 0; {
			last := todo[len(todo)-1]
			todo = append(todo[:len(todo)-1], last.Content...)
			if last.Kind == yaml.ScalarNode && !yield(last) {
				return
			}
		}
	}
}

func exists(name string) bool {
	_, err := os.Stat(name)
	return err == nil
}

func isDir(name string) bool {
	info, err := os.Stat(name)
	return err == nil && info.IsDir()
}
