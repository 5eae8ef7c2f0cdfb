package config

import (
	"cmp"
	"io/fs"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/viaduct-build/viaduct/internal/bundle"
	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/manifest"
)

// Bundle is one that this run makes. It goes with its first component's target, whose job compiles all of its programs.
type Bundle struct {
	*record.BundleSpec
	Target  int // the index of that target in the plan
	Format  string
	WrapIn  string
	Date    time.Time
	Members []Target
	Files   map[string]manifest.File // by path, from a leading slash
}

// Entries returns the files and the programs, which are in the order of the members, with every folder above them.
func (b Bundle) Entries(programs []manifest.File) []manifest.File {
	all := map[string]manifest.File{}
	for _, f := range append(slices.Collect(maps.Values(b.Files)), programs...) {
		f.Path = path.Join("/", b.WrapIn, f.Path)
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

// bundler gathers targets into bundles.
type bundler struct {
	plan   *Plan
	taken  names
	byName map[string]*gathered
}

type gathered struct {
	Bundle
	selected bool
	origins  map[string]string // of each path in it
}

const defaultBundleName = "{{.Name}}_{{.Version}}_{{.OS}}_{{.Arch}}{{.Variant}}"

// add is called before the target joins the plan.
func (b *bundler) add(s scope, t Target, spec *record.TargetSpec, at Position, settings PerPlatform, selected bool) {
	keys := settings.Bundle
	nameKey := keys.Name.or(defaultBundleName, at)
	wanted, ok := s.bundle(keys, nameKey)
	if !ok {
		return
	}
	g := b.byName[wanted.Name]
	switch {
	case g == nil:
		if !b.taken.takeTopFile(wanted.Name, t.String(), nameKey.At) {
			return
		}
		g = &gathered{Bundle: wanted, selected: selected, origins: map[string]string{}}
		g.Target = len(b.plan.Targets)
		b.byName[wanted.Name] = g
		spec.Bundle = g.BundleSpec
		spec.Files = append(spec.Files, g.Name)
	case g.Platform != wanted.Platform:
		const cure = "put .OS, .Arch and .Variant into its name"
		s.problem(nameKey.At, "%s and %s both have the bundle %s; %s", g.Platform, wanted.Platform, g.Name, cure)
		return
	case slices.Contains(g.Components, s.name): // Windows versions share a binary
		return
	case g.WrapIn != wanted.WrapIn:
		s.problem(nameKey.At, `%s and %s share the bundle %s, and differ in "wrapIn"`, g.Components[0], s.name, g.Name)
	case selected && !g.selected && !s.project.options.Push:
		s.project.warn(Position{}, "%s is made with %s, which is not selected", g.Name, g.Components[0])
	}
	g.Components = append(g.Components, s.name)
	if g.selected {
		g.take(s, t, at, settings)
	}
}

// finish hands the plan the bundles that its targets make.
func (b *bundler) finish() {
	for _, name := range slices.Sorted(maps.Keys(b.byName)) {
		if g := b.byName[name]; g.selected {
			b.plan.Bundles = append(b.plan.Bundles, g.Bundle)
		}
	}
}

func (s scope) bundle(keys bundleSettings, nameKey text) (Bundle, bool) {
	usual := bundle.TarGz
	if s.platform.OS == "windows" {
		usual = bundle.Zip
	}
	b := Bundle{Format: cmp.Or(s.text(keys.Format), usual), Files: map[string]manifest.File{}}
	if b.Format != bundle.TarGz && b.Format != bundle.Zip {
		s.problem(keys.Format.At, "a bundle's format is tar.gz or zip, not %q", b.Format)
		return b, false
	}
	b.WrapIn = strings.Trim(s.text(keys.WrapIn), "/")
	if b.WrapIn != "" && (!fs.ValidPath(b.WrapIn) || strings.Contains(b.WrapIn, `\`)) {
		s.problem(keys.WrapIn.At, "%q cannot be a folder inside a bundle", b.WrapIn)
	}
	if _, isFlag := parseFlag(b.WrapIn); isFlag {
		s.problem(keys.WrapIn.At, `"wrapIn" is the name of a folder, such as "{{.Name}}-{{.Version}}"`)
	}
	b.Date, _ = s.project.date() // annotations reports its error
	name, ok := s.expand(nameKey)
	name = strings.TrimSuffix(strings.TrimSpace(name), "."+b.Format) + "." + b.Format
	b.BundleSpec = &record.BundleSpec{Name: name, Platform: s.platform}
	b.Platform.OSVersion = ""
	return b, ok
}

// take adds a component's programs and files.
func (g *gathered) take(s scope, member Target, at Position, settings PerPlatform) {
	if len(member.Programs) == 0 {
		return
	}
	member.Programs = slices.Clone(member.Programs)
	s.programs(&member, at, settings)
	g.Members = append(g.Members, member)
	for _, program := range member.Programs {
		g.claim(s, "/"+path.Base(program.Path), s.name+"'s program", program.At)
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
				g.claim(s, f.Path, src, item.At)
			}
			g.Files[f.Path] = f
		}
	}
	for name := range g.Files {
		for dir := path.Dir(name); dir != "/"; dir = path.Dir(dir) {
			if _, isFile := g.origins[dir]; isFile {
				s.project.fileProblem(at, "in %s, %s is both a file and a folder", g.Name, dir[1:])
			}
		}
	}
	for name, f := range g.Files {
		if _, isFile := g.origins[name]; isFile && f.Mode.IsDir() {
			s.project.fileProblem(at, "in %s, %s is both a file and a folder", g.Name, name[1:])
		}
	}
}

// claim lets components that share a bundle list the same file, as through "defaults".
func (g *gathered) claim(s scope, name, origin string, at Position) {
	if first, taken := g.origins[name]; taken && first != origin {
		s.project.fileProblem(at, "in %s, %s and %s both go to %s", g.Name, first, origin, name[1:])
	}
	g.origins[name] = origin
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
