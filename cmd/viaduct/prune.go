package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"github.com/viaduct-build/viaduct/internal/config"
	"github.com/viaduct-build/viaduct/internal/release"
	"github.com/viaduct-build/viaduct/internal/release/retention"
	"github.com/viaduct-build/viaduct/internal/store/location"
	"github.com/viaduct-build/viaduct/internal/sys/disk"
)

type pruneFlags struct {
	project           projectFlags
	network           networkFlags
	keepLast, keepFor string
	yes, asJSON       bool
}

func (a *app) pruneReleasesCommand() *cobra.Command {
	var f pruneFlags
	cmd := &cobra.Command{
		Use:   "prune",
		Short: "List the builds that are no longer needed, and with --yes delete them",
		Long: `List the builds that "retention" in build.yaml, --keep-last or --keep-for lets go. A build
stays if either rule holds. --yes deletes their images, charts, files and records, and what
failed runs left more than a day ago. It covers every profile, unless --profile names one.

A version that had a git tag always stays. So does a build that a marker names, or a tag
that holds neither its version nor its commit. It exits 3 if a service refuses to delete.`,
		Example: `  viaduct prune
  viaduct prune --store s3://acme-ci/builds --keep-last 20 --keep-for 30d --yes`,
		Args:    cobra.NoArgs,
		PreRunE: notEmpty("store", "profile", "file", "keep-last", "keep-for"),
		RunE:    func(cmd *cobra.Command, _ []string) error { return a.prune(cmd.Context(), f) },
	}
	f.project.addStore(cmd)
	f.network.add(cmd)
	flags := cmd.Flags()
	flags.StringVar(&f.keepLast, "keep-last", "", "keep the newest `N` builds of each profile, and of its previews")
	flags.StringVar(&f.keepFor, "keep-for", "", "keep the builds younger than this `AGE`, such as 12h, 30d or 8w")
	flags.BoolVar(&f.yes, "yes", false, "delete, and do not only list")
	flags.BoolVar(&f.asJSON, "json", false, "print JSON")
	return cmd
}

func (a *app) prune(ctx context.Context, f pruneFlags) error {
	pruning, err := a.pruning(ctx, f)
	if err != nil {
		return err
	}
	return a.withServices(ctx, f.network, func(s release.Services) error {
		report, err := release.Prune(ctx, s, pruning)
		if report.Releases == nil {
			return err
		}
		if err != nil {
			err = fmt.Errorf("%w\nrun the same command again to finish", err)
		}
		a.warnIfNoRelease(report, pruning.Profile)
		printed := a.printPruned(report, f.asJSON)
		return cmp.Or(err, printed, report.Refusal())
	})
}

// warnIfNoRelease shows up a misspelt store or profile, which a scheduled job would otherwise never prune.
func (a *app) warnIfNoRelease(report release.PruneReport, profile string) {
	isCovered := func(r release.Pruned) bool { return profile == "" || r.Profile == profile }
	switch {
	case slices.ContainsFunc(report.Releases, isCovered):
	case profile == "":
		a.log.Warn("%s has no release", report.Store)
	default:
		a.log.Warn("%s has no release in profile %s", report.Store, profile)
	}
}

// pruning lays each flag over its key in build.yaml. With --store and a flag for the rule, it needs no build.yaml.
func (a *app) pruning(ctx context.Context, f pruneFlags) (p release.Pruning, err error) {
	p = release.Pruning{Profile: f.project.Profile, Now: time.Now(), Delete: f.yes, Own: a.logins(ctx, f.project)}
	p.Store, err = a.storeLocation(ctx, f.project)
	if err != nil {
		return p, err
	}
	project, err := a.open(ctx, f.project)
	isWithoutFile := errors.Is(err, config.ErrNoFile) && f.project.File == ""
	if err == nil {
		err = takeFromProject(ctx, project, &p)
	}
	if err != nil && !isWithoutFile {
		return p, err
	}
	if f.keepLast != "" {
		p.Rule.KeepLast, err = config.ParseKeepLast(f.keepLast)
		if err != nil {
			return p, usage("--keep-last: %w", err)
		}
	}
	if f.keepFor != "" {
		p.Rule.KeepFor, err = config.ParseKeepFor(f.keepFor)
		if err != nil {
			return p, usage("--keep-for: %w", err)
		}
	}
	if p.Rule == (config.Retention{}) {
		return p, usage(`say what to keep: pass --keep-last or --keep-for, or set "retention" in build.yaml`)
	}
	return p, nil
}

func takeFromProject(ctx context.Context, project *config.Project, p *release.Pruning) (err error) {
	folder, err := filepath.Abs(p.Store)
	if err != nil {
		return err
	}
	if location.IsFolder(p.Store) && disk.Real(folder) == disk.Real(project.Dist) {
		return usage(`%s holds only the last build; name a store with --store, or with "store" in build.yaml`, p.Store)
	}
	p.Rule, err = project.Retention()
	if err != nil {
		return err
	}
	p.GitTags, err = project.GitTags(ctx)
	return err
}

// printPruned lists what goes, and each build that is past the rule and stays. --verbose lists every release.
func (a *app) printPruned(report release.PruneReport, asJSON bool) error {
	if asJSON {
		return printJSON(a.stdout, report)
	}
	rows := [][]string{{"RELEASE", "CREATED", "SIZE", "ACTION", "WHY"}}
	for _, r := range report.Releases {
		if isUsualReason(r.Reason) && r.Action == release.PruneKeep && !a.log.Verbose {
			continue
		}
		why, _, _ := strings.Cut(r.Detail, "\n")
		size := humanize.Bytes(uint64(max(r.Bytes, 0)))
		rows = append(rows, []string{r.Folder(), r.Created.Format(time.DateOnly), size, string(r.Action), why})
	}
	if len(rows) > 1 {
		if err := printTable(a.stdout, rows); err != nil {
			return err
		}
	}
	return printLines(a.stdout, pruneSummary(report)...)
}

func isUsualReason(reason retention.Reason) bool {
	usual := []retention.Reason{retention.KeepLast, retention.KeepFor, retention.GitTag, retention.OtherProfile}
	return slices.Contains(usual, reason)
}

func pruneSummary(report release.PruneReport) []string {
	counts := map[release.PruneAction]int{}
	for _, r := range report.Releases {
		counts[r.Action]++
	}
	total := english.Plural(len(report.Releases), "release", "")
	leftovers := english.Plural(len(report.Leftovers)-len(report.Stays), "object", "") + " that failed runs left"
	if !report.DryRun {
		return []string{fmt.Sprintf("deleted %d of %s, and %s", counts[release.PruneDeleted], total, leftovers)}
	}
	if counts[release.PruneDelete]+len(report.Leftovers) == 0 {
		return []string{"nothing to delete among " + total}
	}
	return []string{
		fmt.Sprintf("would delete %d of %s, and %s", counts[release.PruneDelete], total, leftovers),
		"nothing was deleted; pass --yes to delete them",
	}
}
