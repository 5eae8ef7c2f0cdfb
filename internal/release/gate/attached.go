package gate

import (
	"context"

	"github.com/viaduct-build/viaduct/internal/artifact/attest"
	"github.com/viaduct-build/viaduct/internal/artifact/cosign"
	"github.com/viaduct-build/viaduct/internal/oci/registry"
	"github.com/viaduct-build/viaduct/internal/oci/verify"
	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/sys/parallel"
)

// CheckAttached fails unless the registry lists every attachment that the record names. Without the record, a listing
// that was cut short could not be told from an image without attachments.
func (p Passed) CheckAttached(ctx context.Context) error {
	return parallel.Each(ctx, p.release.Components, func(ctx context.Context, c record.Component) error {
		repo, err := p.at.Images(c.Repository)
		if err != nil {
			return err
		}
		lacks, err := lacking(ctx, repo, c, p.release.Attached)
		if err != nil || lacks == "" {
			return err
		}
		return verify.Mismatchf("%s was released with %s, which %s does not list now", c.Name, lacks, repo)
	})
}

// lacking describes the first attachment that a component should have and does not, or returns "".
func lacking(ctx context.Context, repo registry.Repository, c record.Component, want record.Attached) (string, error) {
	if want.Provenance {
		if has, err := attest.Has(ctx, repo, c.Digest, attest.KindProvenance); err != nil || !has {
			return "provenance", err
		}
	}
	if want.Signatures {
		if has, err := cosign.IsSignedIn(ctx, repo, c.Digest); err != nil || !has {
			return "a signature", err
		}
	}
	for _, img := range c.Images {
		for _, format := range want.Formats() {
			if has, err := attest.Has(ctx, repo, img.Digest, attest.SBOMDocument(format).Kind); err != nil || !has {
				return "an SBOM for " + img.Platform.String(), err
			}
		}
		if want.Signatures {
			if has, err := cosign.IsSignedIn(ctx, repo, img.Digest); err != nil || !has {
				return "a signature for " + img.Platform.String(), err
			}
		}
	}
	return "", nil
}
