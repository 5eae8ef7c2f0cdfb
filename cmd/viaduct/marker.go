package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/viaduct-build/viaduct/internal/config"
	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/release"
	"github.com/viaduct-build/viaduct/internal/release/history"
	"github.com/viaduct-build/viaduct/internal/sys/exitcode"
)

func (a *app) markerCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "marker",
		Short:   "Show or set markers",
		Example: "  viaduct marker show\n  viaduct marker set green.txt v1.2.0",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(a.markerShowCommand(), a.markerSetCommand())
	return cmd
}

func (a *app) markerShowCommand() *cobra.Command {
	var (
		f      projectFlags
		n      networkFlags
		asJSON bool
	)
	cmd := &cobra.Command{
		Use:   "show [NAME...]",
		Short: "Show each marker's version and age, and whether its release is whole",
		Long: `Show the named markers, or else those of build.yaml, or else latest-ci.txt. Each release
is read back in full. It exits 3 if a marker is missing, or its release is not whole.
Those that only a final release moves are shown too where they exist, and do not change the exit code.`,
		Example: "  viaduct marker show\n  viaduct marker show stable.txt --store gs://acme-ci --json",
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.showMarkers(cmd.Context(), f, n, args, asJSON)
		},
	}
	f.addStore(cmd)
	n.add(cmd)
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

func (a *app) showMarkers(ctx context.Context, f projectFlags, n networkFlags, given []string, asJSON bool) error {
	names, further, err := a.markerNames(ctx, f, given)
	if err != nil {
		return err
	}
	return a.withHistory(ctx, f, n, func(s release.Services, from history.Releases) error {
		states := []release.MarkerState{}
		var problems []error
		for _, name := range names {
			if err := config.CheckMarkerName(name); err != nil {
				return err
			}
			state, err := release.ShowMarker(ctx, s, from, name)
			if err != nil {
				return err
			}
			states = append(states, state)
			if !state.Whole {
				problems = append(problems, exitcode.Refuse("%s", state.Problem))
			}
		}
		for _, name := range further {
			state, err := release.ShowMarker(ctx, s, from, name)
			if err != nil {
				state.Problem = fmt.Sprintf("%s: %v", name, err)
			}
			if state.Exists {
				states = append(states, state)
			}
			if err != nil || state.Exists && !state.Whole {
				a.log.Warn("%s", state.Problem)
			}
		}
		return cmp.Or(a.printMarkers(states, asJSON), errors.Join(problems...))
	})
}

// markerNames returns those that are given, or else those of build.yaml, or else the default.
// further has those of build.yaml that only a final release would move.
func (a *app) markerNames(ctx context.Context, f projectFlags, given []string) (names, further []string, err error) {
	if len(given) > 0 {
		return given, nil, nil
	}
	project, err := a.open(ctx, f)
	if errors.Is(err, config.ErrNoFile) {
		return []string{config.DefaultMarker}, nil, nil
	}
	if err != nil {
		return nil, nil, err
	}
	names, err = project.MarkerNames()
	for _, warning := range project.Warnings() {
		a.log.Warn("%s", warning)
	}
	listed := func(name string) bool { return slices.Contains(names, name) }
	return names, slices.DeleteFunc(project.FinalMarkerNames(), listed), err
}

func (a *app) printMarkers(states []release.MarkerState, asJSON bool) error {
	if asJSON {
		return printJSON(a.stdout, states)
	}
	rows := [][]string{{"MARKER", "VERSION", "MOVED", "RELEASE"}}
	for _, s := range states {
		switch {
		case !s.Exists:
			rows = append(rows, []string{s.Name, "-", "-", "none"})
		case s.Whole:
			rows = append(rows, []string{s.Name, s.Version, humanize.Time(s.Moved), "whole"})
		default:
			rows = append(rows, []string{s.Name, s.Version, humanize.Time(s.Moved), "not whole"})
		}
	}
	return printTable(a.stdout, rows)
}

func (a *app) markerSetCommand() *cobra.Command {
	var (
		f       projectFlags
		n       networkFlags
		content string
		force   bool
	)
	cmd := &cobra.Command{
		Use:     "set NAME VERSION",
		Short:   "Point a marker at a release that reads back whole",
		Example: "  viaduct marker set latest-green.txt v1.2.0\n  viaduct marker set latest-ci.txt v1.1.9 --force",
		Args:    cobra.ExactArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			name, version := args[0], args[1]
			if err := config.CheckMarkerName(name); err != nil {
				return err
			}
			content = strings.NewReplacer(`\n`, "\n", "{{.Version}}", version).Replace(content)
			if content != "" && record.MarkedVersion(content) != version {
				return usage(`--content must end in the version, after a "/" or alone, so that it can be read back`)
			}
			return a.withHistory(cmd.Context(), f, n, func(s release.Services, from history.Releases) error {
				marker := record.Marker{Name: name, Content: content}
				return release.SetMarker(cmd.Context(), s, from, marker, version, force)
			})
		},
	}
	f.addStore(cmd)
	n.add(cmd)
	cmd.Flags().StringVar(&content, "content", "",
		`the content, which may use {{.Version}} and \n (default: as the release's own markers)`)
	cmd.Flags().BoolVar(&force, "force", false, "roll the marker back to an older release")
	return cmd
}
