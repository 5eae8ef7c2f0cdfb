package record

import (
	"fmt"
	"slices"
	"strings"
)

// Places are where a release goes in addition to its registry and its store.
type Places struct {
	ExtraRegistries []string  `json:"extraRegistries,omitempty"` // the config's
	AddedRegistries []string  `json:"addedRegistries,omitempty"` // from flags
	Page            *Page     `json:"page,omitempty"`
	GitRepos        []GitRepo `json:"gitRepos,omitempty"`
	DownloadURL     string    `json:"downloadURL,omitempty"`
	// Unexpanded lists the config keys, such as "forge", that a local build could not expand because a variable was not
	// set. The places that those keys name are missing from this struct.
	Unexpanded []string `json:"unexpanded,omitempty"`
	// Home is the registry that the config names. A push to any other registry leaves out the extra registries, the
	// page and the git repositories.
	Home string `json:"home,omitempty"`

	// Local sets these.
	localDownloads Downloads
	localRepos     []GitRepo
}

// The kinds of Destination.
const (
	KindRegistry = "registry"
	KindPage     = "page"
	KindGitRepo  = "gitRepo"
)

// Extras returns the registries after the first.
func (s Spec) Extras() (extras []string) {
	for _, registry := range slices.Concat(s.ExtraRegistries, s.AddedRegistries) {
		if registry != s.Registry && !slices.Contains(extras, registry) {
			extras = append(extras, registry)
		}
	}
	return extras
}

// Destinations returns the places that the release goes to in addition to its registry and its store.
func (s Spec) Destinations() (all []Destination) {
	for _, registry := range s.Extras() {
		all = append(all, Destination{Kind: KindRegistry, Address: registry})
	}
	if s.Page != nil {
		all = append(all, Destination{Kind: KindPage, Address: s.Page.Address(), Page: s.Page})
	}
	for _, g := range s.GitRepos {
		all = append(all, g.Destination())
	}
	return all
}

// Local returns the spec of a build into dist/. It goes to no other place, and has none of the gates that need the
// images in a registry. The URLs in its assets are those of the page that the version would have.
func (s Spec) Local() Spec {
	s.Places = Places{localDownloads: s.Downloads(), localRepos: s.GitRepos}
	s.Gates = nil
	s.Attest.Sign = nil
	return s
}

// Pushed returns the spec as a push uses it. A push to another registry than Home loses the config's extra registries,
// the page and the git repositories. A preview loses the names and places that only a release may write. A commit
// without a git tag loses the page. The warnings and notes tell the user what was left out.
func (s Spec) Pushed() (kept Spec, warnings, notes []string) {
	if s.Home != "" && s.Home != s.Registry && (len(s.ExtraRegistries) > 0 || s.Page != nil) {
		const redirected = `%s is not the config's registry, %s, so "extraRegistries" and "forge" are left out`
		warnings = append(warnings, fmt.Sprintf(redirected, s.Registry, s.Home))
		s.ExtraRegistries = nil
		s.Page = nil
	}
	if s.Home != "" && s.Home != s.Registry && len(s.GitRepos) > 0 {
		const redirected = `%s is not the config's registry, %s, so "gitRepos" is left out`
		warnings = append(warnings, fmt.Sprintf(redirected, s.Registry, s.Home))
		s.GitRepos = nil
	}
	if s.IsPreview() {
		var left []string
		s, left = s.asPreview()
		if len(left) > 0 {
			notes = append(notes, "a preview leaves these alone: "+strings.Join(left, ", "))
		}
	}
	if s.Page != nil && s.Page.Tag == "" {
		notes = append(notes, "no release page: the commit has no git tag for "+s.Version)
		s.Page = nil
	}
	kept, left := s.withoutGitFiles(func(f GitFile) bool { return !f.takes(s.Version) })
	if len(left) > 0 {
		notes = append(notes, s.Version+" is no final release, so it leaves these alone: "+strings.Join(left, ", "))
	}
	return kept, warnings, notes
}

// Downloads returns where the release's files will be served, if that is known.
func (s Spec) Downloads() Downloads {
	switch {
	case s.Page != nil:
		return Downloads{URL: s.Page.DownloadsURL, Page: true}
	case s.DownloadURL != "":
		return Downloads{URL: s.DownloadURL + "/" + EscapePath(s.Folder())}
	}
	return s.localDownloads
}

// InExtraRegistries returns the release as each of its extra registries holds it. Those copies list no files.
func (r *Release) InExtraRegistries() (copies []*Release) {
	for _, d := range r.Destinations {
		if d.Kind != KindRegistry {
			continue
		}
		there := r.At(d.Address)
		there.Files = nil
		there.Payload = d.Payload
		there.Artifacts = d.Artifacts
		copies = append(copies, there.Clone())
	}
	return copies
}

// In returns the release as one of its registries holds it, or nil.
func (r *Release) In(registry string) *Release {
	for _, there := range append(r.InExtraRegistries(), r) {
		if there.Registry == registry {
			return there
		}
	}
	return nil
}
