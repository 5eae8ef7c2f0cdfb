package main

import (
	"context"
	"fmt"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/viaduct-build/viaduct/internal/release"
	"github.com/viaduct-build/viaduct/internal/sys/cache"
)

func (a *app) cacheCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "cache",
		Short: "Show the cache's size, or prune it",
		Long: `Show where the cache is and how much it holds. Each run prunes it to its limit.
VIADUCT_CACHE names the folder, and VIADUCT_CACHE_LIMIT sets the limit.`,
		Example: "  viaduct cache\n  viaduct cache prune --keep 1GB",
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			dir, limit, err := a.cacheSettings()
			if err != nil {
				return err
			}
			used, err := cache.Measure(dir)
			if err != nil {
				return err
			}
			return a.printUsage(dir, used, limit)
		},
	}
	cmd.AddCommand(a.pruneCommand())
	return cmd
}

func (a *app) pruneCommand() *cobra.Command {
	var keep, goCache string
	var network networkFlags
	prune := &cobra.Command{
		Use:   "prune",
		Short: "Empty the cache, or delete its least recently used entries",
		Example: `  viaduct cache prune
  viaduct cache prune --keep 1GB
  viaduct cache prune --go-cache oci://registry.example.com/acme/go-cache`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if cmd.Flags().Changed("go-cache") {
				return a.pruneGoCache(cmd.Context(), network, goCache)
			}
			dir, limit, err := a.cacheSettings()
			if err != nil {
				return err
			}
			size, err := parseSize("--keep", keep)
			if err != nil {
				return err
			}
			waiting := func() { a.log.Info("waiting for the runs that use the cache") }
			used, err := cache.Prune(cmd.Context(), dir, size, waiting)
			if err != nil {
				return err
			}
			return a.printUsage(dir, used, limit)
		},
	}
	prune.Flags().StringVar(&keep, "keep", "0", "keep the most recently used entries, up to this `SIZE`")
	prune.Flags().StringVar(&goCache, "go-cache", "", "prune this `STORE` instead: delete the packs that nothing names")
	prune.MarkFlagsMutuallyExclusive("keep", "go-cache")
	network.add(prune)
	return prune
}

func (a *app) pruneGoCache(ctx context.Context, network networkFlags, where string) error {
	if where == "" {
		return usage("--go-cache needs a store")
	}
	if err := checkStore(where); err != nil {
		return err
	}
	return a.withServices(ctx, network, func(s release.Services) error {
		pruned, err := release.PruneGoCache(ctx, s, where)
		if err != nil {
			return err
		}
		return printTable(a.stdout, [][]string{
			{"deleted", fmt.Sprintf("%d packs, %s", pruned.Deleted, humanize.Bytes(uint64(pruned.Freed)))},
			{"kept", fmt.Sprintf("%d in use, %d under a day old", pruned.Named, pruned.Young)},
		})
	})
}

func (a *app) printUsage(dir string, used cache.Usage, limit int64) error {
	return printTable(a.stdout, [][]string{
		{"folder", dir},
		{"size", fmt.Sprintf("%s in %d entries", humanize.IBytes(uint64(used.Bytes)), used.Entries)},
		{"limit", humanize.IBytes(uint64(limit))},
	})
}
