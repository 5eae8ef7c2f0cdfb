package config

import (
	"slices"
	"strings"

	"github.com/viaduct-build/viaduct/internal/oci/registry"
)

func tagsOr(tags []tag) []tag {
	if tags == nil {
		return []tag{{Name: text{Value: "{{.Version}}"}}}
	}
	return tags
}

func tagNames(settings TopLevel) (names list) {
	for _, t := range tagsOr(settings.Tags) {
		names = append(names, t.Name)
	}
	return names
}

// releaseTags returns the config's tags, and then the extra ones.
func (s scope) releaseTags() []string {
	tags := s.tags(tagsOr(s.project.settings.Tags))
	for _, extra := range s.project.options.ExtraTags {
		tag := s.flagTag(extra)
		s.project.previewTags = append(s.project.previewTags, tag)
		if !slices.Contains(tags, tag) {
			tags = append(tags, tag)
		}
	}
	return tags
}

const movesSharedTag = "profile %s changes what is built, so it cannot move the full release's tag %q"

// tags expands a list of tags, and drops empty and repeated ones. It records each tag's branch in the project.
func (s scope) tags(items []tag) []string {
	p := s.project
	tags := []string{}
	for _, t := range items {
		if t.At.Line > 0 && !t.Name.set() {
			s.problem(t.At, "a tag needs a name")
		}
		raw, ok := s.expandName(t.Name)
		if !ok || raw == "" {
			continue
		}
		branch, ok := s.branchOf(t.Branch)
		if !ok {
			continue
		}
		if s.profileShares(raw, tagNames(p.plain)) && t.Name.set() {
			s.problem(t.Name.At, movesSharedTag, p.options.Profile, raw)
		}
		name := s.tag(raw, t.Name.At)
		if t.Preview.On {
			p.previewTags = append(p.previewTags, name)
		}
		if slices.Contains(tags, name) {
			if p.tagBranches[name] != branch {
				s.problem(t.At, "the tag %s is listed twice, with different branches", name)
			}
			continue
		}
		tags = append(tags, name)
		if branch != "" {
			p.tagBranches[name] = branch
		}
	}
	return tags
}

func (s scope) flagTag(raw string) string {
	if s.profileShares(raw, tagNames(s.project.plain)) {
		s.problem(Position{}, movesSharedTag, s.project.options.Profile, raw)
	}
	return s.tag(raw, Position{})
}

func (p *Project) withoutPlus(raw string) string {
	return strings.ReplaceAll(raw, "+", p.settings.TagPlus.or("_", Position{}).Value)
}

func (s scope) tag(raw string, at Position) string {
	tag := s.project.withoutPlus(raw)
	if err := registry.CheckTag(tag); err != nil {
		s.problem(at, "%v", err)
	}
	return tag
}
