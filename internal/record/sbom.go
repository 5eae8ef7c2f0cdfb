package record

// SBOMFormat is a format of SBOMs. Its value is what their files' names end in.
type SBOMFormat string

// The formats.
const (
	CycloneDX SBOMFormat = ".cdx.json"
	SPDX      SBOMFormat = ".spdx.json"
)

func formatsOf(hasCycloneDX, hasSPDX bool) (formats []SBOMFormat) {
	if hasCycloneDX {
		formats = append(formats, CycloneDX)
	}
	if hasSPDX {
		formats = append(formats, SPDX)
	}
	return formats
}

// Formats returns those of the SBOMs that are asked for.
func (a Attest) Formats() []SBOMFormat { return formatsOf(a.SBOM, a.SPDX) }

// Formats returns those of the SBOMs that each image has.
func (a Attached) Formats() []SBOMFormat { return formatsOf(a.SBOMs, a.SPDX) }

// HoldsPrograms reports whether the file gets an SBOM.
func (f File) HoldsPrograms() bool {
	return !f.Checksum && (f.Kind == KindBinary || f.Kind == KindBundle || f.Kind == KindPackage)
}

// SBOM returns the file's SBOM, as it is planned.
func (f File) SBOM(format SBOMFormat) File { return f.Beside(string(format), KindSBOM) }

// Signature returns the file's Sigstore bundle, as it is planned.
func (f File) Signature() File {
	if f.IsDerived() { // a promotion makes both again
		return f.Beside(SignatureSuffix, KindSignature)
	}
	return f.Beside(SignatureSuffix, KindFileSignature)
}

// Signs reports whether a file gets a signature of its own.
func (s Sign) Signs(f File) bool { return f.Kind == KindChecksums || s.AllFiles && f.IsListed() }
