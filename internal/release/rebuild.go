package release

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/viaduct-build/viaduct/internal/config"
	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/release/assemble"
	"github.com/viaduct-build/viaduct/internal/release/check"
	"github.com/viaduct-build/viaduct/internal/release/dist"
	"github.com/viaduct-build/viaduct/internal/release/produce"
	"github.com/viaduct-build/viaduct/internal/release/rebuild"
	"github.com/viaduct-build/viaduct/internal/release/shard"
	"github.com/viaduct-build/viaduct/internal/release/staging"
	"github.com/viaduct-build/viaduct/internal/version"
)

// RebuildOptions say how to build a release again.
type RebuildOptions struct {
	// Config names a build.yaml in a checkout that has the release's commit, and has the parsers for Dockerfiles.
	// The record gives the other options.
	Config config.Options
	Jobs   int
}

func rebuildItem(release *record.Release) check.Item {
	return check.Item{Place: rebuild.Place, Kind: "commit", Name: release.Commit}
}

// rebuildAndCompare builds a release's commit into a temporary folder, and compares the result with its record.
// An error means that the release could not be built here.
func rebuildAndCompare(
	ctx context.Context, s Services, original *record.Release, at staging.Site, o RebuildOptions,
) ([]check.Finding, error) {
	switch {
	case original.Commit == "":
		return nil, errors.New("the release was not built in a git checkout, so its record names no commit")
	case original.IsDirty():
		return nil, errors.New("the release was dirty: it holds changes or files that its commit lacks")
	}
	work, err := os.MkdirTemp("", "viaduct-rebuild-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(work)
	// GOCACHEPROG would bring the go command packages that other machines have compiled.
	s.Environ = append(version.WithoutCheckout(s.Environ), "GOCACHEPROG=")
	plan, err := planOfRelease(ctx, s, original, o.Config, work)
	if err != nil {
		return nil, err
	}
	out, err := dist.Open(ctx, plan.Dist, s.Log)
	if err != nil {
		return nil, err
	}
	defer out.Close()
	built, err := buildAfresh(ctx, s, plan, original, at.Files(original.Source), out.Site(), o.Jobs)
	if err != nil {
		return nil, err
	}

	comparison := rebuild.NewComparison(original, at, out.Site(), s.Cache)
	if err := comparison.AdoptRecompressed(ctx, built.Built); err != nil {
		return nil, err
	}
	joined, err := shard.Join(plan.Release, []*record.Shard{built})
	if err != nil {
		return nil, err
	}
	rebuilt, err := assemble.Release(ctx, out.Site(), plan.Release, joined)
	if err != nil {
		return nil, err
	}
	return check.Run(ctx, comparison.Checks(rebuilt), nil)
}

// planOfRelease returns the plan of the release's commit, after its "before" commands. It writes only below work.
func planOfRelease(
	ctx context.Context, s Services, original *record.Release, o config.Options, work string,
) (plan *config.Plan, err error) {
	o.Version = original.Version
	o.Profile = original.Profile
	o.Registry = original.Registry
	o.Dist = filepath.Join(work, "dist")
	o.Environ = s.Environ
	o.File, err = sourceOf(ctx, s, original.Commit, o, filepath.Join(work, "checkout"))
	if err != nil {
		return nil, err
	}
	plan, err = matchingPlan(ctx, original, o)
	if err != nil || len(plan.Before) == 0 {
		return plan, err
	}
	if _, err := produce.Before(ctx, plan, s.Environ, s.Log); err != nil {
		return nil, err
	}
	o.AfterBefore = true
	return matchingPlan(ctx, original, o)
}

// sourceOf returns the build.yaml of a commit. The working tree serves if it is exactly that commit, since it may hold
// generated files that git ignores. "before" writes files, so it always gets a fresh checkout.
func sourceOf(ctx context.Context, s Services, commit string, o config.Options, fresh string) (string, error) {
	here, err := version.Locate(o.File)
	if err != nil {
		return "", fmt.Errorf("%w; run it in a clone that has the commit, or name its build.yaml with -f", err)
	}
	isExact, err := version.IsExactly(ctx, here.Root, commit, s.Environ)
	if err != nil {
		return "", err
	}
	if isExact {
		project, err := config.Open(ctx, o)
		if err != nil || !project.HasBefore() {
			s.Log.Info("building %.7s again, from this working tree", commit)
			return o.File, err
		}
	}
	s.Log.Info("building %.7s again, from a fresh checkout", commit)
	return filepath.Join(fresh, here.Below), version.CheckOut(ctx, here.Root, commit, fresh, s.Environ)
}

// matchingPlan returns a plan that repeats the release, or says why this machine cannot make one.
func matchingPlan(ctx context.Context, original *record.Release, o config.Options) (*config.Plan, error) {
	project, err := config.Open(ctx, o)
	if err != nil {
		return nil, err
	}
	plan, err := project.Plan(ctx)
	if err != nil {
		return nil, err
	}
	if plan.Release.Config != original.Config {
		return nil, errors.New("the release was built with another build.yaml than this commit's; name that with -f")
	}
	// The record's settings are not adopted, since GOFLAGS can run any program and change any source.
	if difference := plan.Go.Difference(original.Go); difference != "" {
		was := original.Go
		const cure = "check these settings, and run it with them: " +
			"GOTOOLCHAIN=%s GOFLAGS=%q GOEXPERIMENT=%q GOFIPS140=%q"
		return nil, fmt.Errorf("the release was built with another Go than this machine's: %s\n  "+cure,
			difference, was.Version, was.Flags, was.Experiment, was.FIPS140)
	}
	plan.Release = plan.Release.Repeating(original)
	plan.GoCache = config.GoCache{}
	plan.Targets = slices.Clone(plan.Targets)
	for i := range plan.Targets {
		plan.Targets[i].Smoke = nil // a smoke test changes no digest, and may need an emulator
	}
	return plan, nil
}

// buildAfresh builds every target on the original's bases. It takes no program, layer or image from anywhere.
func buildAfresh(
	ctx context.Context, s Services, plan *config.Plan, original *record.Release,
	released staging.Files, at staging.Site, jobs int,
) (*record.Shard, error) {
	o := Options{NoCache: true, Jobs: jobs}
	pinned := route{site: at, earlier: func(context.Context) (*record.Release, error) { return original, nil }}
	ready, err := preflight(ctx, s, plan, o, pinned, func(context.Context) error { return nil })
	if err != nil {
		return nil, err
	}
	defer ready.close()
	// This is no rerun, which would keep its Dockerfiles' images.
	produced, err := ready.work.Run(ctx, at, produce.Earlier{Original: &released})
	if err != nil {
		return nil, err
	}
	built := s.shardOf(plan, o)
	built.Built = produced.Built
	built.Bases = ready.bases.Digests()
	return built, nil
}
