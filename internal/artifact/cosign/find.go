package cosign

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"strconv"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/viaduct-build/viaduct/internal/oci/registry"
	"github.com/viaduct-build/viaduct/internal/record"
)

// SignerKey is the key under which a signer's ID is stored in everything that it signs.
const SignerKey = "build.viaduct.signer"

// The media types of cosign's layers. Signatures are found by layer, since cosign 2 gives manifests no artifact type.
const (
	bundleType   = "application/vnd.dev.sigstore.bundle"
	payloadType  = "application/vnd.dev.cosign.simplesigning"
	envelopeType = "application/vnd.dsse.envelope"
)

// Predicate is the type of a signed statement.
type Predicate string

// The types.
const (
	signature  Predicate = "https://sigstore.dev/cosign/sign/v1"
	Provenance Predicate = "https://slsa.dev/provenance/v1"
	cycloneDX  Predicate = "https://cyclonedx.org/bom"
	spdx       Predicate = "https://spdx.dev/Document"
)

// SBOM returns the type of a signed SBOM.
func SBOM(format record.SBOMFormat) Predicate {
	if format == record.SPDX {
		return spdx
	}
	return cycloneDX
}

// typeFlag returns the flag by which cosign knows the type.
func (p Predicate) typeFlag() string {
	return "--type=" + map[Predicate]string{Provenance: "slsaprovenance1", cycloneDX: "cyclonedx", spdx: "spdxjson"}[p]
}

// Found counts a manifest's signatures: those of this signer, and those of others.
type Found struct {
	Ours, Others int
}

// IsSigned reports whether a manifest has anyone's signature.
func (t Tool) IsSigned(ctx context.Context, subject record.Subject) (bool, error) {
	repo, err := t.Registry.Repository(t.signatureHome(subject.Repository))
	if err != nil {
		return false, err
	}
	return IsSignedIn(ctx, repo, subject.Digest)
}

// IsSignedIn is IsSigned for the signatures that one repository holds.
func IsSignedIn(ctx context.Context, repo registry.Repository, subject v1.Hash) (bool, error) {
	found, err := Identity{}.find(ctx, repo, subject, signature)
	return found != Found{}, err
}

// Signatures counts a manifest's signatures by signer. It does not verify them.
func (s Signer) Signatures(ctx context.Context, subject record.Subject) (Found, error) {
	return s.look(ctx, subject, signature)
}

func (s Signer) home(subject record.Subject) (*registry.Remote, error) {
	return s.tool.Registry.Destination(s.tool.signatureHome(subject.Repository))
}

func (s Signer) look(ctx context.Context, subject record.Subject, kind Predicate) (Found, error) {
	repo, err := s.home(subject)
	if err != nil {
		return Found{}, err
	}
	return s.find(ctx, repo, subject.Digest, kind)
}

func (id Identity) find(ctx context.Context, repo registry.Repository, subject v1.Hash, kind Predicate) (Found, error) {
	blobs, err := signedBlobs(ctx, repo, subject, kind)
	if err != nil {
		return Found{}, err
	}
	var found Found
	for _, blob := range blobs {
		content, err := registry.ReadSmall(repo.Blob(ctx, blob))
		if err != nil {
			return Found{}, err
		}
		switch entry := parseEntry(content); {
		case entry.predicate() != kind:
		case id.hasMade(entry) && (id.Preview || !entry.isPreview()):
			found.Ours++
		default:
			found.Others++
		}
	}
	return found, nil
}

// signedBlobs returns the signature layers of a manifest. It looks under the tag that cosign 2 uses, and among the
// referrers.
func signedBlobs(
	ctx context.Context, repo registry.Repository, subject v1.Hash, kind Predicate,
) ([]v1.Descriptor, error) {
	referrers, err := repo.Referrers(ctx, subject)
	if err != nil {
		return nil, err
	}
	refs := []string{registry.SignatureTag(subject)}
	if kind != signature {
		refs = []string{registry.AttestationTag(subject)}
	}
	for _, referrer := range referrers {
		refs = append(refs, referrer.Digest.String())
	}
	var blobs []v1.Descriptor
	for _, ref := range refs {
		m, err := repo.Manifest(ctx, ref)
		if err != nil && !registry.IsOutOfSight(err) { // a hidden manifest is not a signature
			return nil, err
		}
		for _, layer := range m.Layers {
			if startsWith(bundleType, payloadType, envelopeType)(string(layer.MediaType)) {
				blobs = append(blobs, layer)
			}
		}
	}
	return blobs, nil
}

// entry is a signature or an attestation, in any of cosign's forms.
type entry struct {
	Payload              []byte // what is signed
	DSSEEnvelope         struct{ Payload []byte }
	VerificationMaterial struct {
		PublicKey   struct{ Hint string }
		Certificate struct{ RawBytes []byte }
	}
}

func parseEntry(content []byte) (e entry) {
	_ = json.Unmarshal(content, &e) // an unreadable entry counts as another signer's
	switch {
	case e.DSSEEnvelope.Payload != nil:
		e.Payload = e.DSSEEnvelope.Payload
	case e.Payload == nil: // cosign 2 signs the blob itself
		e.Payload = content
	}
	return e
}

func (e entry) predicate() Predicate {
	var statement struct{ PredicateType Predicate }
	_ = json.Unmarshal(e.Payload, &statement) // any other payload is a plain signature
	return cmp.Or(statement.PredicateType, signature)
}

func (e entry) isPreview() bool {
	var statement struct {
		Predicate struct {
			BuildDefinition struct{ ExternalParameters struct{ Preview bool } }
		}
	}
	_ = json.Unmarshal(e.Payload, &statement) // a plain signature has no such field
	return statement.Predicate.BuildDefinition.ExternalParameters.Preview
}

func (id Identity) hasMade(e entry) bool {
	says := func(text string) bool { return bytes.Contains(e.Payload, []byte(strconv.Quote(text))) }
	if says(SignerKey) {
		return id.ID != "" && says(id.ID)
	}
	hasOurKey := id.keyHint != "" && id.keyHint == e.VerificationMaterial.PublicKey.Hint
	return hasOurKey || id.isNamedIn(e.VerificationMaterial.Certificate.RawBytes)
}
