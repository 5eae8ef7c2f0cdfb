package scaffold

import (
	"cmp"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/viaduct-build/viaduct/internal/compile/dockerfile"
	"github.com/viaduct-build/viaduct/platforms"
)

// dockerImage returns the index as one component, or none. One that lacked a platform would be worse than none.
func (g goreleaser) dockerImage(i *index, binaries []binary) []*published {
	p := &published{line: i.line, names: g.imageNames(i.names)}
	var variants []variant
	for _, m := range i.members {
		name := path.Clean(cmp.Or(g.one(g.words, m.node, "dockerfile"), "Dockerfile"))
		settings, err := g.memberKeys(name, m, binaries)
		if err != nil {
			g.loseDockerfile(name, err)
			return nil
		}
		settings.Image.ArchTags = g.archTags(m, p.names)
		variants = widen(variants, variant{platforms: []string{m.platform}, keys: settings})
		p.variant = cmp.Or(variantOf(name), strings.TrimPrefix(m.platform, "linux/"))
	}
	p.component = join(variants)
	return []*published{p}
}

// What GoReleaser puts before a program's name in the context of "dockers_v2".
var platformFolder = regexp.MustCompile(`^(` + regexp.QuoteMeta(dockerfile.TargetPlatform) + `|linux/[^/]+(/v\d)?)/`)

func (g goreleaser) memberKeys(name string, m member, binaries []binary) (keys, error) {
	source, err := g.readDockerfile(name)
	if err != nil {
		return keys{}, err
	}
	source.target = m.target
	source.args = byName(textsOf(g.translate(g.words, m.args...)))
	source.prebuilt = func(copied string) (built, bool) {
		pattern := platformFolder.ReplaceAllString(copied, "")
		found := slices.DeleteFunc(slices.Clone(binaries), func(b binary) bool {
			matches, _ := path.Match(pattern, b.file)
			return !matches || !takes(m.node, b) || !slices.Contains(b.platforms, m.platform)
		})
		if len(found) != 1 {
			return built{}, false
		}
		return found[0].built, true
	}
	// GoReleaser's context has the programs, their OS packages and "extra_files", and not the project.
	extras := extraFiles(texts(m.node, "extra_files"))
	var wider []dockerfile.Source
	for _, s := range source.Sources(source.args) {
		_, isProgram := source.prebuilt(s.Path)
		switch {
		case isProgram || extras.cover(s.Path):
		case s.Path != "." && extras.within(file{Src: s.Path}) != nil:
			wider = append(wider, s)
		default:
			return keys{}, obstacle(s.Line, "it copies %s, which is neither one program for %s nor an extra file",
				s.Written, m.platform)
		}
	}
	settings, _, err := g.convert(source)
	settings.Image.Files = extras.narrow(settings.Image.Files)
	if settings.Dockerfile.File != "" && wider != nil {
		const tooMuch = "it would copy all of %s; name only the extra files there"
		return keys{}, obstacle(wider[0].Line, tooMuch, wider[0].Written)
	}
	settings.Image.Labels = g.over(settings.Image.Labels, m.labels)
	settings.Image.Annotations = g.annotations(m.annotations)
	return settings, err
}

// over lays NAME=value templates over a map.
func (g goreleaser) over(under map[string]string, settings []value) map[string]string {
	over := byName(textsOf(g.translate(g.words, settings...)))
	if under == nil {
		return over
	}
	maps.Copy(under, over)
	return under
}

var annotationLevel = regexp.MustCompile(`^((index|manifest)[\w-]*,?)+:`)

func (g goreleaser) annotations(settings []value) map[string]string {
	var kept []value
	for _, s := range settings {
		s.text = annotationLevel.ReplaceAllString(s.text, "")
		if strings.HasPrefix(s.text, "org.opencontainers.image.version=") {
			g.drop(s.line, "this annotation; Viaduct sets it to the release's version")
			continue
		}
		kept = append(kept, s)
	}
	return g.over(nil, kept)
}

var onlyIf = regexp.MustCompile(`^(\{\{if .*?\}\})(.*)\{\{end\}\}$`)

// archTags keeps the names of one platform's image. They go below the same registries as the index.
func (g goreleaser) archTags(m member, ofIndex []imageName) (items []string) {
	p, _ := platforms.Parse(m.platform) // the plan refuses one that is none
	slug := regexp.MustCompile(`\b` + regexp.QuoteMeta(p.Slug()) + `\b`)
	for _, name := range g.imageNames(m.names) {
		if !slices.ContainsFunc(ofIndex, func(other imageName) bool { return other.repository == name.repository }) {
			g.drop(name.line, `the name %s:%s; see "image.archTags"`, name.repository, name.tag)
			continue
		}
		tag := slug.ReplaceAllString(name.tag, "{{.Slug}}")
		item := ":" + tag
		if parts := onlyIf.FindStringSubmatch(tag); parts != nil && parses(parts[2]) {
			item = parts[1] + ":" + parts[2] + "{{end}}" // a lone colon would be an error
		}
		item, _ = guard(item) // as the index's tag is, which has the note
		items = union(items, []string{item})
	}
	return items
}
