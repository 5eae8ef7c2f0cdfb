package config

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/sys/disk"
)

func (p *Project) checkProfile(name *yaml.Node, profile TopLevel) {
	if !namePattern.MatchString(name.Value) {
		p.problems.Add(positionOf(name), "profile %q: %s", name.Value, nameRule)
	}
	if len(profile.GitRepos) > 0 {
		p.problems.Add(profile.GitRepos[0].At, `a profile cannot have "gitRepos", which only the full release writes`)
	}
	if changesBuild(profile) && (profile.Tags == nil || profile.Markers == nil) {
		p.problems.Add(positionOf(name), "profile %s changes what is built, so it must set its own tags and markers\n"+
			"  otherwise it could pass for the full release; [] means none", name.Value)
	}
}

// inheritedBy returns the top-level settings that a profile inherits. A profile does not inherit the release page, the
// charts, the artifacts, the assets or the git repositories. If it has another registry, it does not inherit the extra
// registries either.
func (p *Project) inheritedBy(profile TopLevel) TopLevel {
	inherited := p.plain
	inherited.Forge = forgeSettings{}
	inherited.Charts = nil
	inherited.Artifacts = nil
	inherited.Assets = nil
	inherited.GitRepos = nil
	if profile.Registry.set() && profile.Registry.Value != inherited.Registry.Value {
		inherited.ExtraRegistries = nil
	}
	return inherited
}

func changesBuild(profile TopLevel) bool {
	return profile.Platforms != nil || profile.Components != nil || !reflect.ValueOf(profile.Defaults).IsZero()
}

// profileShares reports whether the profile changes what is built and yet uses a tag or a marker of the full release.
func (s scope) profileShares(name string, plain list) bool {
	return s.project.profileChangesBuild && s.yields(plain, name)
}

func (s scope) yields(templates list, name string) bool {
	return slices.ContainsFunc(templates, func(t text) bool {
		value, err := s.try(t.Value)
		return err == nil && strings.TrimSpace(value) == name
	})
}

// sharedMarkers warns if a profile moves a marker of the full release, because readers of the marker will not find the
// profile's record. If the profile also has its own registry, they will not find the images either, and that is an
// error.
func (p *Project) sharedMarkers(markers []record.Marker) (warnings []string) {
	profile := p.options.Profile
	ownStore := p.options.Store == "" && !p.samePlace(p.settings.Store, p.plain.Store)
	if profile == "" || !p.options.Push || ownStore {
		return nil
	}
	for _, m := range markers {
		switch {
		case !p.top().yields(markerNames(p.plain), m.Name):
		case p.plain.Registry.set() && p.ownRegistry() && len(p.options.Tags) == 0:
			const elsewhere = "profile %s has a registry of its own, so it cannot move the full release's marker %q"
			p.problems.Add(Position{}, elsewhere+"; give it markers or a store of its own", profile, m.Name)
		default:
			warnings = append(warnings, fmt.Sprintf("profile %s moves %s, whose readers then need --profile %[1]s; "+
				"give it markers or a store of its own", profile, m.Name))
		}
	}
	return warnings
}

// ownRegistry reports whether the profile pushes to another registry than the full release does.
func (p *Project) ownRegistry() bool {
	overruled := p.options.Registry != "" || p.env["VIADUCT_REGISTRY"] != ""
	return !overruled && !p.samePlace(p.settings.Registry, p.plain.Registry)
}

// samePlace reports whether two settings name one store or registry, however they spell it.
func (p *Project) samePlace(a, b text) bool {
	spell := func(t text) string {
		value, err := p.top().try(t.Value)
		if err != nil {
			return t.Value
		}
		where, query, _ := strings.Cut(strings.TrimSpace(value), "?")
		return disk.Real(p.path(p.Dir, where)) + query
	}
	return spell(a) == spell(b)
}

// checkArchTags refuses a profile that changes what is built and would move one of the full release's image tags.
func (p *Project) checkArchTags(spec record.Spec) {
	if !p.profileChangesBuild || p.ownRegistry() {
		return
	}
	full := p.fullReleasesNames()
	for _, c := range spec.Components {
		for _, tag := range c.Tags {
			name := record.Name{Repository: c.Repository, Tag: tag}
			if full[name] && !p.top().yields(tagNames(p.plain), tag) { // scope.tags reports top-level tags
				p.problems.Add(Position{}, movesSharedTag, p.options.Profile, name)
			}
		}
		for _, t := range c.Targets {
			for _, name := range t.ArchTags {
				if full[name] {
					const cure = `give the profile its own "archTags", or [] for none`
					p.problems.Add(Position{}, movesSharedTag+"; %s", p.options.Profile, name, cure)
				}
			}
		}
	}
}

// fullRelease returns a copy of the project without the profile. Mistakes found in the copy are not reported.
func (p *Project) fullRelease() *Project {
	full := *p
	full.settings = p.plain
	full.profileChangesBuild = false
	full.options.ExtraTags = nil
	full.problems = Problems{}
	full.warnings = nil
	full.previewTags = nil
	full.tagBranches = map[string]string{}
	return &full
}

// fullReleasesNames returns the tags that a run without the profile would move.
func (p *Project) fullReleasesNames() map[record.Name]bool {
	full := p.fullRelease()
	all, taken := map[record.Name]bool{}, newNames(&full.problems)
	for _, c := range full.components() {
		c = c.named()
		for _, tag := range c.tags {
			all[record.Name{Repository: c.repository, Tag: tag}] = true
		}
		for _, platform := range c.platforms {
			t := c.target(platform, taken)
			t.planOutputs([]outputKind{imageOutput()})
			for _, name := range t.archTags {
				all[name] = true
			}
		}
	}
	return all
}

// ProfileNames returns the sorted names of the profiles, for shell completion.
func (p *Project) ProfileNames() []string { return p.profileNames }
