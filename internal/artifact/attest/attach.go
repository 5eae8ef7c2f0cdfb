package attest

import (
	"context"
	"errors"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/partial"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/types"
	specs "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/viaduct-build/viaduct/internal/oci/registry"
)

// Kind distinguishes our attachments from each other, and from other tools' attachments of the same media type.
type Kind string

// The kinds.
const (
	KindSBOM       Kind = "sbom"
	KindSPDX       Kind = "spdx-sbom"
	KindProvenance Kind = "provenance"
	// A preview has its own kind, so that a release with the same digest still gets its own provenance.
	KindPreviewProvenance Kind = "preview-provenance"
)

const annotationKind = registry.AnnotationAttestation

// Document is something to attach to a manifest.
type Document struct {
	Name      string // its file name
	MediaType string
	Kind      Kind
	Content   []byte
}

// Attached returns a manifest's document of a kind, or nil.
func Attached(ctx context.Context, repo registry.Repository, subject v1.Hash, kind Kind) ([]byte, error) {
	referrers, err := repo.Referrers(ctx, subject)
	if err != nil {
		return nil, err
	}
	for _, referrer := range referrers {
		m, err := repo.Manifest(ctx, referrer.Digest.String())
		if err != nil && !registry.IsOutOfSight(err) {
			return nil, err
		}
		if m.Annotations[annotationKind] == string(kind) && len(m.Layers) == 1 {
			return registry.ReadSmall(repo.Blob(ctx, m.Layers[0]))
		}
	}
	return nil, nil
}

// Has reports whether a manifest has a readable document of the given kind.
func Has(ctx context.Context, repo registry.Repository, subject v1.Hash, kind Kind) (bool, error) {
	content, err := Attached(ctx, repo, subject, kind)
	return content != nil, err
}

// Attach attaches a document to a manifest, and returns the attached content. If an earlier run attached a document of
// this kind, that document stays: a rerun's provenance would describe a run that did not make the image.
func Attach(ctx context.Context, repo registry.Repository, subject v1.Descriptor, doc Document) ([]byte, error) {
	if earlier, err := Attached(ctx, repo, subject.Digest, doc.Kind); err != nil || earlier != nil {
		return earlier, err
	}
	blob := static.NewLayer(doc.Content, types.MediaType(doc.MediaType))
	desc, err := partial.Descriptor(blob)
	if err != nil {
		return nil, err
	}
	desc.Annotations = map[string]string{specs.AnnotationTitle: doc.Name}
	m, err := registry.Artifact(doc.MediaType, *desc, &subject, map[string]string{annotationKind: string(doc.Kind)})
	if err != nil {
		return nil, err
	}
	if err := repo.PutBlob(ctx, blob); err != nil {
		return nil, err
	}
	return doc.Content, registry.Attach(ctx, repo, m)
}

// Hidden returns our attachments to a manifest that a registry policy hides from readers.
func Hidden(ctx context.Context, repo registry.Repository, subject v1.Hash) (hidden []v1.Hash, err error) {
	referrers, err := repo.Referrers(ctx, subject)
	if err != nil {
		return nil, err
	}
	for _, referrer := range referrers {
		if referrer.Annotations[annotationKind] == "" {
			continue
		}
		_, err := repo.Digest(ctx, referrer.Digest.String())
		if errors.As(err, new(*registry.PolicyError)) {
			hidden = append(hidden, referrer.Digest)
		} else if err != nil && !errors.Is(err, registry.ErrNotFound) {
			return nil, err
		}
	}
	return hidden, nil
}
