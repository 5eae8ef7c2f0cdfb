package record

import (
	"cmp"
	"maps"
	"slices"
)

// Branching says which tags only one branch moves. A marker carries its own.
type Branching struct {
	TagBranches map[string]string `json:"tagBranches,omitempty"` // by tag
	// OffBranch holds the markers that this commit may not move, since it is not on their branches.
	OffBranch []Marker `json:"offBranchMarkers,omitempty"`
}

// NamedBranches returns every branch that one of the spec's names belongs to.
func (s Spec) NamedBranches() []string {
	branches := slices.Collect(maps.Values(s.TagBranches))
	for _, m := range s.Markers {
		if m.Branch != "" {
			branches = append(branches, m.Branch)
		}
	}
	for _, f := range s.GitFiles() {
		if f.Branch != "" {
			branches = append(branches, f.Branch)
		}
	}
	slices.Sort(branches)
	return slices.Compact(branches)
}

// OnItsBranches returns the spec without the names of those branches that the commit is not known to be on.
func (s Spec) OnItsBranches() Spec {
	isOff := func(branch string) bool { return branch != "" && !s.IsOn[branch] }
	kept := s.withoutTags(func(tag string) bool { return isOff(s.TagBranches[tag]) })
	kept, _ = kept.withoutGitFiles(func(f GitFile) bool { return isOff(f.Branch) })
	kept.Markers = nil
	for _, m := range s.Markers {
		m.Branch = cmp.Or(m.Branch, s.OffDefault)
		if isOff(m.Branch) || s.OffDefault != "" {
			kept.OffBranch = append(kept.OffBranch, m)
		} else {
			kept.Markers = append(kept.Markers, m)
		}
	}
	return kept
}

// withoutTags returns the spec less some tags of its indexes, their images and its artifacts.
func (s Spec) withoutTags(isUnwanted func(tag string) bool) Spec {
	filter := func(c ComponentSpec) ComponentSpec {
		c.Tags = slices.DeleteFunc(slices.Clone(c.Tags), isUnwanted)
		c.Targets = cloneEach(c.Targets, func(t TargetSpec) TargetSpec {
			t.ArchTags = slices.DeleteFunc(slices.Clone(t.ArchTags), func(n Name) bool { return isUnwanted(n.Tag) })
			return t
		})
		return c
	}
	s.Components = cloneEach(s.Components, filter)
	s.Payload = cloneOptional(s.Payload, filter)
	s.Templates.Artifacts = cloneEach(s.Templates.Artifacts, func(a ArtifactSpec) ArtifactSpec {
		a.Tags = slices.DeleteFunc(slices.Clone(a.Tags), isUnwanted)
		return a
	})
	return s
}

// Marker returns the release's marker of that name, and whether the release may move it.
func (r *Release) Marker(name string) (m Marker, listed, onBranch bool) {
	for i, m := range slices.Concat(r.Markers, r.OffBranch) {
		if m.Name == name {
			return m, true, i < len(r.Markers)
		}
	}
	return Marker{}, false, false
}
