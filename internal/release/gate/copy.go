package gate

import (
	"context"
	"slices"
	"strings"

	"github.com/viaduct-build/viaduct/internal/artifact/attest"
	"github.com/viaduct-build/viaduct/internal/oci/verify"
	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/release/staging"
)

// Copied is the gate of a promotion. The images have passed before, and are only read back. The payload and the charts
// are new, and so are the files that refer to them if the site has a store. The new parts are attested as the
// candidate's spec says.
func Copied(ctx context.Context, to staging.Site, original Passed, c Candidate, host Host) (Passed, error) {
	if differences := original.release.WithoutDerived().Differences(c.Release.WithoutDerived()); len(differences) > 0 {
		return Passed{}, verify.Mismatchf("the copy differs in %s", strings.Join(differences, ", "))
	}
	isOld := func(f record.File) bool { return to.Store == nil || !f.IsDerived() }
	whatIsNew := c.Release.Clone()
	whatIsNew.Files = slices.DeleteFunc(whatIsNew.Files, isOld)
	p, err := pastPolicy(ctx, c, host, func() (Passed, error) { return readBack(ctx, to, whatIsNew, stagedOrNamed) })
	if err != nil {
		return Passed{}, err
	}
	p.release.Files = record.CloneFiles(c.Release.Files)
	p.partial = original.partial
	if err := p.attestRemade(ctx, c, host); err != nil {
		return Passed{}, err
	}
	p.at.Store = original.at.Store
	return p, nil
}

func (p *Passed) attestRemade(ctx context.Context, c Candidate, host Host) (err error) {
	remade := p.release.Signed()[len(p.release.Components):]
	hasNewFiles := p.at.Store != nil
	var earlier earlierRun
	if hasNewFiles {
		earlier, err = p.findEarlier(ctx, c.Spec.Attest)
		if err != nil {
			return err
		}
	}
	if c.Spec.Attest.Provenance {
		for _, index := range remade {
			if _, err := p.attachProvenance(ctx, index, host); err != nil {
				return err
			}
		}
	}
	if c.Spec.Attest.Provenance && hasNewFiles {
		if err := p.addFilesProvenance(ctx, c.Spec, host, earlier); err != nil {
			return err
		}
	}
	if c.Spec.Attest.Sign == nil {
		return nil
	}
	s, err := startSigning(ctx, c, p.release, host)
	if err != nil {
		return err
	}
	if err := p.warnOfAnotherKey(ctx, s, remade); err != nil {
		return err
	}
	if err := p.signIndexes(ctx, s, c.Spec, remade); err != nil || !hasNewFiles {
		return err
	}
	newFiles := slices.DeleteFunc(slices.Clone(p.release.Files), func(f record.File) bool { return !f.IsDerived() })
	bundles, err := p.signFiles(ctx, s, c.Spec, newFiles, earlier.signedBy(s.signer.ID))
	p.addSignatures(s, bundles)
	return err
}

func (p *Passed) warnOfAnotherKey(ctx context.Context, s *signing, remade []record.Component) error {
	if len(p.release.Components) == 0 || len(remade) == 0 {
		return nil
	}
	found, err := s.signer.Signatures(ctx, firstIndex(p.release))
	if err == nil && found.Ours == 0 && found.Others > 0 {
		s.host.Log.Warn("%s is signed with another key than the components were", p.release.Remade())
	}
	return err
}

// Attested reports whether a release has Viaduct's provenance, and signatures. It asks a component and not the payload,
// which an earlier promotion may have left without them. For a release without images, the record tells too.
func Attested(ctx context.Context, release *record.Release, host Host) (provenance, signed bool, err error) {
	if len(release.Components) == 0 {
		_, provenance = release.File(record.ProvenanceName)
		provenance = provenance || release.Attached.Provenance
		signed = release.Signer != "" || release.Attached.Signatures
	}
	if len(release.Signed()) == 0 {
		return provenance, signed, nil
	}
	first := firstIndex(release)
	repo, err := host.Registry.Repository(first.Repository)
	if err != nil {
		return false, false, err
	}
	statement, err := attest.Attached(ctx, repo, first.Digest, attest.KindProvenance)
	if err != nil {
		return false, false, err
	}
	isSigned, err := host.cosign().IsSigned(ctx, first)
	return provenance || statement != nil, signed || isSigned, err
}

func firstIndex(release *record.Release) record.Subject { return release.Signed()[0].Subjects()[0] }
