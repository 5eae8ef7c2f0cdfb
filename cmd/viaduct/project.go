package main

import (
	"context"
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/viaduct-build/viaduct/internal/compile/buildkit"
	"github.com/viaduct-build/viaduct/internal/config"
	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/release"
	"github.com/viaduct-build/viaduct/internal/release/history"
	"github.com/viaduct-build/viaduct/internal/store/location"
)

// projectFlags say which build.yaml to read, and what to lay over it.
type projectFlags struct{ config.Options }

func (f *projectFlags) addFile(cmd *cobra.Command) {
	cmd.Flags().StringVarP(&f.File, "file", "f", "", "the `build.yaml` to read (default: the one here)")
	_ = cmd.MarkFlagFilename("file", "yaml", "yml")
}

func (f *projectFlags) addStore(cmd *cobra.Command) {
	f.addFile(cmd)
	cmd.Flags().StringVar(&f.Store, "store", "",
		"where records and markers are: a folder, s3://, gs://, azblob:// or oci://")
	cmd.Flags().StringVar(&f.Profile, "profile", "", "the `NAME` of a profile")
	_ = cmd.RegisterFlagCompletionFunc("profile", f.completeFrom((*config.Project).ProfileNames))
}

func (f *projectFlags) addDestination(cmd *cobra.Command) {
	f.addStore(cmd)
	cmd.Flags().StringVar(&f.Version, "version", "", "the release's version (default: from git)")
	cmd.Flags().StringVar(&f.Registry, "registry", "",
		"images go to `REGISTRY`/<name> (default: $VIADUCT_REGISTRY, or the config's)")
	cmd.Flags().StringSliceVar(&f.ExtraRegistries, "extra-registry", nil,
		"release to this `REGISTRY` too, beside the config's extra ones")
	cmd.Flags().StringVar(&f.Dist, "dist", "", "the output `FOLDER` (default: the config's, or dist)")
	cmd.Flags().BoolVar(&f.AllowDirty, "allow-dirty", false,
		"release files that are not committed; the record and the provenance then say so")
	cmd.Flags().BoolVar(&f.AsRelease, "as-release", false,
		"make a release, though the CI's variables say that this is a pull request")
}

func (a *app) open(ctx context.Context, f projectFlags) (*config.Project, error) {
	f.Environ = a.environ
	f.DockerfileReads = buildkit.Reads
	f.DockerfileCopies = buildkit.Copies
	return config.Open(ctx, f.Options)
}

type historyWork = func(release.Services, history.Releases) error

// withHistory runs a verb that reads releases. It needs build.yaml only to learn the store.
func (a *app) withHistory(ctx context.Context, f projectFlags, n networkFlags, work historyWork) error {
	where, err := a.storeLocation(ctx, f)
	if err != nil {
		return err
	}
	return a.withServices(ctx, n, func(s release.Services) error {
		opened, err := release.OpenHistory(ctx, s, where, f.Profile)
		if err != nil {
			return err
		}
		return work(s, opened)
	})
}

func (a *app) storeLocation(ctx context.Context, f projectFlags) (string, error) {
	if strings.ContainsAny(f.Profile, `/\`) {
		return "", usage("%q cannot name a profile", f.Profile)
	}
	if f.Store != "" {
		return f.Store, checkStore(f.Store)
	}
	project, err := a.open(ctx, f)
	if errors.Is(err, config.ErrNoFile) {
		return "", usage("name the store with --store; there is no build.yaml here to take it from")
	} else if err != nil {
		return "", err
	}
	return project.Store()
}

func checkStore(where string) error {
	if err := location.Check(where); err != nil {
		return usageError{err}
	}
	return nil
}

// logins returns the places that the build.yaml here names, if there is one.
func (a *app) logins(ctx context.Context, f projectFlags) record.Logins {
	project, err := a.open(ctx, f)
	if err != nil { // a command that needs the file reports that
		return record.Logins{}
	}
	return project.Logins()
}
