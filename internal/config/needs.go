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
				for _, source := range slices.DeleteFunc(s.sources(settings, c.At), Source.BuiltIn) {
					needs = append(needs, Need{Source: source, Component: c.Name.Value, Platform: platform.Platform})
				}
			}
		}
	}
	return needs, p.err()
}

func (s scope) sources(settings PerPlatform, at Position) (sources []Source) {
	if toolchain := s.toolchain(settings.Go); toolchain != nil {
		sources = append(sources, *toolchain)
	}
	if !needsImage(s.wantedKinds(outputKinds(), settings.Outputs)) {
		return sources
	}
	if settings.hasDockerfile() {
		_, reads := s.dockerfileReads(settings)
		for _, read := range reads {
			sources = append(sources, read.Source)
		}
	} else {
		sources = append(sources, s.base(settings.Image.Base, at))
	}
	for _, f := range settings.Image.Files {
		if f.From.set() {
			sources = append(sources, s.source(f.From))
		}
	}
	return sources
}

// SourceKeys returns the key of every image that goes into the target. chosenKey returns the key of a base, or of an
// image that files are copied from. That key may be specific to the target's platform.
func (t Target) SourceKeys(chosenKey func(Source) string) (keys []string) {
	if t.Toolchain != nil {
		keys = append(keys, t.Toolchain.Key())
	}
	for _, read := range t.Reads {
		keys = append(keys, read.Key())
	}
	if t.Dockerfile == nil && !t.Image.Base.BuiltIn() {
		keys = append(keys, chosenKey(t.Image.Base))
	}
	for _, borrowed := range t.Image.Borrowed {
		keys = append(keys, chosenKey(borrowed.From))
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}
