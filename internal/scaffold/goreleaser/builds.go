package goreleaser

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/viaduct-build/viaduct/internal/scaffold/conf"
	"github.com/viaduct-build/viaduct/internal/scaffold/dialect"
	"github.com/viaduct-build/viaduct/internal/scaffold/draft"
	"github.com/viaduct-build/viaduct/internal/sys/yamlfile"
)

// binary is one program of a build, on a group of platforms that share their settings.
type binary struct {
	draft.BuiltProgram
	id        string
	line      int
	platforms []string
	words     dialect.Vocabulary
}

// name returns the name for the binary's component.
func (b binary) name() string {
	if strings.Contains(b.File, "{{") {
		return b.Program.Name()
	}
	return b.File
}

var buildKeys = append(strings.Fields(`id builder dir main binary env flags ldflags tags gcflags asmflags buildmode
	goos goarch ignore targets skip overrides mod_timestamp`), variantKeys...)

func (g migration) binariesOf(b *yaml.Node) (all []binary) {
	if conf.Text(b, "skip") == "true" {
		return nil
	}
	if builder := cmp.Or(conf.Text(b, "builder"), "go"); builder != "go" {
		g.Drop(b.Line, "this build, since its builder is %s", builder)
		return nil
	}
	if skip := conf.Text(b, "skip"); strings.Contains(skip, "{{") {
		g.Drop(conf.LineOf(b, "skip"), "skip: %s; the build is kept", skip)
	}
	g.DropOthers("builds[].", b, buildKeys...)
	file := cmp.Or(g.translateKey(g.words, b, "binary"), g.project)
	if strings.Contains(dialect.Action.ReplaceAllString(file, ""), "/") {
		g.Drop(conf.LineOf(b, "binary"), "the folder in %s; the program is now at the top of its bundle", file)
	}
	for _, p := range g.programsOf(b) {
		one := binary{id: cmp.Or(conf.Text(b, "id"), g.project), line: b.Line, platforms: g.targets(b), words: g.words}
		one.Program, one.File = p, path.Base(file)
		if strings.HasSuffix(conf.Text(b, "main"), "...") {
			one.File = p.Name()
		}
		if !dialect.Condition.MatchString(one.File) {
			one.words = g.words.With(".Binary", dialect.AsPipe(one.File))
		}
		all = append(all, g.withOverrides(one, b)...)
	}
	return all
}

// withOverrides splits off each platform that has settings of its own.
func (g migration) withOverrides(all binary, b *yaml.Node) (parts []binary) {
	for _, o := range yamlfile.Items(b, "overrides") {
		g.DropOthers("builds[].overrides[].", o, buildKeys...)
		platform := platformOf(o)
		if !slices.Contains(all.platforms, platform) {
			g.Drop(o.Line, "this override, which matches none of the build's platforms")
			continue
		}
		all.platforms = slices.DeleteFunc(slices.Clone(all.platforms), func(p string) bool { return p == platform })
		part := all
		part.platforms = []string{platform}
		part.Settings = g.settings(all.words, b, o)
		parts = append(parts, part)
	}
	if len(all.platforms) == 0 {
		return parts
	}
	all.Settings = g.settings(all.words, b, nil)
	return append([]binary{all}, parts...)
}

func (g migration) programsOf(b *yaml.Node) []draft.Program {
	main := g.translateKey(g.words, b, "main")
	top, isPattern := strings.CutSuffix(path.Join(conf.Text(b, "dir"), main), "...")
	if !isPattern {
		return g.program(conf.Text(b, "dir"), main, b.Line)
	}
	module, _ := draft.Locate(g.Root, path.Clean(top))
	// Search with a throwaway draft, since the search adds notes about the whole project.
	programs, err := (&draft.Draft{Root: g.Root}).FindPrograms()
	programs = slices.DeleteFunc(programs, func(p draft.Program) bool {
		return p.Dir != module.Dir || !strings.HasPrefix(p.Folder()+"/", top)
	})
	if err != nil || len(programs) == 0 {
		g.Drop(b.Line, "this build, since no main package was found in %s", main)
	}
	return programs
}

// program returns the main package that a build names, as a list of one or none.
func (g migration) program(dir, main string, line int) []draft.Program {
	if module, ok := draft.Locate(g.Root, path.Clean(dir)); ok {
		if rest, isImportPath := strings.CutPrefix(main+"/", module.ImportPath+"/"); isImportPath {
			main = rest
		}
	}
	p, ok := draft.Locate(g.Root, draft.PackageFolder(dir, main))
	if !ok {
		g.Drop(line, "this build, which is in no Go module")
		return nil
	}
	return []draft.Program{p}
}

const defaultLdflags = "-s -w -X main.version={{.Version}} -X main.commit={{.Commit}} -X main.date={{.Date}}"

// settings returns a build's Go settings. The keys of over, an override or an item of "kos", take precedence.
func (g migration) settings(words dialect.Vocabulary, b, over *yaml.Node) (s draft.GoSettings) {
	env := slices.Clone(g.env)
	for _, setting := range append(conf.Values(b, "env"), conf.Values(over, "env")...) {
		env = append(env, g.Translate(words, setting)...)
		words = words.WithEnv([]conf.Value{setting})
	}
	s.Env, s.Cgo = g.GoEnv(env)
	either := func(key string, otherwise ...string) []string {
		chosen := conf.FirstOf(conf.Values(over, key), conf.Values(b, key), conf.Defaults(otherwise...))
		return conf.TextsOf(g.Translate(words, chosen...))
	}
	s.Ldflags = either("ldflags", defaultLdflags)
	if strings.Contains(strings.Join(s.Ldflags, " "), ".Git.Branch") {
		const twice = "the branch in ldflags; remove it, or the runs for a tag and for its branch will conflict"
		g.Drop(conf.LineOf(b, "ldflags"), twice)
	}
	s.Tags = either("tags")
	s.TakeFlags(either("flags"))
	for _, key := range []string{"gcflags", "asmflags", "buildmode"} {
		for _, flags := range either(key) {
			s.Flags = append(s.Flags, "-"+key+"="+flags)
		}
	}
	if !slices.ContainsFunc(env, func(v conf.Value) bool { return strings.HasPrefix(v.Text, "CGO_ENABLED=") }) {
		g.Drop(b.Line, `cgo, which GoReleaser left on for native builds; it is now off, see "go.cgo"`)
	}
	if conf.Get(over, "ldflags") == nil && conf.Get(b, "ldflags") == nil {
		g.Drop(b.Line, "-X main.builtBy=goreleaser, of the default ldflags")
	}
	return s
}

// includesBuild reports whether an archive or an image includes a binary's build.
func includesBuild(n *yaml.Node, b binary) bool {
	ids := conf.FirstOf(conf.Texts(n, "ids"), conf.Texts(n, "builds"))
	return ids == nil || slices.Contains(ids, b.id)
}

// itemsOrDefault returns a list's items. For an empty list, it returns one empty item, which stands for GoReleaser's
// defaults.
func itemsOrDefault(list *yaml.Node) []*yaml.Node {
	return conf.FirstOf(yamlfile.Items(list), []*yaml.Node{{}})
}
