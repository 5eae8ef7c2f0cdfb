// Package gate holds what must pass before anything is named. Only it can make
// or change a Passed, and names move only for one of those.
package gate

import (
	"context"
	"errors"

	"github.com/viaduct-build/viaduct/internal/artifact/cosign"
	"github.com/viaduct-build/viaduct/internal/oci/registry"
	"github.com/viaduct-build/viaduct/internal/oci/verify"
	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/release/staging"
	"github.com/viaduct-build/viaduct/internal/store"
	"github.com/viaduct-build/viaduct/internal/sys/progress"
)

// Candidate is a release that is in place by digest.
type Candidate struct {
	Spec      record.Spec
	Release   *record.Release
	Partial   bool              // Spec is only a part of the config's
	BuildInfo map[string]string // by each program's digest
	// Conflicts fails if the release could not take its names, and so must not be signed.
	Conflicts func(context.Context, *record.Release) error
}

// Host is the machine that the gates run on.
type Host struct {
	Dir      string // where the user's commands run, and where a key's path starts
	Environ  []string
	Log      *progress.Log
	CIRun    string // the address of the CI run, if this is one
	Registry *registry.Client
}

func (h Host) cosign() cosign.Tool {
	return cosign.Tool{Dir: h.Dir, Environ: h.Environ, Registry: h.Registry, Log: h.Log}
}

// Preflight finds a missing program or key before any work is done for a release that is to be pushed.
func Preflight(ctx context.Context, spec record.Spec, host Host) error {
	var signerErr error
	if sign := spec.Attest.Sign; sign != nil {
		_, signerErr = host.cosign().Signer(ctx, *sign)
	}
	return errors.Join(signerErr, checkCommands(spec.Gates, host))
}

// Pass reads a release back against its spec, and puts it through the gates that the spec asks for.
// It leaves the attestations, and the record that the user's commands read, in out.
func Pass(ctx context.Context, at staging.Site, c Candidate, host Host, out *store.Folder) (Passed, error) {
	if err := covers(c.Spec, c.Release); err != nil {
		return Passed{}, err
	}
	p, err := pastPolicy(ctx, c, host, func() (Passed, error) { return readBack(ctx, at, c.Release, stagedOrNamed) })
	if err != nil {
		return Passed{}, err
	}
	p.partial = c.Partial
	others, err := readExtras(ctx, at, c, host)
	if err != nil {
		return Passed{}, err
	}
	p.adopt(others)
	earlier, err := p.findEarlier(ctx, c.Spec.Attest)
	if err != nil {
		return Passed{}, err
	}
	docs, err := p.attest(ctx, c, host, earlier)
	if err != nil {
		return Passed{}, err
	}
	if err := others.attest(ctx, c, host); err != nil {
		return Passed{}, err
	}
	if err := p.keepCopies(ctx, docs, out, host.Log); err != nil {
		return Passed{}, err
	}
	if err := runCommands(ctx, c.Spec.Gates, p.release, host, out); err != nil {
		return Passed{}, err
	}
	// Signing is last: a signature cannot be taken back, and would vouch for an image that a scanner has refused.
	if c.Spec.Attest.Sign != nil {
		if err := p.sign(ctx, c, host, earlier, others); err != nil {
			return Passed{}, err
		}
	}
	if at.Pushed && len(p.release.Signed()) > 0 { // a layout takes no attachments
		hasImages := len(p.release.Components) > 0
		p.release.Attached = record.Attached{
			SBOMs:      c.Spec.Attest.SBOM && hasImages,
			SPDX:       c.Spec.Attest.SPDX && hasImages,
			Provenance: c.Spec.Attest.Provenance,
			Signatures: c.Spec.Attest.Sign != nil && host.cosign().SignsInPlace(),
		}
	}
	return p, nil
}

// Part reads back content that is no release, and so has no gates: a shard's files, or a combined index.
func Part(ctx context.Context, at staging.Site, content *record.Release) (Passed, error) {
	p, err := readBack(ctx, at, content, stagedOrNamed)
	if err != nil {
		return Passed{}, err
	}
	p.partial = true
	return p, nil
}

// Released reads a finished release back, so that it can get further names.
func Released(ctx context.Context, at staging.Site, release *record.Release) (Passed, error) {
	if err := CheckComplete(release); err != nil {
		return Passed{}, err
	}
	passed, err := readBack(ctx, at, release, named)
	if err != nil {
		return Passed{}, err
	}
	stored, _, err := store.ReadRecord[record.Release](ctx, at.Store, release.RecordKey())
	if err != nil {
		return Passed{}, err
	}
	if stored == nil || !stored.Complete || len(stored.Differences(release)) > 0 {
		return Passed{}, verify.Mismatchf("its record is not the one in %s", at.Store)
	}
	return passed, nil
}

// Depth says how thoroughly Holds reads a file.
type Depth int

// The depths.
const (
	BySize Depth = iota // for consumers, who should not have to download every file to know that it is there
	ByHash
)

// Holds fails with a mismatch unless a site has every image, artifact and file that a record lists.
func Holds(ctx context.Context, at staging.Site, content *record.Release, depth Depth) error {
	check := sized
	if depth == ByHash {
		check = named
	}
	_, err := readBack(ctx, at, content, check)
	return err
}
