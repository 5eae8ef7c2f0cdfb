package record

import (
	"cmp"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
)

// Sketch returns the record that a build of the spec will have, as far as that is known before the build.
// Every hash and digest in it is zeros. Templates are tried on a sketch, and a dry run decides by one.
func (s Spec) Sketch() *Release {
	unknown := v1.Hash{Algorithm: "sha256", Hex: strings.Repeat("0", 64)}
	r := &Release{
		Source:      s.Source,
		Registry:    s.Registry,
		Downloads:   s.Downloads(),
		Files:       CloneFiles(s.Files()),
		Markers:     s.Markers,
		GitTagged:   s.GitTagged,
		Branching:   s.Branching,
		PreviewTags: s.PreviewTags,
		Templates:   s.Templates,
	}
	if len(r.Files) > 0 {
		r.Files = append(r.Files, s.ChecksumList())
	}
	for i, f := range r.Files {
		r.Files[i].SHA256 = cmp.Or(f.SHA256, unknown.Hex)
	}
	for _, c := range s.Components {
		index := Component{Name: c.Name, Repository: s.Repository(c.Name), Digest: unknown, Tags: c.Tags}
		for _, t := range c.Targets {
			if t.Image {
				img := Image{Platform: t.Platform, Digest: unknown, ArchTags: s.ArchTagsOf(t)}
				index.Images = append(index.Images, img)
			}
		}
		if len(index.Images) > 0 {
			r.Components = append(r.Components, index)
		}
	}
	if p := s.Payload; p != nil {
		r.Payload = &Component{Name: p.Name, Repository: s.Qualify(p.Repository), Digest: unknown, Tags: p.Tags}
	}
	for _, c := range s.Templates.Charts {
		r.Artifacts = append(r.Artifacts, r.Chart(c, unknown))
	}
	for _, a := range s.Templates.Artifacts {
		r.Artifacts = append(r.Artifacts, a.Artifact(s.Registry, unknown))
	}
	for _, d := range s.Destinations() {
		if d.Kind == KindRegistry {
			there := r.At(d.Address)
			d.Payload, d.Artifacts = there.Payload, there.Artifacts
		}
		r.Destinations = append(r.Destinations, d)
	}
	return r
}

// ArchTagsOf returns the names of a target's image, with their full repositories.
func (s Spec) ArchTagsOf(t TargetSpec) (names []Name) {
	for _, name := range t.ArchTags {
		names = append(names, Name{Repository: s.Qualify(name.Repository), Tag: name.Tag})
	}
	return names
}

// Attestations returns the SBOMs, provenance and signature that the gate is sure to add to the spec's files.
func (s Spec) Attestations() (files []File) {
	for _, f := range s.Files() {
		for _, format := range s.Attest.Formats() {
			if f.HoldsPrograms() {
				files = append(files, f.SBOM(format))
			}
		}
		if s.Attest.Sign != nil && s.Attest.Sign.Signs(f) {
			files = append(files, f.Signature())
		}
	}
	if s.Attest.Provenance && len(s.Files()) > 0 {
		files = append(files, NamedFile(ProvenanceName, KindProvenance))
	}
	if s.Attest.Sign != nil && len(s.Files()) > 0 {
		files = append(files, s.ChecksumList().Signature())
	}
	for i := range files {
		files[i].Attestation = true
	}
	return files
}
