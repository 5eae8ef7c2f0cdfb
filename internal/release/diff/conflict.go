package diff

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	specs "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/viaduct-build/viaduct/internal/oci/registry"
	"github.com/viaduct-build/viaduct/internal/oci/verify"
	"github.com/viaduct-build/viaduct/internal/record"
)

// OfRecords says how a build differs from the earlier release of its version, as far as the two records tell. It
// returns nothing only if their content is the same.
func OfRecords(ctx context.Context, earlier, ours *record.Release) []string {
	if len(earlier.Differences(ours)) == 0 {
		return nil
	}
	lines := Compare(ctx, Side{Release: earlier}, Side{Release: ours}, Options{}).conflictLines()
	if len(lines) == 0 {
		return earlier.Differences(ours)
	}
	return lines
}

// OfTag says how the index or image that a tag is to name differs from the one that it names. It returns nothing if
// they cannot be read, or are no images.
func OfTag(ctx context.Context, repo registry.Repository, held, ours v1.Hash) []string {
	from, was, fromErr := sideOf(ctx, repo, held)
	to, now, toErr := sideOf(ctx, repo, ours)
	if fromErr != nil || toErr != nil {
		return nil
	}
	report := Compare(ctx, from, to, Options{})
	report.Changes = slices.DeleteFunc(report.Changes, func(c Change) bool { return c.Kind == Digest })
	if len(report.Changes) == 0 && was.MediaType.IsIndex() {
		report.Changes = at(Place{Platform: "the index"}, valueChanges(Annotation, was.Annotations, now.Annotations))
	}
	return report.conflictLines()
}

// OfFiles names the files that differ. Checksums follow from the other files, so they are named only if no other is.
func OfFiles(differing []record.File) (lines []string) {
	causes := slices.DeleteFunc(slices.Clone(differing), func(f record.File) bool { return !f.IsListed() })
	if len(causes) == 0 {
		causes = slices.DeleteFunc(slices.Clone(differing), func(f record.File) bool { return f.Attestation })
	}
	for _, f := range causes {
		lines = append(lines, "file "+cmp.Or(f.PageName, f.Name))
	}
	return lines
}

// sideOf describes a manifest as a release of one component, which has no name.
func sideOf(ctx context.Context, repo registry.Repository, digest v1.Hash) (Side, registry.Manifest, error) {
	top, err := repo.Manifest(ctx, digest.String())
	if err != nil {
		return Side{}, top, err
	}
	offers, err := verify.Offers(ctx, repo, top)
	if err != nil {
		return Side{}, top, err
	}
	component := record.Component{Digest: digest}
	for _, offer := range offers {
		m, _ := repo.Manifest(ctx, offer.Digest.String()) // Compare reports an image that cannot be read
		img := record.Image{Platform: offer.Platform, Digest: offer.Digest}
		if base := m.Annotations[specs.AnnotationBaseImageDigest]; base != "" {
			name, _, _ := strings.Cut(m.Annotations[specs.AnnotationBaseImageName], "@")
			img.Base = name + "@" + base
		}
		component.Images = append(component.Images, img)
	}
	images := func(string) (registry.Repository, error) { return repo, nil }
	return Side{Release: &record.Release{Components: []record.Component{component}}, Images: images}, top, nil
}

// conflictLines returns a line for each image and each file. It shows names and no values, since a value may be a
// secret and these lines go into a build's log.
func (r Report) conflictLines() (lines []string) {
	byImage := map[string][]Change{}
	for _, c := range r.Changes {
		if c.Kind == Digest || c.Kind == Artifact || c.Kind == Chart && len(c.Where) == 0 {
			lines = append(lines, strings.TrimPrefix(string(c.Kind)+" ", "digest ")+c.Name+lackedBy(c.Action))
		}
		for _, p := range c.Where {
			target := strings.TrimSpace(p.Component + " " + p.Platform)
			switch {
			case c.Kind == Component || c.Kind == Platform:
				lines = append(lines, target+lackedBy(c.Action))
			case p.File != "":
				lines = append(lines, "file "+p.File+lackedBy(c.Action))
			default:
				byImage[target] = append(byImage[target], c)
			}
		}
	}
	var images []string
	for _, target := range keysOf(byImage, nil) {
		images = append(images, target+": "+r.explain(byImage[target]))
	}
	return append(images, lines...)
}

func lackedBy(action Action) string {
	return map[Action]string{Added: ", which that release lacks", Removed: ", which this build lacks"}[action]
}

// explain names what differs in one image.
func (r Report) explain(changes []Change) string {
	var parts []string
	note := func(kind Kind, words string) {
		var names []string
		for _, c := range changes {
			if c.Kind == kind {
				names = append(names, c.Name)
			}
		}
		if len(names) > 0 {
			parts = append(parts, words+" "+some(distinct(names)))
		}
	}
	if slices.ContainsFunc(changes, func(c Change) bool { return c.Kind == Base }) {
		parts = append(parts, "the base")
	}
	note(Program, "the program")
	note(Go, "Go's")
	note(Module, "the module")
	note(Content, "the file")
	note(Setting, "the config's")
	note(Annotation, "the annotation")
	switch {
	case len(parts) > 0:
		return strings.Join(parts, "; ")
	case changes[0].Action != Changed:
		return "the image" + lackedBy(changes[0].Action)
	case len(r.NotCompared) > 0:
		return "its files or its config"
	}
	return "its files' dates, or how its layers are packed, as by another version of Viaduct"
}

func some(names []string) string {
	const most = 5
	if len(names) <= most {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
}
