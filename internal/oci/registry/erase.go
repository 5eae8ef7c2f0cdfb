package registry

import (
	"context"
	"errors"
	"regexp"

	v1 "github.com/google/go-containerregistry/pkg/v1"
)

// Erase implements Repository. It asks for the manifest first, which most registries delete with its tags. The others
// delete only tags, or refuse a manifest while a tag names it.
func (r *Remote) Erase(ctx context.Context, digest v1.Hash, tags []string) error {
	refusal := r.Delete(ctx, digest)
	if refusal != nil && !errors.Is(refusal, errors.ErrUnsupported) {
		return refusal
	}
	for _, tag := range tags {
		if err := r.eraseTag(ctx, tag, digest, refusal); err != nil {
			return err
		}
	}
	if refusal != nil && len(tags) > 0 {
		refusal = r.Delete(ctx, digest)
	}
	return r.confirmGone(ctx, digest.String(), digest, refusal)
}

// eraseTag leaves a tag that has moved on to another manifest.
func (r *Remote) eraseTag(ctx context.Context, tag string, digest v1.Hash, earlier error) error {
	now, err := DigestOrZero(ctx, r, tag)
	if err != nil || now != digest {
		return err
	}
	refusal := r.delete(ctx, tag)
	if refusal != nil && earlier != nil { // why the manifest was refused says more
		refusal = earlier
	}
	return r.confirmGone(ctx, tag, digest, refusal)
}

// confirmGone reads ref back, since the answer to a delete proves nothing: some registries say 404 for what they keep.
func (r *Remote) confirmGone(ctx context.Context, ref string, digest v1.Hash, refusal error) error {
	now, err := r.Digest(ctx, ref)
	switch {
	case errors.Is(err, ErrNotFound), err == nil && now != digest:
		return nil
	case err != nil:
		return err
	case refusal != nil:
		return refusal
	}
	return &deleteRefused{answer: "it still serves the manifest"}
}

// Erase implements Repository. Only a build changes a layout.
func (l *Layout) Erase(context.Context, v1.Hash, []string) error { return errors.ErrUnsupported }

// AttachmentTags returns the tags under which things may be attached to a manifest.
func AttachmentTags(subject v1.Hash) []string {
	return []string{SignatureTag(subject), AttestationTag(subject), fallbackTag(subject)}
}

var attachmentTag = regexp.MustCompile(`^sha256-[0-9a-f]{64}(\.sig|\.att)?$`)

// IsAttachmentTag reports whether a tag is one of some manifest's AttachmentTags.
func IsAttachmentTag(tag string) bool { return attachmentTag.MatchString(tag) }
