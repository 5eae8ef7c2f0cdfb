package attest

import "github.com/viaduct-build/viaduct/internal/record"

// Signer is the entry by which a later run knows that it has signed a document.
type Signer struct{ Key, ID string }

// Encode writes the SBOM in a format. signer is zero for one that is not signed.
func (b *SBOM) Encode(format record.SBOMFormat, signer Signer) ([]byte, error) {
	if format == record.SPDX {
		return b.spdx(signer)
	}
	return b.cycloneDX(signer)
}

// SBOMDocument returns the attachment of a format, without its name and content.
func SBOMDocument(format record.SBOMFormat) Document {
	if format == record.SPDX {
		return Document{MediaType: "application/spdx+json", Kind: KindSPDX}
	}
	return Document{MediaType: "application/vnd.cyclonedx+json", Kind: KindSBOM}
}
