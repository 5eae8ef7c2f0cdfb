package registry

import (
	"context"
	"encoding/json"
	"errors"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/types"
	specs "github.com/opencontainers/image-spec/specs-go/v1"
)

// EmptyJSON is the blob "{}", which stands in for an artifact's config.
var EmptyJSON = v1.Descriptor{
	MediaType: specs.MediaTypeEmptyJSON, Size: specs.DescriptorEmptyJSON.Size,
	Digest: v1.Hash{Algorithm: "sha256", Hex: specs.DescriptorEmptyJSON.Digest.Encoded()},
}

// Artifact returns the manifest of one blob, attached to subject if that is not nil.
func Artifact(
	kind string, blob v1.Descriptor, subject *v1.Descriptor, annotations map[string]string,
) (Manifest, error) {
	raw, err := json.Marshal(v1.Manifest{
		SchemaVersion: 2, MediaType: types.OCIManifestSchema1, ArtifactType: kind,
		Config: EmptyJSON, Layers: []v1.Descriptor{blob}, Subject: subject, Annotations: annotations,
	})
	if err != nil {
		return Manifest{}, err
	}
	return ParseManifest(raw)
}

// plainConfig is that of an image for no platform. Quay parses it, and wants a history entry for each layer.
const plainConfig = `{"architecture":"unknown","os":"unknown","rootfs":{"type":"layers","diff_ids":[]},"history":[{}]}`

// PlainConfig describes the config of a PlainArtifact. One that needs no content has this as its layer too.
func PlainConfig() v1.Descriptor {
	digest, size, _ := v1.SHA256(strings.NewReader(plainConfig)) // reading a string cannot fail
	return v1.Descriptor{MediaType: types.OCIConfigJSON, Digest: digest, Size: size}
}

// PlainArtifact is like Artifact, with only the media types that GitLab and Quay up to 3.10 have on their lists.
// Its annotations must say what it is.
func PlainArtifact(blob v1.Descriptor, subject *v1.Descriptor, annotations map[string]string) (Manifest, error) {
	switch blob.MediaType {
	case "application/vnd.cyclonedx+json", "application/vnd.in-toto+json":
	case "application/spdx+json":
		blob.MediaType = "text/spdx+json"
	default:
		blob.MediaType = types.OCIUncompressedLayer
	}
	raw, err := json.Marshal(v1.Manifest{
		SchemaVersion: 2, MediaType: types.OCIManifestSchema1,
		Config: PlainConfig(), Layers: []v1.Descriptor{blob}, Subject: subject, Annotations: annotations,
	})
	if err != nil {
		return Manifest{}, err
	}
	return ParseManifest(raw)
}

// PutArtifact writes an Artifact or a PlainArtifact whose blob is in repo.
func PutArtifact(ctx context.Context, repo Repository, ref string, m Manifest) error {
	config := "{}"
	if m.Config.MediaType != EmptyJSON.MediaType {
		config = plainConfig
	}
	if err := repo.PutBlob(ctx, static.NewLayer([]byte(config), m.Config.MediaType)); err != nil {
		return err
	}
	return repo.PutManifest(ctx, ref, m)
}

// CopyAttachments copies all that is attached to a manifest, and to those attachments in turn.
func CopyAttachments(ctx context.Context, from, to Repository, subject v1.Hash) error {
	referrers, err := from.Referrers(ctx, subject)
	if err != nil {
		return err
	}
	for _, referrer := range referrers {
		if err := copyAttachment(ctx, from, to, subject, referrer.Digest); err != nil {
			return err
		}
	}
	for _, tag := range []string{SignatureTag(subject), AttestationTag(subject)} {
		if err := copyCosignTag(ctx, from, to, tag); err != nil {
			return err
		}
	}
	return nil
}

func copyAttachment(ctx context.Context, from, to Repository, subject, artifact v1.Hash) error {
	m, err := from.Manifest(ctx, artifact.String())
	if err != nil {
		return err
	}
	if m.Subject == nil || m.Subject.Digest != subject { // a wrong list could lead in circles
		return nil
	}
	_, err = Push(ctx, to, Image(ctx, from, m))
	if errors.Is(err, ErrMediaType) && m.Annotations[AnnotationAttestation] != "" && len(m.Layers) == 1 {
		return attachPlain(ctx, to, m) // its blob has arrived
	}
	if err != nil {
		return err
	}
	if err := ensureListed(ctx, to, m); err != nil {
		return err
	}
	return CopyAttachments(ctx, from, to, artifact)
}
