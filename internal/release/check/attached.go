package check

import (
	"context"

	"github.com/viaduct-build/viaduct/internal/artifact/attest"
	"github.com/viaduct-build/viaduct/internal/artifact/cosign"
	"github.com/viaduct-build/viaduct/internal/oci/registry"
	"github.com/viaduct-build/viaduct/internal/oci/verify"
	"github.com/viaduct-build/viaduct/internal/record"
)

// Attachments checks the SBOMs, provenance and signatures that the record lists. With a verifier, everything must be
// signed, whatever the record says: whoever can change the record could otherwise turn the check off.
func (in *Images) Attachments() (checks []Check) {
	attached := in.release.Attached
	for _, c := range in.release.Components {
		for _, img := range placedImages(c) {
			for _, format := range attached.Formats() {
				checks = append(checks, in.document("sbom", img.name, img.Subject, attest.SBOMDocument(format).Kind))
			}
		}
	}
	for _, c := range in.release.Signed() {
		if attached.Provenance {
			checks = append(checks, in.provenance(c))
		}
		if attached.Signatures || in.consumer.Verifier != nil {
			checks = append(checks, in.signatures(c)...)
		}
		if in.consumer.Verifier != nil {
			checks = append(checks, in.signedProvenance(c))
		}
	}
	return checks
}

func (in *Images) provenance(c record.Component) Check {
	kinds := []attest.Kind{attest.KindProvenance}
	if in.release.IsPreview() {
		kinds = append(kinds, attest.KindPreviewProvenance)
	}
	return in.document("provenance", c.Name, c.Subjects()[0], kinds...)
}

// document checks that a manifest has an attachment of one of the kinds, and downloads it.
func (in *Images) document(what, name string, subject record.Subject, kinds ...attest.Kind) Check {
	return in.check(what, name, subject.Repository, func(ctx context.Context, repo registry.Repository) error {
		for _, kind := range kinds {
			if has, err := attest.Has(ctx, repo, subject.Digest, kind); err != nil || has {
				return err
			}
		}
		return verify.Mismatchf("it was attached, and is gone")
	})
}

func (in *Images) signatures(c record.Component) []Check {
	checks := []Check{in.signature(c.Name, c.Subjects()[0])}
	for _, img := range placedImages(c) {
		checks = append(checks, in.signature(img.name, img.Subject))
	}
	return checks
}

func (in *Images) signature(name string, subject record.Subject) Check {
	return in.check("signature", name, subject.Repository, func(ctx context.Context, repo registry.Repository) error {
		if in.consumer.Verifier != nil {
			return in.consumer.Verifier.Signature(ctx, subject)
		}
		if has, err := cosign.IsSignedIn(ctx, repo, subject.Digest); err != nil || has {
			return err
		}
		return verify.Mismatchf("it was attached, and is gone")
	})
}

// signedProvenance passes where there is none, unless the record lists provenance. Older records do not say.
func (in *Images) signedProvenance(c record.Component) Check {
	verifier, subject := in.consumer.Verifier, c.Subjects()[0]
	return Check{Item: in.item("signed provenance", c.Name), Run: func(ctx context.Context) error {
		if in.release.Attached.Provenance {
			return verifier.Provenance(ctx, subject)
		}
		has, err := verifier.HasProvenance(ctx, subject)
		if err != nil {
			return err
		}
		if !has {
			return Note("there is none")
		}
		return verifier.Provenance(ctx, subject)
	}}
}

// Unsigned fails a consumer who wants signatures, for a place that can hold none.
func (in *Images) Unsigned() (checks []Check) {
	if in.consumer.Verifier == nil {
		return nil
	}
	for _, c := range in.release.Signed() {
		checks = append(checks, Known(in.item("signature", c.Name), verify.Mismatchf("a local build is not signed")))
	}
	return checks
}
