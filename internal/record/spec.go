package record

import (
	"cmp"
	"path"
	"slices"
	"time"

	"github.com/viaduct-build/viaduct/platforms"
)

// Spec says what a release must hold, and what it is to be called. It is all
// that publishing needs from build.yaml, with templates expanded.
type Spec struct {
	Source
	Registry        string          `json:"registry,omitempty"`
	Store           string          `json:"store,omitempty"`
	StoreUnknown    bool            `json:"storeUnknown,omitempty"` // a local build lacked its variables
	ChecksumNewline bool            `json:"checksumNewline"`
	Checksums       string          `json:"checksums,omitempty"` // the name of their list, unless that is the usual one
	Components      []ComponentSpec `json:"components"`
	Markers         []Marker        `json:"markers"`
	Payload         *ComponentSpec  `json:"payload,omitempty"` // with no targets of its own
	Attest          Attest          `json:"attest,omitzero"`
	Gates           []Gate          `json:"gates,omitempty"`
	Given           []File          `json:"given,omitempty"` // from the checkout: copied assets, and sources
	Templates       Templates       `json:"recipes,omitzero"`
	// StoreRegistry is the registry whose releases the config's store records. It is "" for a store from a flag.
	StoreRegistry string    `json:"storeRegistry,omitempty"`
	GitTagged     GitTagged `json:"gitTagged,omitempty"`
	Standing
	Places
	Branching
	// IsOn says whether the commit is on each branch that a name belongs to.
	// It lacks those of which git could not tell.
	IsOn map[string]bool `json:"isOn,omitempty"`
	// OffDefault is the default branch, if the spec has the default marker and the commit is known to be off it.
	OffDefault string `json:"offDefault,omitempty"`
}

// Attest says what to attach to a release.
type Attest struct {
	SBOM       bool  `json:"sbom,omitempty"` // in CycloneDX
	SPDX       bool  `json:"spdx,omitempty"`
	Provenance bool  `json:"provenance,omitempty"`
	Sign       *Sign `json:"sign,omitempty"`
}

// Sign says how to run cosign. Key is a path or a URI, and never the key itself.
type Sign struct {
	Key      string   `json:"key,omitempty"`
	Args     []string `json:"args,omitempty"`
	AllFiles bool     `json:"allFiles,omitempty"` // each file is signed, and not only the checksums
}

// Gate is a user's command that must succeed.
type Gate struct {
	Run     []string      `json:"run"`
	Timeout time.Duration `json:"timeoutNanoseconds"`
}

// ComponentSpec is a component of a Spec. Repositories are relative to the registry.
type ComponentSpec struct {
	Name        string            `json:"name"`
	Repository  string            `json:"repository"`
	Tags        []string          `json:"tags"`
	Annotations map[string]string `json:"annotations"`
	Targets     []TargetSpec      `json:"targets"`
	// Variant is set for a component that shares its repository with another, and has tags of its own there.
	Variant bool `json:"variant,omitempty"`
}

// Images returns the number of images in the component's index.
func (c ComponentSpec) Images() (n int) {
	for _, t := range c.Targets {
		if t.Image {
			n++
		}
	}
	return n
}

// TargetSpec says what one platform of a component must yield.
type TargetSpec struct {
	Platform platforms.Platform `json:"platform"`
	Image    bool               `json:"image"`
	ArchTags []Name             `json:"archTags,omitempty"`
	Outputs  []File             `json:"outputs,omitempty"`
	Smoke    bool               `json:"smoke,omitempty"`
}

// Bare is the repository that is the registry's path itself.
const Bare = "."

// Target is one component on one platform.
type Target struct {
	Component string             `json:"component"`
	Platform  platforms.Platform `json:"platform"`
}

func (t Target) String() string { return t.Component + " " + t.Platform.String() }

// Qualify returns the full name of a repository below the registry.
func (s Spec) Qualify(repository string) string { return path.Join(s.Registry, repository) }

// Repository returns the full name of a component's repository.
func (s Spec) Repository(component string) string {
	i := slices.IndexFunc(s.Components, func(c ComponentSpec) bool { return c.Name == component })
	if i < 0 {
		return ""
	}
	if s.Components[i].Repository == Bare && s.Registry == "" {
		return component
	}
	return s.Qualify(s.Components[i].Repository)
}

// Repositories returns the full name of each one that the release is pushed to.
func (s Spec) Repositories() []string {
	sketch := s.Sketch()
	all := sketch.Repositories()
	for _, there := range sketch.InExtraRegistries() {
		all = append(all, there.Repositories()...)
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// Targets returns every target of the spec, in order.
func (s Spec) Targets() []Target {
	var targets []Target
	for _, c := range s.Components {
		for _, t := range c.Targets {
			targets = append(targets, Target{Component: c.Name, Platform: t.Platform})
		}
	}
	return targets
}

// HasImages reports whether the spec needs a registry.
func (s Spec) HasImages() bool {
	hasImages := func(c ComponentSpec) bool { return c.Images() > 0 }
	return slices.ContainsFunc(s.Components, hasImages) || s.Templates.InRegistry() > 0
}

// Files returns the files that the release must hold, but for sources, checksums and attestations.
func (s Spec) Files() (files []File) {
	for _, c := range s.Components {
		for _, t := range c.Targets {
			files = append(files, t.Outputs...)
		}
	}
	return append(files, s.SharedFiles()...)
}

// ChecksumList returns the file that lists the hashes of all the others.
func (s Spec) ChecksumList() File {
	return NamedFile(cmp.Or(s.Checksums, ChecksumsName), KindChecksums)
}

// SharedFiles returns those of Files that belong to no target.
func (s Spec) SharedFiles() (files []File) {
	for _, f := range s.Given {
		if f.Kind != KindSource {
			files = append(files, f)
		}
	}
	for _, c := range s.Templates.Charts {
		files = append(files, c.File())
	}
	for _, a := range s.Templates.Assets {
		files = append(files, a.File())
	}
	return files
}

// Only returns the spec of a part, which has no tags and no markers.
func (s Spec) Only(targets []Target) Spec {
	keep := map[Target]bool{}
	for _, t := range targets {
		keep[t] = true
	}
	part := s
	part.Components = nil
	part.Markers = nil
	part.Payload = nil
	part.Branching = Branching{}
	part.Templates = Templates{}
	part.Places = Places{}
	for _, c := range s.Components {
		var kept []TargetSpec
		for _, t := range c.Targets {
			if keep[Target{Component: c.Name, Platform: t.Platform}] {
				t.ArchTags = nil
				kept = append(kept, t)
			}
		}
		if len(kept) > 0 {
			c.Tags = []string{}
			c.Targets = kept
			part.Components = append(part.Components, c)
		}
	}
	return part
}

// Under returns the spec of a trial, which has the given tags and no other name.
func (s Spec) Under(tags []string) Spec {
	trial := s.Only(s.Targets())
	for i, c := range trial.Components {
		for _, tag := range tags {
			trial.Components[i].Tags = append(trial.Components[i].Tags, c.TrialTag(tag))
			trial.PreviewTags = append(slices.Clip(trial.PreviewTags), c.TrialTag(tag))
		}
	}
	return trial
}

// TrialTag returns what a tag for trying things out becomes for the component.
func (c ComponentSpec) TrialTag(tag string) string {
	if c.Variant {
		return tag + "-" + c.Name
	}
	return tag
}
