package registry

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/google/go-containerregistry/pkg/v1/remote"

	v1 "github.com/google/go-containerregistry/pkg/v1"
)

// AnnotationAttestation says which of our own attachments a manifest is.
const AnnotationAttestation = "build.viaduct.attestation"

// Attach writes an Artifact that has a subject, by its digest, and reads back that it is listed. Other tools find an
// attachment by its type, so it loses that only in a registry that refuses the type.
func Attach(ctx context.Context, repo Repository, m Manifest) error {
	err := PutArtifact(ctx, repo, m.Digest.String(), m)
	if errors.Is(err, ErrMediaType) {
		return attachPlain(ctx, repo, m)
	}
	if err != nil {
		return err
	}
	return ensureListed(ctx, repo, m)
}

func attachPlain(ctx context.Context, repo Repository, typed Manifest) error {
	m, err := PlainArtifact(typed.Layers[0], typed.Subject, typed.Annotations)
	if err != nil {
		return err
	}
	held, err := DigestOrZero(ctx, repo, m.Digest.String())
	if err == nil && held != m.Digest {
		err = PutArtifact(ctx, repo, m.Digest.String(), m)
	}
	if err != nil {
		return err
	}
	return ensureListed(ctx, repo, m)
}

func fallbackTag(subject v1.Hash) string { return cosignTag(subject, "") }

// Referrers implements Repository, through the API and the fallback tag.
// Writing that tag takes no lock, so attach one thing at a time to a subject.
func (r *Remote) Referrers(ctx context.Context, subject v1.Hash) (referrers []v1.Descriptor, err error) {
	err = r.read(ctx, subject.String(), func(puller *remote.Puller) error {
		index, err := remote.Referrers(r.repo.Digest(subject.String()), remote.WithContext(ctx), remote.Reuse(puller))
		if err != nil {
			return err
		}
		m, err := index.IndexManifest()
		if err == nil {
			referrers = m.Manifests
		}
		return err
	})
	if err != nil || !r.HasReferrersAPI() { // without that, the library has read the tag
		return referrers, err
	}
	tagged, err := underFallbackTag(ctx, r, subject)
	listed := func(d v1.Descriptor) bool { return lists(referrers, d.Digest) }
	return append(referrers, slices.DeleteFunc(tagged, listed)...), err
}

// HasReferrersAPI reports whether the registry has answered that API in this run. Its answers may be cached.
func (r *Remote) HasReferrersAPI() bool {
	return r.client.transport.referrers.serves(r.repo.RegistryStr())
}

// Referrers implements Repository. Viaduct attaches nothing in a layout.
func (l *Layout) Referrers(context.Context, v1.Hash) ([]v1.Descriptor, error) { return nil, nil }

func underFallbackTag(ctx context.Context, repo Repository, subject v1.Hash) ([]v1.Descriptor, error) {
	index, err := repo.Manifest(ctx, fallbackTag(subject))
	if errors.Is(err, ErrNotFound) {
		return nil, nil
	}
	return index.Manifests, err
}

func lists(referrers []v1.Descriptor, artifact v1.Hash) bool {
	return slices.ContainsFunc(referrers, func(d v1.Descriptor) bool { return d.Digest == artifact })
}

// ensureListed enters an attachment under the fallback tag, if the registry has it and does not list it.
// Quay's API lags by a minute, while a tag is fresh. And a run may have died between the manifest and that tag.
func ensureListed(ctx context.Context, repo Repository, m Manifest) error {
	subject := m.Subject.Digest
	referrers, err := repo.Referrers(ctx, subject)
	if err != nil || lists(referrers, m.Digest) {
		return err
	}
	if _, err := repo.Digest(ctx, m.Digest.String()); err != nil && !errors.As(err, new(*PolicyError)) {
		return fmt.Errorf("%s accepted an attachment to %s, and does not have it: %w", repo, subject, err)
	}
	tagged, err := underFallbackTag(ctx, repo, subject)
	if err != nil {
		return err
	}
	entry := m.Descriptor()
	entry.ArtifactType = cmp.Or(m.ArtifactType, string(m.Config.MediaType))
	entry.Annotations = m.Annotations
	index, err := indexOf(append(tagged, entry))
	if err != nil {
		return err
	}
	if err := repo.PutManifest(ctx, fallbackTag(subject), index); err != nil {
		return err
	}
	tagged, err = underFallbackTag(ctx, repo, subject)
	if err == nil && !lists(tagged, m.Digest) {
		return fmt.Errorf("%s accepted an attachment to %s, and does not list it", repo, subject)
	}
	return err
}
