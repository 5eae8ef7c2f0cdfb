package config

import (
	"cmp"
	"context"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/viaduct-build/viaduct/internal/artifact/render"
	"github.com/viaduct-build/viaduct/internal/forge"
	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/sys/disk"
	"github.com/viaduct-build/viaduct/internal/version"
)

// notesSources returns what the notes are made from. Their templates are expanded once the digests are known.
func (p *Project) notesSources(ctx context.Context, gitTag string) record.Tree {
	keys := p.settings.Forge.Notes
	sources := record.Tree{}
	for name, key := range map[string]text{record.NotesHeader: keys.Header, record.NotesFooter: keys.Footer} {
		if key.set() {
			sources[name] = []byte(key.Value)
		}
	}
	file, ok := p.top().expand(keys.File)
	if keys.File.set() && ok {
		name := record.NotesName
		if strings.HasSuffix(file, ".tmpl") {
			name = record.NotesTemplate
		}
		sources[name], _ = p.textFile(file, keys.File.At)
	}
	if len(sources) == 1 && sources[record.NotesName] != nil { // nothing asks for git's history
		return sources
	}
	history := p.history(ctx, gitTag)
	if len(sources) > 0 {
		sources[record.NotesPrevious] = []byte(history.Since)
	}
	if !keys.File.set() {
		sources[record.NotesName] = []byte(forge.Changes(history, p.groups(keys.Groups)))
	}
	return sources
}

func (p *Project) history(ctx context.Context, gitTag string) version.History {
	prefix := p.settings.GitTagPrefix.Value
	span := version.Span{Prefix: prefix, Version: strings.TrimPrefix(gitTag, prefix), Paths: p.notesPaths(ctx)}
	for _, key := range p.settings.Forge.Notes.Exclude {
		span.Exclude = append(span.Exclude, p.pattern(key))
	}
	history, err := version.ReadHistory(ctx, p.Dir, span, p.options.Environ)
	if err != nil {
		p.problems.Add(Position{}, "%v", err)
	}
	if history.Shallow {
		p.warn(Position{}, "this clone is shallow, so the notes may lack commits; run git fetch --tags --unshallow")
	}
	return history
}

// pattern compiles a regular expression, which is no template.
func (p *Project) pattern(key text) *regexp.Regexp {
	if key.Value == "" {
		p.problems.Add(key.At, "this pattern is empty, and so would match every commit; take it out")
	}
	re, err := regexp.Compile(key.Value)
	if err != nil {
		p.problems.Add(key.At, "%v", err)
		return regexp.MustCompile("")
	}
	return re
}

func (p *Project) groups(items []notesGroup) (groups []forge.Group) {
	for _, keys := range items {
		g := forge.Group{Title: p.top().line(keys.Title)}
		if g.Title == "" {
			p.problems.Add(keys.At, `a group needs a "title"`)
		}
		if keys.Match.set() {
			g.Match = p.pattern(keys.Match)
		}
		groups = append(groups, g)
	}
	return groups
}

// checkNotesKeys finds mistakes in every build, and not only in that of a tag.
func (p *Project) checkNotesKeys() {
	keys := p.settings.Forge.Notes
	p.groups(keys.Groups)
	for _, key := range keys.Exclude {
		p.pattern(key)
	}
	if keys.File.set() && len(keys.Groups)+len(keys.Exclude)+len(keys.Paths) > 0 {
		const both = `"file" replaces the list of commits, so it takes no "groups", "exclude" or "paths"`
		p.problems.Add(keys.File.At, both)
	}
}

// notesPaths returns git's pathspecs for the commits that the notes list, or nil for all.
func (p *Project) notesPaths(ctx context.Context) (paths []string) {
	keys := p.settings.Forge.Notes.Paths
	for _, key := range keys {
		paths = append(paths, p.pathspecs(key)...)
	}
	if keys != nil || p.settings.GitTagPrefix.Value == "" {
		return paths
	}
	root := disk.Real(checkoutRoot(p.Dir))
	modules, err := version.ModulesOf(ctx, root, p.options.Environ)
	if err != nil {
		p.problems.Add(Position{}, "%v", err)
	}
	return modulePaths(modules, p.componentFolders(root))
}

// pathspecs spells a file, a folder or a glob for git. Unless told otherwise, git lets "*" match a slash.
func (p *Project) pathspecs(key text) (specs []string) {
	name := filepath.ToSlash(p.top().text(key))
	file := p.path(p.Dir, name)
	if _, err := os.Lstat(file); err == nil {
		return []string{":(literal)" + name}
	}
	if !IsGlob(name) {
		p.problems.Add(key.At, "there is no file or folder %s%s", name, siblingHint(file, name))
		return nil
	}
	name = strings.TrimSuffix(name, "/")
	folder, glob := doublestar.SplitPattern(name)
	if matches, _ := doublestar.Glob(os.DirFS(p.path(p.Dir, folder)), glob, doublestar.WithNoFollow()); matches == nil {
		p.problems.Add(key.At, "%s matches no file or folder", name)
		return nil
	}
	for _, one := range withoutBraces(name) {
		specs = append(specs, ":(glob)"+one, ":(glob)"+one+"/**")
	}
	return specs
}

var innerBraces = regexp.MustCompile(`\{([^{}]*)\}`)

// withoutBraces returns a glob for each choice in {a,b}, which git does not know.
func withoutBraces(glob string) (globs []string) {
	at := innerBraces.FindStringSubmatchIndex(glob)
	if at == nil {
		return []string{glob}
	}
	for choice := range strings.SplitSeq(glob[at[2]:at[3]], ",") {
		globs = append(globs, withoutBraces(glob[:at[0]]+choice+glob[at[1]:])...)
	}
	return globs
}

// componentFolders returns the folder from which each target is built, from the top of the checkout.
func (p *Project) componentFolders(root string) (folders []string) {
	for _, c := range p.components() {
		for _, platform := range c.platforms {
			s, settings := c.on(platform.Platform)
			dir, _ := s.try(cmp.Or(settings.Go.Dir.Value, settings.Dockerfile.Context.Value))
			main, _ := s.try(settings.Go.Main.Value)
			folder := p.path(p.Dir, dir)
			if isDir(p.path(folder, main)) {
				folder = p.path(folder, main)
			}
			if below, err := filepath.Rel(root, disk.Real(folder)); err == nil && filepath.IsLocal(below) {
				folders = append(folders, filepath.ToSlash(below))
			}
		}
	}
	return folders
}

// modulePaths returns pathspecs for the modules that hold the folders, without the other modules inside those.
func modulePaths(modules, folders []string) (paths []string) {
	var ours []string
	for _, folder := range folders {
		module := folder
		for module != "." && !slices.Contains(modules, module) {
			module = path.Dir(module)
		}
		if !slices.Contains(modules, module) {
			module = folder
		}
		if !slices.Contains(ours, module) {
			ours = append(ours, module)
			paths = append(paths, ":(top,literal)"+strings.TrimSuffix(module, "."))
		}
	}
	for _, other := range modules {
		holdsOurs := func(module string) bool { return other == "." || strings.HasPrefix(module+"/", other+"/") }
		if !slices.ContainsFunc(ours, holdsOurs) && !strings.Contains("/"+other+"/", "/testdata/") {
			paths = append(paths, ":(top,literal,exclude)"+other)
		}
	}
	return paths
}

// tryNotes returns the notes of a release that is not built yet.
func (p *Project) tryNotes(sources record.Tree, sketch *record.Release, page record.Page) string {
	keys := p.settings.Forge
	notes, err := render.Notes(sources, sketch, page)
	switch {
	case err != nil:
		p.fileProblem(keys.At, "the notes: %v", err)
	case utf8.RuneCountInString(notes) > forge.LongestNotes:
		name := cmp.Or(keys.Notes.File.Value, "the text of the notes")
		at := keys.Notes.File.or("", keys.At).At
		p.fileProblem(at, "%s has more than %d characters, the limit", name, forge.LongestNotes)
	}
	return notes
}

// shownNotes returns the notes that the version has, or would have once it is tagged.
func (p *Project) shownNotes(ctx context.Context, sketch *record.Release) string {
	page := record.Page{
		Tag:        cmp.Or(p.gitTagFor(sketch.Version), p.settings.GitTagPrefix.Value+sketch.Version),
		ListImages: !p.settings.Forge.Notes.File.set(),
	}
	return p.tryNotes(p.notesSources(ctx, page.Tag), sketch, page)
}
