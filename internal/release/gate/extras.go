package gate

import (
	"context"
	"fmt"
	"maps"

	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/release/staging"
	"github.com/viaduct-build/viaduct/internal/sys/parallel"
)

// extras holds the release once for each of its extra registries.
type extras []Passed

// about returns the candidate for one registry. Its conflicts are still the whole release's.
func (c Candidate) about(there *record.Release) Candidate {
	whole := c
	c.Release = there
	c.Conflicts = func(ctx context.Context, _ *record.Release) error { return whole.Conflicts(ctx, whole.Release) }
	return c
}

func readExtras(ctx context.Context, at staging.Site, c Candidate, host Host) (all extras, err error) {
	for _, there := range c.Release.InExtraRegistries() {
		read := func() (Passed, error) { return readBack(ctx, at, there, named) }
		p, err := pastPolicy(ctx, c.about(there), host, read)
		if err != nil {
			return nil, fmt.Errorf("in %s: %w", there.Registry, err)
		}
		all = append(all, p)
	}
	return all, nil
}

// attest makes new documents for each extra registry, because a document names its repository.
func (all extras) attest(ctx context.Context, c Candidate, host Host) error {
	return parallel.Each(ctx, all, func(ctx context.Context, p Passed) error {
		_, err := p.attest(ctx, c, host, earlierRun{})
		return err
	})
}

func (all extras) sign(ctx context.Context, s *signing, spec record.Spec) error {
	for _, p := range all {
		if err := p.signIndexes(ctx, s, spec, p.release.Signed()); err != nil {
			return fmt.Errorf("in %s: %w", p.release.Registry, err)
		}
	}
	return nil
}

// adopt lets a release tag what was made for its extra registries.
func (p *Passed) adopt(all extras) {
	for _, there := range all {
		maps.Copy(p.manifests, there.manifests)
	}
}
