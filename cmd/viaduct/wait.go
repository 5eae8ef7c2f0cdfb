package main

import (
	"time"

	"github.com/spf13/cobra"

	"github.com/viaduct-build/viaduct/internal/config"
	"github.com/viaduct-build/viaduct/internal/release"
	"github.com/viaduct-build/viaduct/internal/release/history"
)

func (a *app) waitCommand() *cobra.Command {
	var (
		f       projectFlags
		n       networkFlags
		polling release.Polling
		wish    release.WaitOptions
	)
	cmd := &cobra.Command{
		Use:   "wait MARKER",
		Short: "Wait until a marker names a whole release, and print its version",
		Example: `  viaduct wait latest-ci.txt --store s3://acme-ci/builds
  viaduct wait latest-ci.txt --version v1.2.0 --timeout 1h`,
		Args:    cobra.ExactArgs(1),
		PreRunE: notEmpty("version", "store"),
		RunE: func(cmd *cobra.Command, args []string) error {
			if polling.Interval <= 0 {
				return usage("--interval must be more than zero")
			}
			if wish.Exact && wish.Version == "" {
				return usage("--exact needs --version")
			}
			wish.Marker = args[0]
			if err := config.CheckMarkerName(wish.Marker); err != nil {
				return err
			}
			if err := config.CheckVersion(wish.Version); err != nil && wish.Version != "" {
				return err
			}
			return a.withHistory(cmd.Context(), f, n, func(s release.Services, from history.Releases) error {
				version, err := release.Wait(cmd.Context(), s, from, wish, polling)
				if err != nil {
					return err
				}
				return printLines(a.stdout, version)
			})
		},
	}
	f.addStore(cmd)
	n.add(cmd)
	cmd.Flags().StringVar(&wish.Version, "version", "", "wait until the marker has reached this version")
	cmd.Flags().BoolVar(&wish.Exact, "exact", false, "with --version, wait for that very release, and print it")
	cmd.Flags().DurationVar(&polling.Timeout, "timeout", 30*time.Minute, "exit 3 after this long; 0 looks once")
	cmd.Flags().DurationVar(&polling.Interval, "interval", 2*time.Second, "how soon to look again; it grows to 30s")
	return cmd
}
