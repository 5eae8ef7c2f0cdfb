package publish

import (
	"context"
	"errors"
	"slices"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/viaduct-build/viaduct/internal/oci/registry"
	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/release/staging"
)

// remove goes against the order of naming, so that nothing is deleted before whatever refers to it: charts, then the
// payload, then the components.
func (d *tags) remove(ctx context.Context, r Removal) (stays []string, err error) {
	release, err := d.part(r.Release)
	if err != nil {
		return nil, err
	}
	e := &eraser{Removal: r, images: d.images, listed: release.Tags()}
	if err := e.clearPlaceholders(ctx); err != nil {
		return e.stays, err
	}
	indexes := release.Signed()
	slices.Reverse(indexes)
	// Two indexes of one release may share an image, so every index goes before any image.
	var gone, children []record.Subject
	pinned := map[record.Subject]bool{}
	for _, c := range indexes {
		subjects := c.Subjects()
		isGone, err := e.erase(ctx, subjects[0], false)
		if err != nil {
			return e.stays, err
		}
		if isGone {
			gone = append(gone, subjects[0])
		}
		for _, child := range subjects[1:] {
			pinned[child] = pinned[child] || !isGone && child.Repository == c.Repository
			if !slices.Contains(children, child) {
				children = append(children, child)
			}
		}
	}
	for _, child := range children {
		isGone, err := e.erase(ctx, child, pinned[child])
		if err != nil {
			return e.stays, err
		}
		if isGone {
			gone = append(gone, child)
		}
	}
	for _, subject := range gone {
		if err := e.eraseAttachments(ctx, subject); err != nil {
			return e.stays, err
		}
	}
	return e.stays, nil
}

// eraser deletes one release from one registry.
type eraser struct {
	Removal
	images staging.Images
	listed []record.Tag
	stays  []string
}

// note keeps a refusal for the report, and returns any other error.
func (e *eraser) note(what string, err error) error {
	stays, err := refused(what, err)
	e.stays = append(e.stays, stays...)
	return err
}

// isNeeded reports whether another release, or a tag that is not this release's, needs a manifest.
func (e *eraser) isNeeded(subject record.Subject) bool {
	return e.Others.HasManifest(subject) || len(e.Holding(subject)) > 0
}

// erase deletes a manifest with its tags. One that is needed, or pinned by an index that stays, loses only those tags
// that are this release's alone.
func (e *eraser) erase(ctx context.Context, subject record.Subject, pinned bool) (isGone bool, err error) {
	repo, err := e.images(subject.Repository)
	if err != nil {
		return false, err
	}
	if pinned || e.isNeeded(subject) {
		return false, e.untag(ctx, repo, subject)
	}
	err = repo.Erase(ctx, subject.Digest, e.Survey.Tags[subject])
	return err == nil, e.note(subject.String(), err)
}

func (e *eraser) untag(ctx context.Context, repo registry.Repository, subject record.Subject) error {
	for _, t := range e.listed {
		isOnIt := t.Repository == subject.Repository && t.Digest == subject.Digest
		if !isOnIt || !e.IsOwnTag(t.Repository, t.Tag) || e.Others.HasTag(t.Name) {
			continue
		}
		now, err := registry.DigestOrZero(ctx, repo, t.Tag)
		if err == nil && now == t.Digest {
			err = repo.RemoveTag(ctx, t.Tag)
		}
		if err := e.note(t.String(), err); err != nil {
			return err
		}
	}
	return nil
}

// clearPlaceholders finishes the removal of tags that an earlier run died in.
func (e *eraser) clearPlaceholders(ctx context.Context) error {
	for _, t := range e.listed {
		placeholder, found := e.Survey.Placeholders[t.Name]
		if !found || !e.IsOwnTag(t.Repository, t.Tag) {
			continue
		}
		repo, err := e.images(t.Repository)
		if err != nil {
			return err
		}
		if err := e.note(t.String(), repo.Erase(ctx, placeholder, []string{t.Tag})); err != nil {
			return err
		}
	}
	return nil
}

// eraseAttachments deletes what is attached to a deleted manifest. The referrers go before the fallback tag, by which a
// later run would find them. Some registries refuse a referrer while that tag lists it, so those get a second try.
func (e *eraser) eraseAttachments(ctx context.Context, subject record.Subject) error {
	repo, err := e.images(subject.Repository)
	if err != nil {
		return err
	}
	referrers, err := repo.Referrers(ctx, subject.Digest)
	if err != nil {
		return err
	}
	earlier := len(e.stays)
	if err := e.eraseReferrers(ctx, repo, subject, referrers); err != nil {
		return err
	}
	isAnyRefused := len(e.stays) > earlier
	e.stays = e.stays[:earlier]
	for _, tag := range registry.AttachmentTags(subject.Digest) {
		if err := e.eraseAttachmentTag(ctx, repo, record.Name{Repository: subject.Repository, Tag: tag}); err != nil {
			return err
		}
	}
	if !isAnyRefused {
		return nil
	}
	return e.eraseReferrers(ctx, repo, subject, referrers)
}

func (e *eraser) eraseReferrers(
	ctx context.Context, repo registry.Repository, subject record.Subject, referrers []v1.Descriptor,
) error {
	for _, referrer := range referrers {
		if err := e.eraseReferrer(ctx, repo, subject, referrer.Digest); err != nil {
			return err
		}
	}
	return nil
}

func (e *eraser) eraseReferrer(
	ctx context.Context, repo registry.Repository, subject record.Subject, digest v1.Hash,
) error {
	m, err := repo.Manifest(ctx, digest.String())
	if errors.Is(err, registry.ErrNotFound) {
		return nil
	}
	if err != nil {
		return err
	}
	referrer := record.Subject{Repository: subject.Repository, Digest: digest}
	// Anyone who can push can write the list, so only the manifest's own word counts.
	if m.Subject == nil || m.Subject.Digest != subject.Digest || e.isNeeded(referrer) {
		return nil
	}
	refusals := len(e.stays)
	if err := e.eraseAttachments(ctx, referrer); err != nil || len(e.stays) > refusals {
		return err
	}
	return e.note(referrer.String(), repo.Erase(ctx, digest, e.Survey.Tags[referrer]))
}

func (e *eraser) eraseAttachmentTag(ctx context.Context, repo registry.Repository, name record.Name) error {
	m, err := repo.Manifest(ctx, name.Tag)
	if errors.Is(err, registry.ErrNotFound) {
		return nil
	}
	if err != nil {
		return err
	}
	held := record.Subject{Repository: name.Repository, Digest: m.Digest}
	isEmpty := len(m.Manifests) == 0 && len(m.Layers) == 0 // and so the same manifest for every subject
	if isEmpty || e.Others.HasManifest(held) || len(e.Survey.Tags[held]) > 0 || len(e.Survey.Reached[held]) > 0 {
		return e.note(name.String(), repo.RemoveTag(ctx, name.Tag))
	}
	return e.note(name.String(), repo.Erase(ctx, m.Digest, []string{name.Tag}))
}
