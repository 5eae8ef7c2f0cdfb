package config

import (
	"cmp"
	"io/fs"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/registry"
	"github.com/viaduct-build/viaduct/internal/store"
)

// A name becomes part of file names and keys.
var namePattern = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]{0,99}$`)

const nameRule = `a name starts with a letter or digit, and goes on with at most 99 of those, ".", "_" or "-"`

// CheckVersion refuses a version that cannot name a release.
func CheckVersion(version string) error {
	var problems Problems
	checkVersion(&problems, version, Position{})
	return problems.Err("")
}

func checkVersion(problems *Problems, version string, at Position) bool {
	if slices.Contains(reservedInDist, version) {
		problems.Add(at, "%q cannot be a version: dist/ uses that name for something else", version)
		return false
	}
	ok := record.ValidVersion(version)
	if !ok {
		problems.Add(at, `%q cannot be a version: start with a letter or digit, and go on with at most 127 of those, ".", "_", "+" or "-"`, version)
	}
	return ok
}

var reservedInDist = []string{"oci", "attestations", "release.json", "shard.json"}

func (p *Project) top() scope { return scope{project: p} }

func (p *Project) findVersion() (string, bool) {
	if p.options.Version == "" && !p.settings.Version.set() {
		g, err := p.git()
		if err != nil {
			p.problems.Add(Position{}, "%v", err)
		}
		return g.Describe, err == nil && checkVersion(&p.problems, g.Describe, Position{})
	}
	version, at, ok := p.top().flagOr(p.options.Version, p.settings.Version)
	return version, ok && checkVersion(&p.problems, version, at)
}

func (p *Project) findRegistry() (string, bool) {
	prefix, at, ok := p.top().flagOr(cmp.Or(p.options.Registry, p.env["VIADUCT_REGISTRY"]), p.settings.Registry)
	// ko.local and kind.local are ko's words for a local daemon, and no hosts.
	if repo := p.env["KO_DOCKER_REPO"]; ok && prefix == "" && repo != "ko.local" && repo != "kind.local" {
		prefix, at = repo, Position{}
	}
	if prefix = strings.TrimRight(prefix, "/"); !ok || prefix == "" {
		return "", ok
	}
	if err := registry.CheckPrefix(prefix); err != nil {
		p.problems.Add(at, "%v", err)
		return "", false
	}
	return prefix, true
}

// findStore returns a URL or an absolute path, or "" for the default.
func (p *Project) findStore() string {
	location, at, ok := p.top().flagOr(p.options.Store, p.settings.Store)
	if !ok || location == "" {
		return ""
	}
	if err := store.CheckLocation(location); err != nil {
		p.problems.Add(at, "%v", err)
		return ""
	}
	switch {
	case !store.IsFolder(location):
		return location
	case p.options.Store == "":
		location = p.path(p.Dir, location)
	}
	if location, _ = filepath.Abs(location); location == p.Dist {
		return ""
	}
	return location
}

// Store returns where releases are kept: a URL or a folder.
func (p *Project) Store() (string, error) { return cmp.Or(p.findStore(), p.Dist), p.err() }

// Destination is the part of the Plan that says what to publish, and where.
// It has no components, and needs neither Go nor the variables of a build.
func (p *Project) Destination() (record.Plan, error) {
	plan := p.header()
	return plan, p.err()
}

func (p *Project) header() record.Plan {
	plan := record.Plan{ChecksumNewline: p.settings.ChecksumNewline.On || !p.settings.ChecksumNewline.Set}
	plan.Version, _ = p.version()
	g, err := p.git()
	if err != nil {
		p.problems.Add(Position{}, "%v", err)
	}
	plan.Commit, plan.CommitTime, plan.Edits = g.Commit, g.CommitTime, g.Edits
	plan.Profile, plan.Config = p.options.Profile, p.digest
	// A local build notes its destination for a later "publish", if it can, but does not need it.
	if p.options.Push || p.options.Registry != "" || p.expands(p.settings.Registry) {
		plan.Registry, _ = p.registry()
	}
	if p.options.Push || p.options.ReadsStore || p.options.Store != "" || p.expands(p.settings.Store) {
		plan.Store = p.findStore()
	} else {
		plan.StoreUnknown = true
	}
	return plan
}

func (p *Project) expands(t text) bool {
	_, err := p.top().try(t.Value)
	return err == nil
}

// DefaultMarker is the marker of a build.yaml that names none.
const DefaultMarker = "latest-ci.txt"

// MarkerNames returns the markers that a release from this checkout would move.
func (p *Project) MarkerNames() (names []string, err error) {
	for _, t := range markerNames(p.settings) {
		if name := strings.TrimSpace(p.top().text(t)); name != "" {
			names = append(names, name)
		}
	}
	return names, p.err()
}

func (p *Project) markers(version string) []record.Marker {
	markers := []record.Marker{}
	for _, m := range markersOr(p.settings.Markers) {
		if !m.Name.set() {
			p.problems.Add(m.At, "a marker needs a name")
		}
		name, named := p.top().expand(m.Name)
		if name = strings.TrimSpace(name); !named || name == "" || version == "" {
			continue
		}
		content, ok := p.top().expand(m.Content.or("{{.Version}}\n", m.At))
		first, _, _ := strings.Cut(name, "/")
		switch err := CheckMarkerName(name); {
		case err != nil:
			p.problems.Add(m.Name.At, "%v", err)
		case first == version || path.Base(name) == "release.json" || slices.Contains(reservedInDist, first):
			p.problems.Add(m.Name.At, "marker %q would stand where Viaduct writes the release itself", name)
		case slices.ContainsFunc(markers, func(other record.Marker) bool { return nested(other.Name, name) }):
			p.problems.Add(m.Name.At, "two markers are named %q, or one is a folder of the other", name)
		case p.top().profileShares(name, markerNames(p.plain)):
			p.problems.Add(m.Name.At, "profile %s changes what is built, so it cannot move the full release's marker %q", p.options.Profile, name)
		case ok && record.MarkedVersion(content) != version:
			p.problems.Add(m.Content.At, "a marker's content must end in the version, after a \"/\" or alone, so that it can be read back; this is %q", content)
		}
		markers = append(markers, record.Marker{Name: name, Content: content})
	}
	return markers
}

func nested(a, b string) bool { return strings.HasPrefix(a+"/", b+"/") || strings.HasPrefix(b, a+"/") }

// CheckMarkerName refuses a name that is no plain key below the store's root.
func CheckMarkerName(name string) error {
	if !fs.ValidPath(name) || strings.HasPrefix(name, ".") || strings.ContainsFunc(name, func(r rune) bool { return r < ' ' || r == '\\' }) {
		var problems Problems
		problems.Add(Position{}, `%q cannot name a marker: use a relative path such as ci/latest.txt, with no empty part and no leading "."`, name)
		return problems.Err("")
	}
	return nil
}

func markersOr(markers []marker) []marker {
	if markers == nil {
		return []marker{{Name: text{DefaultMarker, Position{Line: 1, Column: 1}}}}
	}
	return markers
}

func markerNames(settings TopLevel) (names list) {
	for _, m := range markersOr(settings.Markers) {
		names = append(names, m.Name)
	}
	return names
}

func tagsOr(tags list) list {
	if tags == nil {
		return list{{Value: "{{.Version}}"}}
	}
	return tags
}

// profileShares reports whether a profile with other content uses one of the full release's names.
func (s scope) profileShares(name string, plain list) bool {
	return s.project.profileChangesBuild && slices.ContainsFunc(plain, func(t text) bool {
		value, err := s.try(t.Value)
		return err == nil && strings.TrimSpace(value) == name
	})
}

// releaseTags returns the config's tags, and then the extra ones.
func (s scope) releaseTags() []string {
	tags := s.tags(tagsOr(s.project.settings.Tags))
	for _, extra := range s.project.options.ExtraTags {
		if tag := s.flagTag(extra); !slices.Contains(tags, tag) {
			tags = append(tags, tag)
		}
	}
	return tags
}

// tags expands a list of tags, less the empty and the repeated.
func (s scope) tags(templates list) []string {
	tags := []string{}
	for _, t := range templates {
		raw, ok := s.expand(t)
		if raw = strings.TrimSpace(raw); !ok || raw == "" {
			continue
		}
		if s.profileShares(raw, tagsOr(s.project.plain.Tags)) && t.set() {
			s.problem(t.At, "profile %s changes what is built, so it cannot move the full release's tag %q", s.project.options.Profile, raw)
		}
		if tag := s.tag(raw, t.At); !slices.Contains(tags, tag) {
			tags = append(tags, tag)
		}
	}
	return tags
}

func (s scope) flagTag(raw string) string {
	if s.profileShares(raw, tagsOr(s.project.plain.Tags)) {
		s.problem(Position{}, "profile %s changes what is built, so it cannot move the full release's tag %q", s.project.options.Profile, raw)
	}
	return s.tag(raw, Position{})
}

func (s scope) tag(raw string, at Position) string {
	tag := strings.ReplaceAll(raw, "+", s.project.settings.TagPlus.or("_", at).Value)
	if err := registry.CheckTag(tag); err != nil {
		s.problem(at, "%v", err)
	}
	return tag
}
