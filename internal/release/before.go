package release

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/viaduct-build/viaduct/internal/config"
	"github.com/viaduct-build/viaduct/internal/oci/verify"
	"github.com/viaduct-build/viaduct/internal/release/dist"
	"github.com/viaduct-build/viaduct/internal/release/produce"
	"github.com/viaduct-build/viaduct/internal/release/publish"
	"github.com/viaduct-build/viaduct/internal/store"
	"github.com/viaduct-build/viaduct/internal/sys/suggest"
)

// runBefore runs the commands under "before", and returns the plan for the files that they leave. The commands may take
// long, so the checks that need no sources come first.
func runBefore(ctx context.Context, s Services, plan *config.Plan, o Options) (*config.Plan, error) {
	if len(plan.Before) == 0 {
		return plan, nil
	}
	if err := checkAhead(ctx, s, plan, o); err != nil {
		return nil, err
	}
	changed, err := produce.Before(ctx, plan, s.Environ, s.Log)
	if err != nil {
		return nil, err
	}
	if len(changed) == 0 {
		return o.Replan(ctx, "")
	}
	files := strings.Join(suggest.Few(changed), ", ")
	spec := plan.Release
	if !o.Push {
		s.Log.Warn(`"before" has changed tracked files, which --push would refuse: %s`, files)
	} else if len(plan.TrialTags) == 0 && !spec.IsPreview() && !spec.AllowDirty {
		const cure = "commit what it makes, or have git ignore that"
		return nil, fmt.Errorf(`"before" has changed tracked files, so this is not its commit: %s; %s`, files, cure)
	}
	var keptVersion string
	if spec.AllowDirty { // or the release would become a preview
		keptVersion = spec.Version
	}
	plan, err = o.Replan(ctx, keptVersion)
	if err != nil {
		return nil, err
	}
	plan.Release.DirtiedByBefore = !spec.IsDirty()
	return plan, nil
}

func checkAhead(ctx context.Context, s Services, plan *config.Plan, o Options) error {
	r, err := routeOf(ctx, s, plan, o, dist.View(plan.Dist))
	if err != nil {
		return err
	}
	if err := cmp.Or(refusal(plan, o), r.refuseYanked(ctx)); err != nil {
		return err
	}
	pinned := s.bases(ctx, plan.File, verify.NewInspector(s.Cache, o.Jobs))
	earlier, err := pinBases(ctx, s, plan, r, pinned)
	if err != nil || isReleased(earlier.Trust, r.spec) {
		return err
	}
	probe := publish.Probe{Writes: true, Pushes: true, StoreUse: store.Committing}
	if o.Shard {
		probe.StoreUse = store.Writing
	}
	return r.probe(ctx, probe)
}
