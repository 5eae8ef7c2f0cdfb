package gate

import (
	"context"
	"fmt"
	"maps"

	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/release/staging"
	"github.com/viaduct-build/viaduct/internal/sys/parallel"
)

// further is a release as each of its extra registries holds it.
type further []Passed

// about returns the candidate for one registry. Its conflicts are still the whole release's.
func (c Candidate) about(there *record.Release) Candidate {
	whole := c
	c.Release = there
	c.Conflicts = func(ctx context.Context, _ *record.Release) error { return whole.Conflicts(ctx, whole.Release) }
	return c
}

func readFurther(ctx context.Context, at staging.Site, c Candidate, host Host) (all further, err error) {
	for _, there := range c.Release.Further() {
		read := func() (Passed, error) { return readBack(ctx, at, there, named) }
		p, err := pastPolicy(ctx, c.about(there), host, read)
		if err != nil {
			return nil, fmt.Errorf("in %s: %w", there.Registry, err)
		}
		all = append(all, p)
	}
	return all, nil
}

// attest makes the documents anew for each, as sign does the signatures, since both name their repository.
func (all further) attest(ctx context.Context, c Candidate, host Host) error {
	return parallel.Each(ctx, all, func(ctx context.Context, p Passed) error {
		_, err := p.attest(ctx, c, host, earlierRun{})
		return err
	})
}

func (all further) sign(ctx context.Context, s *signing, spec record.Spec) error {
	for _, p := range all {
		if err := p.signIndexes(ctx, s, spec, p.release.Signed()); err != nil {
			return fmt.Errorf("in %s: %w", p.release.Registry, err)
		}
	}
	return nil
}

// adopt lets a release tag what was made for its extra registries.
func (p *Passed) adopt(all further) {
	for _, there := range all {
		maps.Copy(p.manifests, there.manifests)
	}
}
