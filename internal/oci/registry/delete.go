package registry

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"
)

// AnnotationPlaceholder marks the manifest that a tag names for a moment while RemoveTag removes it.
const AnnotationPlaceholder = "build.viaduct.placeholder"

// RemoveTag implements Repository. Many registries delete only manifests, with all their tags, and some do that even
// when asked for one tag. So the tag is first pointed at a placeholder that nothing else names, and that is deleted.
func (r *Remote) RemoveTag(ctx context.Context, tag string) error {
	unique := map[string]string{AnnotationPlaceholder: rand.Text()}
	placeholder, err := PlainArtifact(PlainConfig(), nil, unique)
	if err != nil {
		return err
	}
	held, err := r.Manifest(ctx, tag)
	if errors.Is(err, ErrNotFound) {
		return nil
	}
	if err != nil {
		return err
	}
	if err := r.tryDeleting(ctx, placeholder.Digest); err != nil {
		return err
	}
	if err := PutArtifact(ctx, r, tag, placeholder); err != nil {
		return err
	}
	err = r.untag(ctx, tag, placeholder.Digest)
	if errors.Is(err, errors.ErrUnsupported) { // some services check the right to delete only for what exists
		return errors.Join(err, r.PutManifest(ctx, tag, held))
	}
	return err
}

// tryDeleting asks for the deletion of a manifest that does not exist, and then of such a tag. It fails if the registry
// refuses both, so that no tag is pointed at a placeholder in vain.
func (r *Remote) tryDeleting(ctx context.Context, absent v1.Hash) error {
	err := r.Delete(ctx, absent)
	if errors.Is(err, errors.ErrUnsupported) && r.delete(ctx, "absent-"+absent.Hex) == nil {
		return nil
	}
	return err
}

// Delete asks the registry to delete a manifest with all its tags. A missing manifest is no error.
// It returns errors.ErrUnsupported where the registry or the login cannot delete.
func (r *Remote) Delete(ctx context.Context, digest v1.Hash) error {
	return r.delete(ctx, digest.String())
}

// Untag deletes a manifest that has no other tag. It returns errors.ErrUnsupported if the tag stays.
func (r *Remote) Untag(ctx context.Context, tag string) error {
	digest, err := DigestOrZero(ctx, r, tag)
	if err != nil || digest == (v1.Hash{}) {
		return err
	}
	return r.untag(ctx, tag, digest)
}

// untag tries the digest and then the tag, since the specification lets a registry take only one of the two.
// It stops as soon as the tag names anything else, which may be another run's image.
func (r *Remote) untag(ctx context.Context, tag string, digest v1.Hash) error {
	refusal := errors.ErrUnsupported
	for _, ref := range []string{digest.String(), tag} {
		err := r.delete(ctx, ref)
		if errors.Is(err, errors.ErrUnsupported) {
			refusal = err
		} else if err != nil {
			return err
		}
		if now, err := DigestOrZero(ctx, r, tag); err != nil || now != digest {
			return err
		}
	}
	return refusal
}

// delete returns errors.ErrUnsupported for any lasting refusal.
func (r *Remote) delete(ctx context.Context, ref string) error {
	switch o := r.client.options; {
	case o.gitHub().serves(r):
		return r.deleteOnGitHub(ctx, ref)
	case o.dockerHub().serves(r) && !isDigest(ref):
		return r.deleteTagOnHub(ctx, ref)
	}
	err := r.do(ctx, writing, ref, func() error {
		accepted := []int{http.StatusAccepted, http.StatusOK, http.StatusNoContent, http.StatusNotFound}
		_, err := r.send(ctx, http.MethodDelete, r.address("manifests/"+ref), accepted...)
		if refusal, ok := errors.AsType[*transport.Error](err); ok {
			return &deleteRefused{answer: fmt.Sprint(refusal.StatusCode, " ", http.StatusText(refusal.StatusCode))}
		}
		return err
	})
	if refusal, ok := errors.AsType[*deleteRefused](err); ok { // the caller says what stays
		return refusal
	}
	return err
}

type deleteRefused struct{ answer string }

func (e *deleteRefused) Error() string { return "the registry refuses to delete (" + e.answer + ")" }
func (e *deleteRefused) Unwrap() error { return errors.ErrUnsupported }

// Tags implements Repository. The names in a layout are not tags of a release.
func (l *Layout) Tags(context.Context, int) (tags []string, more bool, err error) {
	return nil, false, nil
}

// RemoveTag implements Repository. Only a build changes a layout.
func (l *Layout) RemoveTag(context.Context, string) error { return errors.ErrUnsupported }
