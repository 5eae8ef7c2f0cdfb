package publish

import (
	"context"
	"errors"
	"fmt"
	"slices"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	specs "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/viaduct-build/viaduct/internal/oci/registry"
	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/release/dist"
	"github.com/viaduct-build/viaduct/internal/release/gate"
	"github.com/viaduct-build/viaduct/internal/release/staging"
	"github.com/viaduct-build/viaduct/internal/store/owned"
)

// Layout is the OCI layout in dist/, where each index gets its component's name.
func Layout(out *dist.Folder) Destination {
	return layout{Layout: out.Layout, images: out.Site().Images}
}

type layout struct {
	*registry.Layout
	images staging.Images
}

func (layout) probe(context.Context, Probe) error { return nil }

// decide can conflict only with an image of the user's, since each build replaces our own in dist/.
func (l layout) decide(_ context.Context, p proposal) ([]Move, error) {
	entries, _ := l.Entries() // a damaged index.json of ours is replaced
	for _, c := range p.Indexes() {
		for _, e := range entries {
			if e.Annotations[specs.AnnotationRefName] == c.Name && e.Annotations[owned.AnnotationOurs] == "" {
				const cure = "name another output folder with --dist"
				taken := fmt.Errorf("%s has an image named %s, which Viaduct did not write; %s", l, c.Name, cure)
				return []Move{Move{Kind: "tag", Name: c.Name}.refused(taken)}, nil
			}
		}
	}
	return nil, nil
}

func (l layout) verify(ctx context.Context, release *record.Release, _ gate.Depth) error {
	return holdsImages(ctx, l.images, release)
}

func (layout) stage(_ context.Context, passed gate.Passed) error {
	if passed.Site().Pushed {
		return errors.New("the images were read back in a registry, and not in the layout")
	}
	return nil
}

// layoutNames includes the artifacts, since a sweep keeps only what has a name.
func layoutNames(release *record.Release) (names []record.Tag) {
	for _, c := range release.Indexes() {
		names = append(names, record.Tag{Name: record.Name{Tag: c.Name}, Digest: c.Digest})
	}
	for _, a := range release.Artifacts {
		names = append(names, record.Tag{Name: record.Name{Tag: a.Kind + "/" + a.Name}, Digest: a.Digest})
	}
	return names
}

// name gives all the names in one step.
func (l layout) name(_ context.Context, passed gate.Passed, now phase) error {
	if now != versionTags {
		return nil
	}
	entries, _ := l.Entries() // a damaged index.json is replaced
	for _, wanted := range layoutNames(passed.Release()) {
		m, err := passed.Manifest(wanted.Digest)
		if err != nil {
			return err
		}
		name := wanted.Tag
		entry := m.Descriptor()
		entry.Annotations = map[string]string{specs.AnnotationRefName: name, owned.AnnotationOurs: name}
		hasTheName := func(e v1.Descriptor) bool { return e.Annotations[specs.AnnotationRefName] == name }
		entries = append(slices.DeleteFunc(entries, hasTheName), entry)
	}
	if len(entries) == 0 {
		return nil
	}
	return l.SetEntries(entries)
}

// withdraw has nothing to do: a release in dist/ was never published.
func (layout) withdraw(context.Context, *withdrawal) ([]Move, error) { return nil, nil }
