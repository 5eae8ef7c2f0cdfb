package config

import (
	"cmp"
	"io"
	"io/fs"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/viaduct-build/viaduct/internal/artifact/bundle"
	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/sys/cache"
	"github.com/viaduct-build/viaduct/manifest"
)

// bundleOutput returns the kind that packs programs and further files into a tar.gz or a zip. Components whose bundles
// have the same name share one bundle. The first of these components owns the bundle, and its job compiles all the
// programs.
func bundleOutput() outputKind {
	byName := map[string]*plannedBundle{}
	return outputKind{name: "bundle", plan: func(t *plannedTarget) { planBundle(t, byName) }}
}

type plannedBundle struct {
	Output
	format     string
	wrapIn     string
	date       time.Time
	isSelected bool
	files      map[string]manifest.File // by path, with a leading slash
	origins    map[string]string        // by path: where the file comes from, for messages
}

const defaultBundleName = "{{.Name}}_{{.Version}}_{{.OS}}_{{.Arch}}{{.Variant}}"

func planBundle(t *plannedTarget, byName map[string]*plannedBundle) {
	nameKey := t.settings.Bundle.Name.or(defaultBundleName, t.component.At)
	wanted, ok := t.bundle(t.settings.Bundle, nameKey)
	if !ok {
		return
	}
	b := byName[wanted.Name]
	switch {
	case b == nil:
		if !t.taken.takeTopFile(wanted.Name, t.String(), nameKey.At) {
			return
		}
		b = wanted
		b.isSelected = t.isSelected
		byName[b.Name] = b
		t.Outputs = append(t.Outputs, &b.Output)
	case b.Platform != wanted.Platform:
		const cure = "put .OS, .Arch and .Variant into its name"
		t.problem(nameKey.At, "%s and %s both have the bundle %s; %s", b.Platform, wanted.Platform, b.Name, cure)
		return
	case slices.Contains(b.Components, t.name): // Windows versions share a binary
		return
	case b.wrapIn != wanted.wrapIn:
		t.problem(nameKey.At, `%s and %s share the bundle %s, and differ in "wrapIn"`, b.Component, t.name, b.Name)
	case t.isSelected && !b.isSelected && !t.project.options.Push:
		t.project.warn(Position{}, "%s is made with %s, which is not selected", b.Name, b.Component)
	}
	b.Components = append(b.Components, t.name)
	if b.isSelected {
		b.take(t.scope, t.Target, t.component.At, t.settings)
	}
}

func (s scope) bundle(keys bundleSettings, nameKey text) (*plannedBundle, bool) {
	usual := bundle.TarGz
	if s.platform.OS == "windows" {
		usual = bundle.Zip
	}
	b := &plannedBundle{
		format:  cmp.Or(s.text(keys.Format), usual),
		files:   map[string]manifest.File{},
		origins: map[string]string{},
	}
	if b.format != bundle.TarGz && b.format != bundle.Zip {
		s.problem(keys.Format.At, "a bundle's format is tar.gz or zip, not %q", b.format)
		return b, false
	}
	b.wrapIn = strings.Trim(s.text(keys.WrapIn), "/")
	if b.wrapIn != "" && (!fs.ValidPath(b.wrapIn) || strings.Contains(b.wrapIn, `\`)) {
		s.problem(keys.WrapIn.At, "%q cannot be a folder inside a bundle", b.wrapIn)
	}
	if _, isFlag := parseFlag(b.wrapIn); isFlag {
		s.problem(keys.WrapIn.At, `"wrapIn" is the name of a folder, such as "{{.Name}}-{{.Version}}"`)
	}
	b.date, _ = s.project.date() // annotations reports its error
	name, ok := s.expand(nameKey)
	name = strings.TrimSuffix(strings.TrimSpace(name), "."+b.format) + "." + b.format
	b.File = record.TopFile(name, record.KindBundle)
	b.Component = s.name
	b.Platform = s.platform.AnyOSVersion()
	b.Make = b.content
	return b, ok
}

// take adds a component's programs and files.
func (b *plannedBundle) take(s scope, member Target, at Position, settings PerPlatform) {
	if len(member.Programs) == 0 {
		return
	}
	member.Programs = slices.Clone(member.Programs)
	s.programs(&member, at, settings)
	b.Members = append(b.Members, Target{Target: member.Target, Programs: member.Programs, Toolchain: member.Toolchain})
	for _, program := range member.Programs {
		b.claim(s, "/"+path.Base(program.Path), s.name+"'s program", program.At)
	}
	for _, item := range settings.Bundle.Files {
		src, ok := s.expand(item.Src)
		if !ok {
			continue
		}
		files, err := s.project.collect(src, s.placeInBundle(item, src), item.Ignored)
		if err != nil {
			s.project.fileProblem(item.At, "%v", err)
		}
		s.checkForeign(files, src, item.At, item.Foreign.On)
		for _, f := range files {
			if !f.Mode.IsDir() {
				b.claim(s, f.Path, src, item.At)
			}
			b.files[f.Path] = f
		}
	}
	for name := range b.files {
		for dir := path.Dir(name); dir != "/"; dir = path.Dir(dir) {
			if _, isFile := b.origins[dir]; isFile {
				s.project.fileProblem(at, "in %s, %s is both a file and a folder", b.Name, dir[1:])
			}
		}
	}
	for name, f := range b.files {
		if _, isFile := b.origins[name]; isFile && f.Mode.IsDir() {
			s.project.fileProblem(at, "in %s, %s is both a file and a folder", b.Name, name[1:])
		}
	}
}

// claim reports two different files that go to one path. Components that share a bundle may list the same file, as
// happens through "defaults".
func (b *plannedBundle) claim(s scope, name, origin string, at Position) {
	if first, taken := b.origins[name]; taken && first != origin {
		s.project.fileProblem(at, "in %s, %s and %s both go to %s", b.Name, first, origin, name[1:])
	}
	b.origins[name] = origin
}

func (s scope) placeInBundle(item bundleFile, src string) Placement {
	src = strings.ReplaceAll(src, `\`, "/")
	dst := strings.ReplaceAll(s.text(item.Dst), `\`, "/")
	switch {
	case item.Dst.set() && !filepath.IsLocal(cmp.Or(dst, ".")):
		s.problem(item.Dst.At, "%q must be a relative path inside the bundle", dst)
	case item.Dst.set():
		isFolder := strings.HasSuffix(dst, "/") || path.Clean(dst) == "."
		return Placement{Dst: path.Join("/", dst), Into: isFolder}
	case IsGlob(src):
		src, _ = doublestar.SplitPattern(src)
	}
	if !filepath.IsLocal(src) { // such as ../LICENSE
		src = path.Base(src)
	}
	return Placement{Dst: path.Join("/", src)}
}

func (b *plannedBundle) content(m Materials) (Content, error) {
	files := slices.Collect(maps.Values(b.files))
	hashes := map[string]string{} // of the programs, by their paths in the bundle
	for i, member := range b.Members {
		for j, bin := range m.Members[i] {
			name := path.Base(member.Programs[j].Path)
			files = append(files, manifest.File{Path: name, Mode: 0o755, Size: bin.Size, Open: bin.Open})
			hashes[path.Join("/", b.wrapIn, name)] = bin.Digest.Hex
		}
	}
	entries := b.entries(files)
	for _, f := range entries {
		if hashes[f.Path] != "" || f.Mode.IsDir() {
			continue
		}
		var err error
		hashes[f.Path], err = hashOf(f.Open)
		if err != nil {
			return Content{}, err
		}
	}
	return Content{
		Key:   cache.Key("bundle", bundle.Compression(), b.format, b.date, entries, hashes),
		Write: func(w io.Writer) error { return bundle.Write(w, b.format, entries, b.date) },
	}, nil
}

// entries returns the files below the bundle's top folder, with every folder above them, in order.
func (b *plannedBundle) entries(files []manifest.File) []manifest.File {
	all := map[string]manifest.File{}
	for _, f := range files {
		f.Path = path.Join("/", b.wrapIn, f.Path)
		if !f.Mode.IsDir() {
			all[f.Path] = f
			f.Path = path.Dir(f.Path)
		}
		for dir := f.Path; dir != "/"; dir = path.Dir(dir) {
			all[dir] = manifest.File{Path: dir, Mode: fs.ModeDir | 0o755}
		}
	}
	return slices.SortedFunc(maps.Values(all), func(a, b manifest.File) int { return cmp.Compare(a.Path, b.Path) })
}
