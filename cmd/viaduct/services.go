package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/viaduct-build/viaduct/internal/oci/registry"
	"github.com/viaduct-build/viaduct/internal/release"
	"github.com/viaduct-build/viaduct/internal/store"
	"github.com/viaduct-build/viaduct/internal/sys/cache"
	"github.com/viaduct-build/viaduct/internal/sys/network"
)

// networkFlags belong to every verb that uses the network.
type networkFlags struct {
	retryFor, stall   time.Duration
	insecure, mirrors []string
}

func (f *networkFlags) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.DurationVar(&f.retryFor, "retry-for", cmp.Or(f.retryFor, network.DefaultRetryFor),
		"how long to retry a failing request")
	flags.DurationVar(&f.stall, "stall-timeout", network.DefaultStall,
		"drop and retry a connection that makes no progress for this long")
	flags.StringSliceVar(&f.insecure, "insecure-registry", nil, "allow plain HTTP to this `HOST`[:PORT]")
}

func (f *networkFlags) addWithMirrors(cmd *cobra.Command) {
	f.add(cmd)
	cmd.Flags().StringSliceVar(&f.mirrors, "mirror", nil, "read other people's images through a mirror, as `FROM=TO`")
}

// withServices runs a verb's work with the cache, a registry client and stores.
func (a *app) withServices(ctx context.Context, f networkFlags, work func(release.Services) error) error {
	if f.retryFor < 0 || f.stall < 0 {
		return usage("--retry-for and --stall-timeout cannot be negative")
	}
	options := registry.Options{
		Policy: network.Policy{RetryFor: f.retryFor, Stall: f.stall, Log: a.log}, Insecure: f.insecure,
		Keychain: registry.NewKeychain(a.credentialFiles()...),
	}
	options.Keychain.Log = a.log
	for _, text := range f.mirrors {
		mirror, err := registry.ParseMirror(text)
		if err != nil {
			return usageError{err}
		}
		options.Mirrors = append(options.Mirrors, mirror)
	}
	dir, limit, err := a.usableCache(ctx)
	if err != nil {
		return err
	}
	options.Cache, err = cache.Open(ctx, dir)
	if err != nil {
		return err
	}
	defer func() {
		options.Cache.Close()
		if err := cache.Trim(ctx, dir, limit); err != nil {
			a.log.Warn("pruning the cache: %v", err)
		}
	}()
	client, err := registry.New(options)
	if err != nil {
		return err
	}
	bestEffort := options
	bestEffort.Policy = network.Policy{RetryFor: min(f.retryFor, time.Second), Stall: f.stall / 3}
	bestEffortClient, err := registry.New(bestEffort)
	if err != nil {
		return err
	}
	return work(release.Services{
		Log:                a.log,
		Cache:              options.Cache,
		Policy:             options.Policy,
		Keychain:           options.Keychain,
		Registry:           client,
		Environ:            a.environ,
		Version:            ownVersion(),
		CIRun:              a.ciRun(),
		OpenStore:          a.storeOpener(options.Policy, client),
		OpenCache:          a.storeOpener(bestEffort.Policy, bestEffortClient),
		BestEffortRegistry: bestEffortClient,
		BestEffortPolicy:   bestEffort.Policy,
		Insecure:           f.insecure,
	})
}

func (a *app) storeOpener(policy network.Policy, client *registry.Client) release.StoreOpener {
	return func(ctx context.Context, location string, use store.Use) (store.Store, error) {
		return store.Open(ctx, location, store.Options{Use: use, Policy: policy, Registry: client, Getenv: a.getenv})
	}
}

// credentialFiles lists where Docker and podman keep logins.
func (a *app) credentialFiles() (files []string) {
	add := func(dir string, rest ...string) {
		if dir != "" {
			files = append(files, filepath.Join(append([]string{dir}, rest...)...))
		}
	}
	home := cmp.Or(a.getenv("HOME"), a.getenv("USERPROFILE"))
	add(a.getenv("REGISTRY_AUTH_FILE"))
	if dir := a.getenv("DOCKER_CONFIG"); dir != "" {
		add(dir, "config.json")
	} else {
		add(home, ".docker", "config.json")
	}
	if dir := a.getenv("XDG_RUNTIME_DIR"); dir != "" {
		add(dir, "containers", "auth.json")
	} else {
		add("/run/containers", fmt.Sprint(os.Getuid()), "auth.json")
	}
	if dir := a.getenv("XDG_CONFIG_HOME"); dir != "" {
		add(dir, "containers", "auth.json")
	} else {
		add(home, ".config", "containers", "auth.json")
	}
	return files
}

// runID tells one attempt of a CI run from the next. Where all of an attempt's
// jobs cannot share an ID, there is none.
func (a *app) runID() string {
	if id := a.getenv("GITHUB_RUN_ID"); id != "" {
		return id + "-" + cmp.Or(a.getenv("GITHUB_RUN_ATTEMPT"), "1")
	}
	return cmp.Or(a.getenv("CI_PIPELINE_ID"), a.getenv("BUILDKITE_BUILD_ID"), a.getenv("CIRCLE_WORKFLOW_ID"))
}
