package assemble

import (
	"context"
	"slices"

	"github.com/viaduct-build/viaduct/internal/oci/registry"
	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/release/staging"
	"github.com/viaduct-build/viaduct/internal/sys/parallel"
	"github.com/viaduct-build/viaduct/internal/sys/progress"
)

// Original is a release to copy.
type Original struct {
	Release *record.Release
	Images  staging.Images
	Files   staging.Files
}

// Copy copies a release's images and attachments by digest to below another registry, and returns its record there.
// The payload and the charts name the registry, so they are made anew. So are the files that do, if to has a store.
func Copy(
	ctx context.Context, from Original, to staging.Site, prefix string, log *progress.Log,
) (*record.Release, error) {
	original := from.Release.Clone()
	// The copy goes to no git repository.
	isCommitted := func(f record.File) bool { return f.Kind == record.KindCommitted }
	original.Files = slices.DeleteFunc(original.Files, isCommitted)
	wanted, err := readTemplates(ctx, from.Files, original.Templates, nil)
	if err != nil {
		return nil, err
	}
	from.Release = original.WithoutDerived()
	moved, charts, err := from.copyTo(ctx, to.Images, prefix, wanted)
	if err != nil {
		return nil, err
	}
	for i, c := range moved.Components {
		if err := from.copyAttachments(ctx, original.Components[i].Repository, to.Images, c); err != nil {
			return nil, about(c.Name, err)
		}
		log.Info("%s: copied to %s", c.Name, c.Repository)
	}
	for _, c := range moved.Signed()[len(moved.Components):] {
		log.Info("%s: made anew for %s", c.Name, prefix)
	}
	if to.Store == nil {
		moved.Files = record.CloneFiles(original.Files)
		return moved, nil
	}
	moved.Signer = ""
	moved.Files, err = wanted.finishFiles(ctx, to.Files(moved.Source), moved, charts, styleOf(original))
	if err != nil {
		return nil, err
	}
	wanted.warnOfOldURLs(moved, log)
	return moved, nil
}

// copyTo copies the images to another registry, and makes the payload and charts again for it. It copies no
// attachments.
func (o Original) copyTo(
	ctx context.Context, to staging.Images, prefix string, wanted templates,
) (moved *record.Release, charts []made, err error) {
	moved = o.Release.At(prefix)
	if err := wanted.checkMovedCharts(o.Release, moved); err != nil {
		return nil, nil, err
	}
	var copies []func(context.Context) error
	for i, c := range moved.Components {
		copies = append(copies, func(ctx context.Context) error {
			return about(c.Name, o.copyComponent(ctx, o.Release.Components[i], to, c))
		})
	}
	if err := parallel.Do(ctx, copies...); err != nil {
		return nil, nil, err
	}
	if was := o.Release.Payload; was != nil {
		index, err := o.index(ctx, *was)
		if err != nil {
			return nil, nil, err
		}
		moved.Payload, err = payload(ctx, to, moved, *moved.Payload, index.Annotations)
		if err != nil {
			return nil, nil, about(was.Name, err)
		}
	}
	moved.Artifacts, charts, err = wanted.artifacts(ctx, to, moved)
	return moved, charts, err
}

func (o Original) index(ctx context.Context, c record.Component) (registry.Manifest, error) {
	repo, err := o.Images(c.Repository)
	if err != nil {
		return registry.Manifest{}, err
	}
	return repo.Manifest(ctx, c.Digest.String())
}

func (o Original) copyComponent(
	ctx context.Context, was record.Component, to staging.Images, c record.Component,
) error {
	err := parallel.Each(ctx, c.Images, func(ctx context.Context, img record.Image) error {
		return to.Copy(ctx, o.Images, record.Subject{Repository: was.Repository, Digest: img.Digest}, c.Repository)
	})
	if err != nil {
		return err
	}
	index, err := o.index(ctx, was)
	if err != nil {
		return err
	}
	return placeIndex(ctx, to, c, index)
}

func (o Original) copyAttachments(ctx context.Context, repository string, to staging.Images, c record.Component) error {
	source, err := o.Images(repository)
	if err != nil {
		return err
	}
	return parallel.Each(ctx, c.Subjects(), func(ctx context.Context, subject record.Subject) error {
		repo, err := to(subject.Repository)
		if err != nil {
			return err
		}
		return registry.CopyAttachments(ctx, source, repo, subject.Digest)
	})
}
