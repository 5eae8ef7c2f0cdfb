package gate

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/viaduct-build/viaduct/internal/store"
	"github.com/viaduct-build/viaduct/internal/sys/disk"
	"github.com/viaduct-build/viaduct/internal/sys/parallel"

	"github.com/viaduct-build/viaduct/internal/artifact/attest"
	"github.com/viaduct-build/viaduct/internal/artifact/cosign"
	"github.com/viaduct-build/viaduct/internal/oci/verify"
	"github.com/viaduct-build/viaduct/internal/record"
)

const (
	// Each cosign takes some 100 MB, and a second of CPU to open a key file.
	signers = 4
)

// signing is one run's use of cosign.
type signing struct {
	signer    cosign.Signer
	host      Host
	buildInfo map[string]string

	mu      sync.Mutex
	written []cosign.Written
}

// startSigning fails for a release that could not take its names, since a signature cannot be taken back.
func startSigning(ctx context.Context, c Candidate, release *record.Release, host Host) (*signing, error) {
	if err := c.Conflicts(ctx, release.Clone()); err != nil {
		return nil, err
	}
	signer, err := host.cosign().Signer(ctx, *c.Spec.Attest.Sign)
	signer.Preview = release.IsPreview()
	return &signing{signer: signer, host: host, buildInfo: c.BuildInfo}, err
}

// each does a job for several indexes at once, and then reads back what all of them have signed.
func (s *signing) each(
	ctx context.Context, indexes []record.Component, job func(context.Context, record.Component) error,
) error {
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(signers)
	for _, c := range indexes {
		group.Go(func() error {
			if err := job(groupCtx, c); err != nil {
				return fmt.Errorf("%s: %w", c.Name, err)
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	written := s.written
	s.written = nil
	return s.signer.ReadBack(ctx, written)
}

func (s *signing) note(c record.Component, what string, written []cosign.Written) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.written = append(s.written, written...)
	if len(written) > 0 {
		s.host.Log.Info("%s: signed%s", c.Name, what)
	}
}

// images signs an index and its images.
func (s *signing) images(ctx context.Context, c record.Component) error {
	written, err := s.signer.Sign(ctx, c.Subjects())
	if err == nil {
		s.note(c, "", written)
	}
	return err
}

// sign signs every index and image, the checksums, and any provenance.
func (p *Passed) sign(ctx context.Context, c Candidate, host Host, earlier earlierRun, others extras) error {
	s, err := startSigning(ctx, c, p.release, host)
	if err != nil {
		return err
	}
	var bundles []storedFile
	signFiles := func(ctx context.Context) (err error) {
		bundles, err = p.signFiles(ctx, s, c.Spec, p.release.Files, earlier.signedBy(s.signer.ID))
		return err
	}
	signIndexes := func(ctx context.Context) error { return p.signIndexes(ctx, s, c.Spec, p.release.Signed()) }
	if err := parallel.Do(ctx, signIndexes, signFiles); err != nil {
		return err
	}
	p.addSignatures(s, bundles)
	return others.sign(ctx, s, c.Spec)
}

func (p *Passed) addSignatures(s *signing, bundles []storedFile) {
	if len(bundles) > 0 {
		p.release.Signer = s.signer.ID
		p.addFiles(bundles...)
	}
}

func (p *Passed) signIndexes(ctx context.Context, s *signing, spec record.Spec, indexes []record.Component) error {
	return s.each(ctx, indexes, func(ctx context.Context, c record.Component) error {
		if err := s.images(ctx, c); err != nil {
			return err
		}
		if err := p.signSBOMs(ctx, s, spec.Attest.Formats(), c); err != nil {
			return err
		}
		if err := p.signHidden(ctx, s, c); err != nil || !spec.Attest.Provenance {
			return err
		}
		// Sign the statement that this run made. The attached one could have been written by anyone who can push.
		statement, err := p.indexProvenance(c, s.host)
		if err != nil {
			return err
		}
		written, err := s.signer.Attest(ctx, c.Subjects()[0], cosign.Provenance, statement.PredicateBy(s.signer.ID))
		if err == nil {
			s.note(c, " its provenance", written)
		}
		return err
	})
}

// signSBOMs gives each of a component's images its SBOM as a signed attestation. The index gets one that joins them
// all, since cosign looks only at the manifest that a tag names.
func (p *Passed) signSBOMs(ctx context.Context, s *signing, formats []record.SBOMFormat, c record.Component) error {
	isThis := func(other record.Component) bool { return other.Name == c.Name }
	if len(formats) == 0 || !slices.ContainsFunc(p.release.Components, isThis) {
		return nil
	}
	var sboms []*attest.SBOM
	var subjects []record.Subject
	for _, img := range c.Images {
		sbom, err := attest.ImageSBOM(p.release, c.Name, img, s.buildInfo)
		if err != nil {
			return err
		}
		sboms = append(sboms, sbom)
		subjects = append(subjects, record.Subject{Repository: c.Repository, Digest: img.Digest})
	}
	sboms = append(sboms, attest.IndexSBOM(p.Source(), c, sboms))
	subjects = append(subjects, c.Subjects()[0])

	var all []cosign.Written
	for _, format := range formats {
		for i, sbom := range sboms {
			predicate, err := sbom.Encode(format, attest.Signer{Key: cosign.SignerKey, ID: s.signer.ID})
			if err != nil {
				return err
			}
			written, err := s.signer.Attest(ctx, subjects[i], cosign.SBOM(format), predicate)
			if err != nil {
				return err
			}
			all = append(all, written...)
		}
	}
	s.note(c, " its SBOMs", all)
	return nil
}

// signFiles returns the bundles for those of the files that are to be signed, and for the files' provenance.
func (p *Passed) signFiles(
	ctx context.Context, s *signing, spec record.Spec, files []record.File, earlier earlierRun,
) (signatures []storedFile, err error) {
	due := slices.DeleteFunc(slices.Clone(files), func(f record.File) bool { return !spec.Attest.Sign.Signs(f) })
	signatures = make([]storedFile, len(due))
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(signers)
	for i, f := range due {
		group.Go(func() (err error) {
			sign := func() ([]byte, error) { return p.signFile(groupCtx, s.signer, f) }
			signatures[i], err = earlier.keepOr(groupCtx, f.Signature(), sign)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	if len(signatures) == 0 || !spec.Attest.Provenance {
		return signatures, nil
	}
	planned := record.NamedFile(record.SignedProvenanceName, record.KindProvenance)
	statement, err := earlier.from(p.Source()).keepOr(ctx, planned, func() ([]byte, error) {
		return s.signer.AttestFiles(ctx, p.filesProvenance(spec, s.host).JSON())
	})
	if errors.Is(err, cosign.ErrTooOld) {
		s.host.Log.Warn("%s is not signed: %v", record.ProvenanceName, err)
		return signatures, nil
	}
	return append(signatures, statement), err
}

func (p *Passed) signFile(ctx context.Context, signer cosign.Signer, f record.File) ([]byte, error) {
	key, found, err := p.at.Files(p.Source()).Find(ctx, f)
	if err != nil {
		return nil, err
	}
	if !found {
		return nil, verify.Mismatchf("the file %s is missing from %s", f.Name, p.at.Store)
	}
	return signer.SignFile(ctx, func(read func(io.Reader) error) error {
		checked := func(r io.Reader) error { return read(disk.Checked(io.NopCloser(r), f.SHA256)) }
		_, err := p.at.Store.Read(ctx, key, checked)
		if errors.Is(err, store.ErrNotFound) { // a twin run has given it its name meanwhile
			_, err = p.at.Store.Read(ctx, p.release.FileKey(f), checked)
		}
		return err
	})
}
