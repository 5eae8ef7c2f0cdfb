package config

import (
	"slices"

	"github.com/viaduct-build/viaduct/platforms"
)

// Need is an image that the project reads, and a platform that it is read for.
type Need struct {
	Source
	Component string
	Platform  platforms.Platform
}

// Needs returns every image that any profile of the project reads.
func (p *Project) Needs() ([]Need, error) {
	var needs []Need
	for _, profile := range append([]TopLevel{{}}, p.profiles...) {
		p.settings = overlay(p.plain, profile)
		for _, c := range p.components() {
			for _, platform := range c.platforms {
				s, settings := c.on(platform.Platform)
				needs = append(needs, s.needs(settings, c.At)...)
			}
		}
	}
	return slices.DeleteFunc(needs, Need.BuiltIn), p.err()
}

func (s scope) needs(settings PerPlatform, at Position) (needs []Need) {
	add := func(source Source, p platforms.Platform) {
		needs = append(needs, Need{Source: source, Component: s.name, Platform: p})
	}
	if toolchain := s.toolchain(settings.Go); toolchain != nil {
		add(*toolchain, s.platform)
	}
	if !needsImage(s.wantedKinds(outputKinds(), settings.Outputs)) {
		return needs
	}
	if settings.hasDockerfile() {
		_, reads := s.dockerfileReads(settings)
		for _, read := range reads {
			add(read.Source, s.platform)
		}
	} else {
		add(s.base(settings.Image.Base, at), s.platform)
	}
	for _, f := range settings.Image.Files {
		if f.From.set() {
			add(s.source(f.From), s.lender(f))
		}
	}
	return needs
}

// SourceKeys returns the key of every image that goes into the target. chosenKey returns the key of a base, or of an
// image that files are copied from. That key may be specific to the target's platform.
func (t Target) SourceKeys(chosenKey func(Source, platforms.Platform) string) (keys []string) {
	if t.Toolchain != nil {
		keys = append(keys, t.Toolchain.Key())
	}
	for _, read := range t.Reads {
		keys = append(keys, read.Key())
	}
	if t.Dockerfile == nil && !t.Image.Base.BuiltIn() {
		keys = append(keys, chosenKey(t.Image.Base, t.Platform))
	}
	for _, borrowed := range t.Image.Borrowed {
		keys = append(keys, chosenKey(borrowed.From, borrowed.Platform))
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}
