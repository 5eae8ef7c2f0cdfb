package main

import (
	"context"
	"io"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/release"
	"github.com/viaduct-build/viaduct/internal/release/diff"
	"github.com/viaduct-build/viaduct/internal/sys/exitcode"
)

type diffFlags struct {
	project             projectFlags
	network             networkFlags
	format              string
	json, all, exitCode bool
}

func (a *app) diffCommand() *cobra.Command {
	f := diffFlags{network: networkFlags{retryFor: 5 * time.Second}} // it can do without a registry that is away
	cmd := &cobra.Command{
		Use:   "diff A B",
		Short: "Say what has changed from one release to another",
		Long: `Compare two releases: components and platforms, bases, Go, modules, image settings,
charts, files and sizes. Each of A and B is a version, a marker, a record's file or a
dist folder. If a name could be several of those, write ./NAME, version:NAME or marker:NAME.`,
		Example: `  viaduct diff v1.2.0 v1.3.0 --store s3://acme-ci/builds
  viaduct diff stable.txt dist --format markdown
  viaduct diff old/release.json dist --exit-code`,
		Args:    cobra.ExactArgs(2),
		PreRunE: notEmpty("store", "profile"),
		RunE:    func(cmd *cobra.Command, args []string) error { return a.diff(cmd.Context(), f, args) },
	}
	f.project.addStore(cmd)
	f.network.add(cmd)
	flags := cmd.Flags()
	flags.StringVar(&f.format, "format", "", "print `text`, markdown or json (default text)")
	flags.BoolVar(&f.json, "json", false, "the same as --format json")
	flags.BoolVar(&f.all, "all", false, "list every change, and not only what fits one screen")
	flags.BoolVar(&f.exitCode, "exit-code", false, "exit with 3 if the releases differ")
	complete(cmd, "format", "text", "markdown", "json")
	return cmd
}

func (a *app) diff(ctx context.Context, f diffFlags, names []string) error {
	switch {
	case !slices.Contains([]string{"", "text", "markdown", "json"}, f.format):
		return usage("--format takes text, markdown or json")
	case f.json && f.format != "" && f.format != "json":
		return usage("--json and --format %s exclude each other", f.format)
	case slices.Contains(names, ""):
		return usage("the name of a release is empty")
	}
	return a.withServices(ctx, f.network, func(s release.Services) error {
		finder := a.newSideFinder(ctx, s, f.project)
		from, err := finder.find(ctx, names[0])
		if err != nil {
			return err
		}
		to, err := finder.find(ctx, names[1])
		if err != nil {
			return err
		}
		report, err := release.Compare(ctx, s, from, to)
		if err != nil {
			return err
		}
		if err := a.printDiff(report, f); err != nil {
			return err
		}
		if f.exitCode && report.Differs {
			return exitcode.Refuse("%s and %s differ", names[0], names[1])
		}
		return nil
	})
}

func (a *app) printDiff(report diff.Report, f diffFlags) error {
	if len(report.NotCompared) > 0 {
		a.log.Warn("some content could not be read, so the list of changes is not complete")
	}
	if err := a.addSummary(report.Markdown(f.all)); err != nil {
		return err
	}
	if f.json || f.format == "json" {
		return printJSON(a.stdout, report)
	}
	text := report.Text(f.all)
	if f.format == "markdown" {
		text = report.Markdown(f.all)
	}
	_, err := io.WriteString(a.stdout, text)
	return err
}

// summarizeChanges adds to the job's summary what a pushed run has changed. The release is out, so nothing fails here.
func (a *app) summarizeChanges(ctx context.Context, s release.Services, since *release.Baseline, r *record.Release) {
	report, ok := since.Changes(ctx, s, r)
	if !ok {
		return
	}
	if err := a.addSummary(report.Markdown(false)); err != nil {
		a.log.Warn("the summary does not say what has changed: %v", err)
	}
}

// baseline reads what summarizeChanges compares with. It returns nil where there is no summary to write.
func (a *app) baseline(ctx context.Context, s release.Services, store string, spec record.Spec) *release.Baseline {
	if !a.log.GitHub || a.getenv("GITHUB_STEP_SUMMARY") == "" {
		return nil
	}
	return release.ReadBaseline(ctx, s, store, spec)
}
