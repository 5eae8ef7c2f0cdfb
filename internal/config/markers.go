package config

import (
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/viaduct-build/viaduct/internal/record"
)

// DefaultMarker is the marker that a release moves if build.yaml lists no markers.
const DefaultMarker = "latest-ci.txt"

// MarkerNames returns the markers that a release from this checkout would move.
func (p *Project) MarkerNames() (names []string, err error) {
	for _, t := range markerNames(p.settings) {
		if name, _ := p.top().expandName(t); name != "" {
			names = append(names, name)
		}
	}
	return names, p.err()
}

// FinalMarkerNames returns the markers that a final release would move. It skips names that cannot be expanded.
func (p *Project) FinalMarkerNames() (names []string) {
	for _, t := range markerNames(p.settings) {
		name, err := scope{project: p, supposedFinal: true}.try(t.Value)
		name = strings.TrimSpace(name)
		if err == nil && CheckMarkerName(name) == nil {
			names = append(names, name)
		}
	}
	return names
}

func (p *Project) markers(version string) []record.Marker {
	markers := []record.Marker{}
	for _, m := range markersOr(p.settings.Markers) {
		if !m.Name.set() {
			p.problems.Add(m.At, "a marker needs a name")
		}
		name, named := p.top().expandName(m.Name)
		if !named || name == "" || version == "" {
			continue
		}
		branch, ok := p.top().branchOf(m.Branch)
		if !ok {
			continue
		}
		content, ok := p.top().expand(m.Content.or("{{.Version}}\n", m.At))
		if ok && p.top().skipsForNoBranch(m.Content, content) {
			continue
		}
		first, _, _ := strings.Cut(name, "/")
		switch err := CheckMarkerName(name); {
		case err != nil && strings.Contains(m.Name.Value, ".Git.Branch"):
			p.problems.Add(m.Name.At, "%v\n  .Git.Branch is empty in a detached checkout; .Branch asks the CI too", err)
		case err != nil:
			p.problems.Add(m.Name.At, "%v", err)
		case first == version || path.Base(name) == "release.json" || slices.Contains(reservedInDist, first):
			p.problems.Add(m.Name.At, "marker %q has a path that Viaduct uses for the release itself", name)
		case slices.ContainsFunc(markers, func(other record.Marker) bool { return nested(other.Name, name) }):
			p.problems.Add(m.Name.At, "two markers are named %q, or one is a folder of the other", name)
		case p.top().profileShares(name, markerNames(p.plain)):
			p.problems.Add(m.Name.At, "profile %s changes what is built, "+
				"so it cannot move the full release's marker %q", p.options.Profile, name)
		case ok && record.MarkedVersion(content) != version:
			p.problems.Add(m.Content.At, `a marker's content must end in the version, after a "/" or alone, `+
				"so that it can be read back; this is %q", content)
		}
		markers = append(markers, record.Marker{Name: name, Content: content, Branch: branch, Preview: m.Preview.On})
	}
	return markers
}

func nested(a, b string) bool { return strings.HasPrefix(a+"/", b+"/") || strings.HasPrefix(b, a+"/") }

// CheckMarkerName refuses a name that is not a plain relative path in the store.
func CheckMarkerName(name string) error {
	forbidden := func(r rune) bool { return r < ' ' || r == '\\' }
	if fs.ValidPath(name) && !strings.HasPrefix(name, ".") && !strings.ContainsFunc(name, forbidden) {
		return nil
	}
	var problems Problems
	problems.Add(Position{}, "%q cannot name a marker: use a relative path such as ci/latest.txt, "+
		`with no empty part and no leading "."`, name)
	return problems.Err("")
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
