package registry

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"
	specs "github.com/opencontainers/image-spec/specs-go/v1"
)

// AnnotationPlaceholder marks the manifest that a tag names for a moment while RemoveTag removes it.
const AnnotationPlaceholder = "build.viaduct.placeholder"

// RemoveTag implements Repository. Many registries delete only manifests, with all their tags, and some do that even
// when asked for one tag. So the tag is first pointed at a placeholder that nothing else names, and that is deleted.
func (r *Remote) RemoveTag(ctx context.Context, tag string) error {
	unique := map[string]string{AnnotationPlaceholder: rand.Text()}
	placeholder, err := Artifact(specs.MediaTypeEmptyJSON, EmptyJSON, nil, unique)
	if err != nil {
		return err
	}
	if digest, err := DigestOrZero(ctx, r, tag); err != nil || digest == (v1.Hash{}) {
		return err
	}
	// A placeholder that could not be deleted would stay under the tag, so ask first.
	if err := r.Delete(ctx, placeholder.Digest); err != nil {
		return err
	}
	if err := PutArtifact(ctx, r, tag, placeholder); err != nil {
		return err
	}
	return r.untag(ctx, tag, placeholder.Digest)
}

// Delete implements Repository.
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
	return r.do(ctx, writing, ref, func() error {
		accepted := []int{http.StatusAccepted, http.StatusOK, http.StatusNoContent, http.StatusNotFound}
		_, err := r.send(ctx, http.MethodDelete, r.address("manifests/"+ref), accepted...)
		if refusal, ok := errors.AsType[*transport.Error](err); ok {
			return &deleteRefused{answer: fmt.Sprint(refusal.StatusCode, " ", http.StatusText(refusal.StatusCode))}
		}
		return err
	})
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

// Delete implements Repository. Only a build changes a layout.
func (l *Layout) Delete(context.Context, v1.Hash) error { return errors.ErrUnsupported }
