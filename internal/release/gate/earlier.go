package gate

import (
	"context"

	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/release/staging"
	"github.com/viaduct-build/viaduct/internal/store"
)

// earlierRun is what an earlier run with the same content has stored. A rerun keeps that run's attestations: signing
// again gives other bytes, and the earlier provenance describes the run that really made the files.
type earlierRun struct {
	release *record.Release // nil if there was none
	files   staging.Files
}

func (p *Passed) findEarlier(ctx context.Context, wanted record.Attest) (earlierRun, error) {
	none := earlierRun{files: p.at.Files(p.Source())}
	if !p.at.Pushed || wanted == (record.Attest{}) || len(p.release.Files) == 0 {
		return none, nil
	}
	found, info, err := store.ReadRecord[record.Release](ctx, p.at.Store, p.release.RecordKey())
	if err != nil && info.Revision == "" { // a damaged record has a revision, and counts as no earlier run
		return none, err
	}
	isSameKind := found != nil && found.Pushed && found.IsPreview() == p.release.IsPreview()
	if !isSameKind || len(found.Differences(p.release)) > 0 {
		return none, nil
	}
	return earlierRun{release: found, files: none.files}, nil
}

// from returns e if the earlier run had the same sources, and else an earlierRun with nothing to keep.
func (e earlierRun) from(source record.Source) earlierRun {
	if e.release != nil && e.release.Difference(source) != "" {
		e.release = nil
	}
	return e
}

// signedBy returns e if the earlier run had the same signer, and else an earlierRun with nothing to keep.
func (e earlierRun) signedBy(signer string) earlierRun {
	if e.release != nil && e.release.Signer != signer {
		e.release = nil
	}
	return e
}

// keepOr stages the earlier run's attestation of that name, or else a new one.
func (e earlierRun) keepOr(ctx context.Context, f record.File, create func() ([]byte, error)) (storedFile, error) {
	content, err := e.read(ctx, f.Name)
	if err == nil && content == nil {
		content, err = create()
	}
	if err != nil {
		return storedFile{}, err
	}
	return storeAttestation(ctx, e.files, f, content)
}

func (e earlierRun) read(ctx context.Context, name string) ([]byte, error) {
	if e.release == nil {
		return nil, nil
	}
	f, listed := e.release.File(name)
	if !listed {
		return nil, nil
	}
	return e.files.Read(ctx, f)
}
