package config

import (
	"cmp"
	"slices"
	"strings"

	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/sys/suggest"
	"github.com/viaduct-build/viaduct/platforms"
)

// pattern selects platforms. It is a platform whose Windows version may be left out, or an operating system alone.
type pattern platforms.Platform

func parsePattern(s string) (pattern, error) {
	if !strings.Contains(s, "/") {
		if p, err := platforms.Parse(s + "/amd64"); err == nil {
			return pattern{OS: p.OS, OSVersion: p.OSVersion}, nil
		}
	}
	p, err := platforms.Parse(s)
	return pattern(p), err
}

func (pat pattern) matches(p platforms.Platform) bool {
	return pat.OS == p.OS && cmp.Or(pat.OSVersion, p.OSVersion) == p.OSVersion &&
		(pat.Arch == "" || pat.Arch == p.Arch && pat.Variant == p.Variant)
}

func (p *Project) patterns(items list) (patterns []pattern) {
	for _, item := range p.top().words(items) {
		if pat, err := parsePattern(item.Value); err != nil {
			p.problems.Add(item.At, "%v", err)
		} else {
			patterns = append(patterns, pat)
		}
	}
	return patterns
}

func matchesAny(patterns []pattern, p platforms.Platform) bool {
	return slices.ContainsFunc(patterns, func(pat pattern) bool { return pat.matches(p) })
}

type selection struct {
	components []string
	patterns   []pattern
}

func (s selection) has(t record.Target) bool {
	return (len(s.components) == 0 || slices.Contains(s.components, t.Component)) &&
		(len(s.patterns) == 0 || matchesAny(s.patterns, t.Platform))
}

// selection returns the part that --component and --platform select. Each value must select something, so that no
// request is silently dropped.
func (p *Project) selection(components []resolved) selection {
	s := selection{components: p.options.Components}
	offered := func(s selection) (names []string) {
		for _, c := range components {
			for _, platform := range c.platforms {
				target := record.Target{Component: c.Name.Value, Platform: platform.Platform}
				if s.has(target) && !slices.Contains(names, platform.String()) {
					names = append(names, platform.String())
				}
			}
		}
		return names
	}
	for _, name := range s.components {
		if !slices.Contains(p.ComponentNames(), name) {
			p.problems.Add(Position{}, "%s has no component %q%s", p.File, name, suggest.Hint(name, p.ComponentNames()))
		}
	}
	all := offered(s)
	for _, item := range p.options.Platforms {
		pat, err := parsePattern(strings.TrimSpace(item))
		if err != nil {
			p.problems.Add(Position{}, "--platform: %v", err)
			continue
		}
		s.patterns = append(s.patterns, pat)
		if len(all) > 0 && len(offered(selection{s.components, []pattern{pat}})) == 0 {
			p.problems.Add(Position{}, "--platform: %s builds no selected component for %s\n  it has: %s",
				p.File, item, strings.Join(all, ", "))
		}
	}
	for _, name := range s.components {
		if p.err() == nil && len(offered(selection{[]string{name}, s.patterns})) == 0 {
			p.problems.Add(Position{}, "%s is not built for %s", name, strings.Join(p.options.Platforms, ", "))
		}
	}
	return s
}

func (p *Project) trialTags(plan *Plan) (tags []string) {
	for _, raw := range p.options.Tags {
		tag := p.top().flagTag(raw)
		hasTag := func(c record.ComponentSpec) bool { return slices.Contains(c.Tags, c.TrialTag(tag)) }
		if plan.Partial && slices.ContainsFunc(plan.Release.Components, hasTag) {
			p.problems.Add(Position{}, "--tag %s is one of the release's own tags, which a partial build never moves; "+
				"choose another", tag)
		}
		if branch := p.tagBranches[tag]; branch != "" {
			p.problems.Add(Position{}, "--tag %s is a tag that only releases from %s move; choose another", tag, branch)
		}
		if !slices.Contains(tags, tag) {
			tags = append(tags, tag)
		}
	}
	return tags
}
