package release

import (
	"context"
	"errors"

	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/release/publish"
	"github.com/viaduct-build/viaduct/internal/version"
)

// checkReach probes the destinations and the workers that the remaining work needs.
func (p prepared) checkReach(ctx context.Context, r route, probe publish.Probe) error {
	mayDiffer := version.Mutable(r.spec.Version) && p.work.Compiles()
	probe.Writes = mayDiffer || !isReleased(p.earlier.Trust, r.spec)
	return errors.Join(r.probe(ctx, probe), p.work.CheckWorkers(ctx, p.earlier))
}

// isReleased reports whether an earlier run has finished this very release, so that a rerun writes nothing.
func isReleased(earlier *record.Release, spec record.Spec) bool {
	return earlier != nil && earlier.Complete && earlier.Difference(spec.Source) == ""
}

// probe tries the route's destinations. A build into dist/ has none to try.
func (r route) probe(ctx context.Context, probe publish.Probe) error {
	if !r.site.Pushed {
		return nil
	}
	probe.Spec = r.spec
	return r.to.Probe(ctx, probe)
}
