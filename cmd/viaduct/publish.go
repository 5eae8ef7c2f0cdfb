package main

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/viaduct-build/viaduct/internal/config"
	"github.com/viaduct-build/viaduct/internal/oci/registry"
	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/release"
	"github.com/viaduct-build/viaduct/internal/release/shard"
	"github.com/viaduct-build/viaduct/internal/store/location"
	versions "github.com/viaduct-build/viaduct/internal/version"
)

type publishFlags struct {
	project           projectFlags
	network           networkFlags
	polling           release.Polling
	runID             string
	wait, force, json bool
}

func (a *app) publishCommand() *cobra.Command {
	var f publishFlags
	cmd := &cobra.Command{
		Use:   "publish [DIST...]",
		Short: "Join shards, and release them if none is missing",
		Long: `Join the shards in the given dist folders (default: dist), or with --wait those in
the store, and release them. It needs no Go: shards carry their plan.
With --version alone, it finishes a release that waits for its page to be published.`,
		Example: `  viaduct publish dist --registry ghcr.io/acme
  viaduct publish dist-amd64 dist-arm64
  viaduct publish --wait 30m`,
		RunE: func(cmd *cobra.Command, args []string) error {
			f.wait = cmd.Flags().Changed("wait")
			return a.publish(cmd.Context(), &f, args)
		},
	}
	f.project.addDestination(cmd)
	f.network.add(cmd)
	flags := cmd.Flags()
	flags.DurationVar(&f.polling.Timeout, "wait", 0, "find the shards in the store, and wait this long for them")
	flags.DurationVar(&f.polling.Interval, "interval", 2*time.Second, "how soon to look again; it grows to 30s")
	flags.StringVar(&f.runID, "run-id", "",
		"stop waiting when a shard of this attempt fails (default: the CI's run and attempt)")
	flags.BoolVar(&f.force, "force", false, "replace a release that has this version and other content")
	flags.BoolVar(&f.json, "json", false, "print JSON")
	return cmd
}

func (a *app) publish(ctx context.Context, f *publishFlags, dirs []string) error {
	if f.wait && len(dirs) > 0 {
		return usage("shards come from folders or, with --wait, from the store; not from both")
	}
	if f.polling.Interval <= 0 {
		return usage("--interval must be more than zero")
	}
	to, project, err := a.publication(ctx, f)
	if err != nil {
		return err
	}
	mayBeADraft := to.Version != "" && len(dirs) == 0 && !f.wait && !f.force
	if len(dirs) == 0 {
		dirs = []string{to.Dist}
	}
	a.publishing = true
	return a.withServices(ctx, f.network, func(s release.Services) error {
		if mayBeADraft && !hasWholeBuild(ctx, dirs, to.Version) {
			if isDraft, err := a.finishDraft(ctx, s, to, project, f.json); isDraft || err != nil {
				return err
			}
		}
		var shards shard.Set
		if f.wait {
			shards, err = a.awaitShards(ctx, s, f, &to, project)
		} else {
			shards, err = shard.ReadFolders(ctx, dirs)
		}
		if err != nil {
			return err
		}
		to.Wanted, err = completeFromProject(to.Wanted, shards.Spec(), project)
		if err != nil {
			return err
		}
		since := a.baseline(ctx, s, cmp.Or(to.Store, shards.Spec().Store), shards.Spec())
		result, err := release.Publish(ctx, s, shards, to)
		if err != nil {
			return err
		}
		defer a.summarizeChanges(ctx, s, since, result.Release) // below the release's own table
		return a.printResult(result, f.json)
	})
}

// hasWholeBuild reports whether the folders hold shards for all of a version. Those are then what the user means.
func hasWholeBuild(ctx context.Context, dirs []string, version string) bool {
	shards, err := shard.ReadFolders(ctx, dirs)
	return err == nil && shards.Spec().Version == version && len(shard.Missing(shards.Spec(), shards.Shards)) == 0
}

// finishDraft does nothing, and reports false, unless the version is that of a release with "forge.draft".
func (a *app) finishDraft(
	ctx context.Context, s release.Services, to release.Publication, project *config.Project, asJSON bool,
) (isDraft bool, err error) {
	draft := release.Draft{Store: to.Store, Source: record.Source{Version: to.Version, Profile: to.Profile}}
	if project != nil {
		draft.Own = project.Logins()
		draft.Store = cmp.Or(draft.Store, project.StoreIfKnown())
	}
	draft.Store = cmp.Or(draft.Store, to.Dist)
	draft.IsDist = draft.Store == to.Dist
	result, isDraft, err := release.FinishDraft(ctx, s, draft)
	if err != nil || !isDraft {
		return isDraft, err
	}
	return true, a.printResult(result, asJSON)
}

// publication reads the flags, and opens build.yaml if there is one.
func (a *app) publication(ctx context.Context, f *publishFlags) (release.Publication, *config.Project, error) {
	wanted, err := a.wanted(f.project)
	if err != nil {
		return release.Publication{}, nil, err
	}
	to := release.Publication{Wanted: wanted, Force: f.force}
	f.project.Push = true
	project, err := a.open(ctx, f.project)
	if errors.Is(err, config.ErrNoFile) {
		var dirErr, distErr error
		to.Dir, dirErr = filepath.Abs(".")
		to.Dist, distErr = filepath.Abs(cmp.Or(f.project.Dist, "dist"))
		return to, nil, cmp.Or(dirErr, distErr)
	}
	if err != nil {
		return to, nil, err
	}
	to.Dir = project.Dir
	to.Dist = project.Dist
	return to, project, nil
}

func (a *app) wanted(f projectFlags) (want shard.Wanted, err error) {
	want = shard.Wanted{
		Registry:    strings.TrimRight(cmp.Or(f.Registry, a.getenv("VIADUCT_REGISTRY")), "/"),
		Store:       f.Store,
		Version:     f.Version,
		Profile:     f.Profile,
		PullRequest: versions.ReadRun(a.environ, "").PullRequest && !f.AsRelease,
		AsRelease:   f.AsRelease,
		AllowDirty:  f.AllowDirty,
	}
	if want.Registry != "" {
		if err := registry.CheckPrefix(want.Registry); err != nil {
			return want, usageError{err}
		}
	}
	for _, extra := range f.ExtraRegistries {
		extra = strings.TrimRight(extra, "/")
		if err := registry.CheckPrefix(extra); err != nil {
			return want, usageError{err}
		}
		want.ExtraRegistries = append(want.ExtraRegistries, extra)
	}
	if want.Store != "" && location.IsFolder(want.Store) {
		want.Store, err = filepath.Abs(want.Store)
	}
	return want, cmp.Or(err, checkStore(want.Store))
}

// completeFromProject takes the registry and the store from the build.yaml here, if the jobs that built the shards
// could not work them out.
func completeFromProject(want shard.Wanted, spec record.Spec, project *config.Project) (shard.Wanted, error) {
	lacksRegistry := want.Registry == "" && spec.Registry == ""
	lacksStore := want.Store == "" && spec.StoreUnknown
	if project == nil || !lacksRegistry && !lacksStore {
		return want, nil
	}
	here, err := project.Destination()
	want.Registry = cmp.Or(want.Registry, spec.Registry, here.Registry)
	if want.Store == "" {
		want.Store = cmp.Or(spec.Store, here.Store)
		want.StoreRegistry = here.StoreRegistry
	}
	return want, err
}

func (a *app) awaitShards(
	ctx context.Context, s release.Services, f *publishFlags, to *release.Publication, project *config.Project,
) (shard.Set, error) {
	source := record.Source{Version: to.Version, Profile: to.Profile, Preview: to.PullRequest}
	if project != nil {
		here, err := project.Destination()
		if err != nil {
			return shard.Set{}, err
		}
		source = here.Source
		to.Store = here.Store
		to.StoreRegistry = here.StoreRegistry
	}
	if source.Version == "" || to.Store == "" {
		const cure = "pass --version and --store, or set them in build.yaml"
		return shard.Set{}, usage("--wait needs the version, and a store that the shards share: %s", cure)
	}
	if err := config.CheckVersion(source.Version); err != nil {
		return shard.Set{}, err
	}
	want := release.Awaited{Store: to.Store, Source: source, RunID: cmp.Or(f.runID, a.runID())}
	return release.AwaitShards(ctx, s, want, f.polling)
}
