package config

import (
	"bytes"
	"cmp"
	"io"
	"io/fs"
	"maps"
	"path"
	"path/filepath"
	"regexp"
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
	format      string
	wrapIn      string
	date        time.Time
	isSelected  bool
	tree        tree
	programDirs []string // of each member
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
		if !t.taken.takeChosenFile(wanted.Name, t.String(), nameKey.At) {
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
	name, ok := s.expand(nameKey)
	name = strings.TrimSpace(name)
	_, named := cutBundleFormat(name)
	b := &plannedBundle{format: cmp.Or(s.text(keys.Format), named, usual)}
	if b.format != bundle.TarGz && b.format != bundle.Zip {
		s.problem(keys.Format.At, "a bundle's format is tar.gz or zip, not %q", b.format)
		return b, false
	}
	b.wrapIn = s.folderInside(keys.WrapIn)
	b.date, _ = s.project.date() // annotations reports its error
	if named == "" {
		s.checkNoOtherFormat(name, nameKey.At)
		name += "." + b.format
	} else if named != b.format {
		s.problem(nameKey.At, `%s is not the name of a %s; leave out its extension, or "format"`, name, b.format)
	}
	b.File = record.NamedFile(name, record.KindBundle)
	b.Component = s.name
	b.Platform = s.platform.AnyOSVersion()
	b.Make = b.content
	b.tree = newTree(name)
	return b, ok
}

var packedExtension = regexp.MustCompile(`(?i)\.(tar|tgz|txz|tbz2?|tzst|gz|xz|bz2|zst|lz4|7z|zip)$`)

// checkNoOtherFormat is for a name that is about to get its extension. It keeps app.tar.xz from becoming
// app.tar.xz.tar.gz.
func (s scope) checkNoOtherFormat(name string, at Position) {
	if packedExtension.MatchString(name) {
		const cure = `leave the extension out, or make the file with "derive"`
		s.problem(at, "Viaduct cannot pack %s as its extension says; %s", name, cure)
	}
}

// folderInside expands a key that names a folder inside a bundle. It returns "" for the top.
func (s scope) folderInside(key text) string {
	folder := strings.TrimPrefix(strings.Trim(s.text(key), "/"), "./")
	if folder != "" && (!fs.ValidPath(folder) || strings.Contains(folder, `\`)) {
		s.problem(key.At, "%q cannot be a folder inside a bundle", folder)
	}
	if _, isFlag := parseFlag(folder); isFlag {
		s.problem(key.At, `this is the name of a folder, such as "{{.Name}}-{{.Version}}"`)
	}
	if folder == "." {
		return ""
	}
	return folder
}

// take adds a component's programs and files.
func (b *plannedBundle) take(s scope, member Target, at Position, settings PerPlatform) {
	if len(member.Programs) == 0 {
		return
	}
	member.Programs = slices.Clone(member.Programs)
	s.programs(&member, at, settings)
	b.Members = append(b.Members, Target{Target: member.Target, Programs: member.Programs, Toolchain: member.Toolchain})
	dir := s.folderInside(settings.Bundle.ProgramDir)
	b.programDirs = append(b.programDirs, dir)
	for _, program := range member.Programs {
		b.tree.claimProgram(s, program, dir, dir)
		if program.HasHeader {
			b.library = path.Base(program.Path)
		}
	}
	for _, item := range settings.Bundle.Files {
		src, ok := s.expand(item.Src)
		place := s.placeInBundle(item, src)
		place.Foreign = item.Foreign.On
		switch {
		case !item.Src.set() && item.Dst.set():
			b.tree.addFolder(place.Dst)
		case ok:
			b.tree.add(s, fileItem{at: item.At, src: src, place: place, ignored: item.Ignored})
		}
	}
	b.tree.checkFolders(s, at)
	if b.Platform.OS == "windows" {
		b.checkForWindows(s, at)
		return
	}
	for _, f := range b.tree.linked() {
		if f.Link != "" {
			b.link = f.Path[1:]
		}
	}
}

func (b *plannedBundle) checkForWindows(s scope, at Position) {
	files := b.tree.copies()
	for name := range b.tree.origins {
		files = append(files, manifest.File{Path: name})
	}
	var paths []string
	for _, f := range b.entries(files) {
		paths = append(paths, f.Path)
	}
	if err := bundle.CheckForWindows(paths); err != nil {
		s.project.fileProblem(at, "in %s, %v", b.Name, err)
	}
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
	files := b.tree.linked()
	if b.Platform.OS == "windows" { // where making a link takes a privilege
		files = b.tree.copies()
	}
	contents := bundle.Describe(files)
	contents.Folder = b.wrapIn
	hashes := map[string]string{} // by the paths in the bundle
	for i, member := range b.Members {
		for j, bin := range m.Members[i] {
			program := member.Programs[j]
			name := path.Join(b.programDirs[i], path.Base(program.Path))
			files = append(files, manifest.File{Path: name, Mode: 0o755, Size: bin.Size, Open: bin.Open})
			hashes[path.Join("/", b.wrapIn, name)] = bin.Digest.Hex
			held := record.HeldProgram{Path: name, Digest: bin.Digest, Component: member.Component}
			contents.Programs = append(contents.Programs, held)
			if program.HasHeader {
				files = append(files, fileOf(program.HeaderName(name), bin.Header))
			}
		}
	}
	entries := b.entries(files)
	isOutside := func(f manifest.File) bool { return !strings.HasPrefix(f.Path, entries[0].Path+"/") }
	contents.InOneFolder = entries[0].Mode.IsDir() && !slices.ContainsFunc(entries[1:], isOutside)
	for _, f := range entries {
		if hashes[f.Path] != "" || !f.Mode.IsRegular() {
			continue
		}
		var err error
		hashes[f.Path], err = hashOf(f.Open)
		if err != nil {
			return Content{}, err
		}
	}
	return Content{
		Key:      cache.Key("bundle", bundle.Compression(), b.format, b.date, entries, hashes),
		Write:    func(w io.Writer) error { return bundle.Write(w, b.format, entries, b.date) },
		Contents: &contents,
	}, nil
}

// fileOf returns a file whose content is in memory.
func fileOf(name string, content []byte) manifest.File {
	open := func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(content)), nil }
	return manifest.File{Path: name, Mode: 0o644, Size: int64(len(content)), Open: open}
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
