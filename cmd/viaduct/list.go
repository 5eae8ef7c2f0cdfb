package main

import (
	"cmp"
	"math"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/viaduct-build/viaduct/internal/release"
	"github.com/viaduct-build/viaduct/internal/release/history"
)

const firstPage = 20

func (a *app) listCommand() *cobra.Command {
	var (
		f           projectFlags
		n           networkFlags
		o           release.ListOptions
		all, asJSON bool
	)
	cmd := &cobra.Command{
		Use:   "list",
		Short: "List the store's releases, newest first",
		Long: `List releases with their state and size, and the markers and moving tags that name each.
They are ordered by version, as tags and markers are. A table has the first 20, and JSON has all.`,
		Example: "  viaduct list\n  viaduct list --store s3://acme-ci/builds --json",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			hasLimit := cmd.Flags().Changed("limit")
			if o.Limit < 1 || all && hasLimit {
				return usage("--limit must be 1 or more, and cannot go with --all")
			}
			if all || asJSON && !hasLimit {
				o.Limit = math.MaxInt
			}
			return a.withHistory(cmd.Context(), f, n, func(s release.Services, from history.Releases) error {
				listing, err := release.List(cmd.Context(), s, from, o)
				if err != nil {
					return err
				}
				if len(listing.Releases) == 0 && listing.Gaps == nil {
					a.log.Info("%s has no release%s", from.Store, whichProfile(f.Profile))
				}
				return cmp.Or(a.printListing(listing, o, asJSON), listing.Gaps)
			})
		},
	}
	f.addStore(cmd)
	n.addWithMirrors(cmd)
	cmd.Flags().IntVar(&o.Limit, "limit", firstPage, "list only the newest `N`")
	cmd.Flags().BoolVar(&all, "all", false, "list every release")
	cmd.Flags().BoolVar(&o.Bases, "bases", false, "also say which marked releases have a base that has moved")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

func whichProfile(profile string) string {
	if profile == "" {
		return "; those of a profile need --profile"
	}
	return " in profile " + profile
}

func (a *app) printListing(listing release.Overview, o release.ListOptions, asJSON bool) error {
	if listing.HasMore {
		defer a.log.Info("these are the newest %d; --all lists every release", len(listing.Releases))
	}
	if asJSON {
		return printJSON(a.stdout, listing.Releases)
	}
	if len(listing.Releases) == 0 {
		return nil
	}
	rows := [][]string{{"VERSION", "DATE", "STATE", "SIZE", "MARKERS", "TAGS"}}
	if o.Bases {
		rows[0] = append(rows[0], "MOVED BASES")
	}
	orDash := func(names []string) string { return cmp.Or(strings.Join(names, ", "), "-") }
	for _, r := range listing.Releases {
		date, size := r.Date.Format(time.DateOnly), humanize.Bytes(uint64(r.Size))
		row := []string{r.Version, date, string(r.State), size, orDash(r.Markers), orDash(r.Tags)}
		if o.Bases {
			row = append(row, orDash(r.MovedBases))
		}
		rows = append(rows, row)
	}
	return printTable(a.stdout, rows)
}
