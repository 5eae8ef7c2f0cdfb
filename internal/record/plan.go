package record

import (
	"path"
	"slices"
	"time"

	"github.com/viaduct-build/viaduct/platforms"
)

// Plan is all that publishing needs from build.yaml, with templates expanded.
type Plan struct {
	Source
	Registry        string             `json:"registry,omitempty"`
	Store           string             `json:"store,omitempty"`
	StoreUnknown    bool               `json:"storeUnknown,omitempty"` // a local build lacked what its template needs
	ChecksumNewline bool               `json:"checksumNewline"`
	Components      []PlannedComponent `json:"components"`
	Markers         []Marker           `json:"markers"`
	Payload         *PlannedComponent  `json:"payload,omitempty"` // with no targets of its own
	Attest          Attest             `json:"attest,omitzero"`
	Gates           []Gate             `json:"gates,omitempty"`
}

// Attest says what to attach to a release.
type Attest struct {
	SBOM       bool  `json:"sbom,omitempty"`
	Provenance bool  `json:"provenance,omitempty"`
	Sign       *Sign `json:"sign,omitempty"`
}

// Sign says how to run cosign. Key is a path or a URI, and never the key itself.
type Sign struct {
	Key  string   `json:"key,omitempty"`
	Args []string `json:"args,omitempty"`
}

// Gate is a user's command that must succeed.
type Gate struct {
	Run     []string      `json:"run"`
	Timeout time.Duration `json:"timeoutNanoseconds"`
}

// PlannedComponent is a component of a Plan. Repositories are relative to the registry.
type PlannedComponent struct {
	Name        string            `json:"name"`
	Repository  string            `json:"repository"`
	Tags        []string          `json:"tags"`
	Annotations map[string]string `json:"annotations"`
	Targets     []PlannedTarget   `json:"targets"`
}

// PlannedTarget says what one platform of a component must yield.
type PlannedTarget struct {
	Platform platforms.Platform `json:"platform"`
	Image    bool               `json:"image"`
	ArchTags []Name             `json:"archTags,omitempty"`
	Files    []string           `json:"files,omitempty"`
	Smoke    bool               `json:"smoke,omitempty"`
}

// Target is one component on one platform.
type Target struct {
	Component string             `json:"component"`
	Platform  platforms.Platform `json:"platform"`
}

func (t Target) String() string { return t.Component + " " + t.Platform.String() }

// Qualify returns the full name of a repository below the registry.
func (p Plan) Qualify(repository string) string { return path.Join(p.Registry, repository) }

// Repository returns the full name of a component's repository.
func (p Plan) Repository(component string) string {
	i := slices.IndexFunc(p.Components, func(c PlannedComponent) bool { return c.Name == component })
	if i < 0 {
		return ""
	}
	return p.Qualify(p.Components[i].Repository)
}

// Targets returns every target of the plan, in order.
func (p Plan) Targets() []Target {
	var targets []Target
	for _, c := range p.Components {
		for _, t := range c.Targets {
			targets = append(targets, Target{c.Name, t.Platform})
		}
	}
	return targets
}

// HasImages reports whether the plan needs a registry.
func (p Plan) HasImages() bool {
	return slices.ContainsFunc(p.Components, func(c PlannedComponent) bool {
		return slices.ContainsFunc(c.Targets, func(t PlannedTarget) bool { return t.Image })
	})
}

// Only returns the plan of a part, which has no tags and no markers.
func (p Plan) Only(targets []Target) Plan {
	keep := map[Target]bool{}
	for _, t := range targets {
		keep[t] = true
	}
	all := p.Components
	p.Components, p.Markers, p.Payload = nil, nil, nil
	for _, c := range all {
		c.Tags = []string{}
		c.Targets = slices.DeleteFunc(slices.Clone(c.Targets), func(t PlannedTarget) bool { return !keep[Target{c.Name, t.Platform}] })
		for i := range c.Targets {
			c.Targets[i].ArchTags = nil
		}
		if len(c.Targets) > 0 {
			p.Components = append(p.Components, c)
		}
	}
	return p
}
