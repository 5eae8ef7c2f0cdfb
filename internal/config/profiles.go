package config

import (
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"
)

func (p *Project) checkProfile(name *yaml.Node, profile TopLevel) {
	if !namePattern.MatchString(name.Value) {
		p.problems.Add(positionOf(name), "profile %q: %s", name.Value, nameRule)
	}
	if changesBuild(profile) && (profile.Tags == nil || profile.Markers == nil) {
		p.problems.Add(positionOf(name), "profile %s changes what is built, so it must set its own tags and markers\n"+
			"  otherwise it could pass for the full release; [] means none", name.Value)
	}
}

func changesBuild(profile TopLevel) bool {
	return profile.Platforms != nil || profile.Components != nil || !reflect.ValueOf(profile.Defaults).IsZero()
}

// profileShares reports whether a profile with other content uses one of the full release's names.
func (s scope) profileShares(name string, plain list) bool {
	return s.project.profileChangesBuild && slices.ContainsFunc(plain, func(t text) bool {
		value, err := s.try(t.Value)
		return err == nil && strings.TrimSpace(value) == name
	})
}

// ProfileNames returns them in order, for shell completion.
func (p *Project) ProfileNames() []string { return p.profileNames }
