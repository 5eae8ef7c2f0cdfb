package main

import (
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"github.com/viaduct-build/viaduct/internal/release"
)

func (a *app) lockCommand() *cobra.Command {
	var (
		f      projectFlags
		n      networkFlags
		update bool
	)
	cmd := &cobra.Command{
		Use:   "lock",
		Short: "Pin every base to a digest in build.lock",
		Long: `Write build.lock, which builds then obey. Bases that are pinned already stay as
they are, unless --update is given.`,
		Example: "  viaduct lock\n  viaduct lock --update",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			project, err := a.open(cmd.Context(), f)
			if err != nil {
				return err
			}
			return a.withServices(cmd.Context(), n, func(s release.Services) error {
				lock, err := release.Lock(cmd.Context(), s, project, update)
				if err != nil {
					return err
				}
				var rows [][]string
				for _, name := range slices.Sorted(maps.Keys(lock.Bases)) {
					rows = append(rows, []string{name, lock.Bases[name].Digest.String()})
				}
				return printTable(a.stdout, rows)
			})
		},
	}
	f.addFile(cmd)
	n.addWithMirrors(cmd)
	cmd.Flags().BoolVar(&update, "update", false, "pin every base to what its tag names now")
	return cmd
}
