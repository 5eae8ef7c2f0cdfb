package gate

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/viaduct-build/viaduct/internal/sys/parallel"

	"github.com/viaduct-build/viaduct/internal/artifact/attest"
	"github.com/viaduct-build/viaduct/internal/oci/registry"
	"github.com/viaduct-build/viaduct/internal/record"
)

// pastPolicy reads a release back from a registry that may hide unsigned images, as Harbor does with content trust. In
// that case it signs first. That is safe, because it signs only the digests that this run has built.
func pastPolicy(ctx context.Context, c Candidate, host Host, read func() (Passed, error)) (Passed, error) {
	p, err := read()
	policy, hidden := errors.AsType[*registry.PolicyError](err)
	if !hidden || !policy.WantsSignature() || c.Spec.Attest.Sign == nil {
		return p, err
	}
	if len(c.Spec.Gates) > 0 {
		return Passed{}, fmt.Errorf("content trust hides the images until they are signed (%s), "+
			"and nothing is signed before it has passed the gates\n"+
			`  push to a project without that policy, and "viaduct promote" from there`, policy.Answer)
	}
	host.Log.Info("content trust hides what is not signed, so signing comes before the read-back")
	s, err := startSigning(ctx, c, c.Release, host)
	if err != nil {
		return Passed{}, err
	}
	if err := s.each(ctx, c.Release.Signed(), s.images); err != nil {
		return Passed{}, err
	}
	return read()
}

// signHidden signs those of our attachments that the registry hides until they are signed.
func (p Passed) signHidden(ctx context.Context, s *signing, c record.Component) error {
	hidden, err := p.hidden(ctx, c)
	if err != nil {
		return err
	}
	written, err := s.signer.Sign(ctx, hidden)
	if err == nil {
		s.note(c, " its attachments", written)
	}
	return err
}

func (p Passed) hidden(ctx context.Context, c record.Component) (hidden []record.Subject, err error) {
	for _, subject := range c.Subjects() {
		repo, err := p.at.Images(subject.Repository)
		if err != nil {
			return nil, err
		}
		digests, err := attest.Hidden(ctx, repo, subject.Digest)
		if err != nil {
			return nil, err
		}
		for _, digest := range digests {
			hidden = append(hidden, record.Subject{Repository: subject.Repository, Digest: digest})
		}
	}
	return hidden, nil
}

// HidesAttachments reports whether a policy of the registry keeps any SBOM or provenance from readers.
func (p Passed) HidesAttachments(ctx context.Context) (bool, error) {
	hidden, err := parallel.Map(ctx, p.release.Signed(), p.hidden)
	return len(slices.Concat(hidden...)) > 0, err
}

// SignHidden signs the SBOMs and provenance that the registry hides while they are unsigned. It signs no image.
func SignHidden(ctx context.Context, p Passed, c Candidate, host Host) error {
	s, err := startSigning(ctx, c, p.release, host)
	if err != nil {
		return err
	}
	return s.each(ctx, p.release.Signed(), func(ctx context.Context, index record.Component) error {
		return p.signHidden(ctx, s, index)
	})
}
