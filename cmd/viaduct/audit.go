package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/viaduct-build/viaduct/internal/audit"
	"github.com/viaduct-build/viaduct/internal/audit/input"
	"github.com/viaduct-build/viaduct/internal/audit/inventory"
	"github.com/viaduct-build/viaduct/internal/compile/buildkit"
	"github.com/viaduct-build/viaduct/internal/release"
	"github.com/viaduct-build/viaduct/internal/sys/exitcode"
	"github.com/viaduct-build/viaduct/internal/sys/progress"
	"github.com/viaduct-build/viaduct/platforms"
)

type auditFlags struct {
	network                  networkFlags
	input                    input.Options
	platforms                []string
	format, ignore, versions string
	list, deep, suggest, fix bool
	strict, gaps             bool
}

var auditFormats = []string{"table", "markdown", "json", "prometheus", "html"}

func (a *app) auditCommand() *cobra.Command {
	var f auditFlags
	cmd := &cobra.Command{
		Use:   "audit [FILE|DIR|CHART|REF|-]...",
		Short: "Say which images and workloads cannot run on a platform",
		Long: `Find the images in Kubernetes manifests, Helm charts, kustomizations, Compose files, Dockerfiles,
release records and lists, and check each for every platform. It exits 3 on a gap, and 1 when
only unknowns remain. Every report says what was not audited.`,
		Example: `  viaduct audit deploy/ --platform linux/arm64 --suggest
  kubectl get nodes,pods -A -o yaml | viaduct audit - --format markdown
  viaduct audit oci://ghcr.io/acme/charts/shop:1.4.0 --values prod.yaml
  viaduct audit --versions registry.k8s.io/autoscaling/cluster-autoscaler`,
		RunE: func(cmd *cobra.Command, args []string) error { return a.audit(cmd.Context(), &f, args) },
	}
	f.network.retryFor = 5 * time.Second // a registry that is down is an answer here, and there may be many
	f.network.addWithMirrors(cmd)
	flags := cmd.Flags()
	flags.StringSliceVar(&f.platforms, "platform", nil,
		"the platforms to check (default: those of the input's nodes, or linux/amd64,linux/arm64)")
	flags.StringVar(&f.format, "format", "table", strings.Join(auditFormats, ", "))
	flags.BoolVar(&f.list, "list", false, "only print the images, one a line")
	flags.BoolVar(&f.deep, "deep", false, "also download each image, and read its entrypoint's machine code")
	flags.BoolVar(&f.suggest, "suggest", false,
		"look for later versions and per-architecture images that close each gap")
	flags.BoolVar(&f.fix, "fix", false,
		"print a kustomize patch that keeps each workload off its unsupported platforms")
	flags.BoolVar(&f.gaps, "gaps", false, "show only what needs work, and where each is set")
	flags.BoolVar(&f.strict, "strict", false, "exit 3 if anything in the input was not audited")
	flags.StringArrayVar(&f.input.Exclude, "exclude", nil, "in folders, pass over what matches this `GLOB`")
	flags.StringVar(&f.input.ReleaseName, "release-name", "", "the release's `NAME`, for helm (default: the chart's)")
	flags.StringVar(&f.input.Namespace, "namespace", "", "the release's namespace, for helm")
	flags.StringVar(&f.versions, "versions", "", "show which release lines of this `REPO` have each platform")
	flags.StringVar(&f.ignore, "ignore", "", "a `FILE` of accepted gaps, each with its reason")
	flags.StringArrayVar(&f.input.Values, "values", nil, "a values `FILE` for helm")
	flags.StringArrayVar(&f.input.Set, "set", nil, "a `KEY=VALUE` for helm")
	flags.StringVar(&f.input.KubeVersion, "kube-version", "", "the cluster's `VERSION`, for helm")
	complete(cmd, "format", auditFormats...)
	complete(cmd, "platform", commonPlatforms...)
	return cmd
}

func (f *auditFlags) check(args []string) error {
	switch {
	case !slices.Contains(auditFormats, f.format):
		return usage("--format is one of %s", strings.Join(auditFormats, ", "))
	case (f.versions == "") == (len(args) == 0):
		return usage("name what to audit, or \"-\" for standard input; or give --versions alone")
	case f.list && f.fix, (f.list || f.fix) && (f.format != "table" || f.versions != ""):
		return usage("--list and --fix each have an output of their own, and go with no other")
	case f.versions != "" && (f.format == "html" || f.format == "prometheus"):
		return usage("--versions prints a table, markdown or json")
	}
	return nil
}

func (f *auditFlags) auditor(s release.Services) *audit.Auditor {
	return audit.NewAuditor(audit.Options{
		Registry: s.Registry,
		Cache:    s.Cache,
		Policy:   s.Policy,
		Log:      s.Log,
		Deep:     f.deep,
	})
}

func (a *app) audit(ctx context.Context, f *auditFlags, args []string) (err error) {
	if err := f.check(args); err != nil {
		return err
	}
	f.input.Stdin = a.stdin
	f.input.DockerfileReads = buildkit.Reads
	f.input.Environ = a.environ
	f.input.Log = a.log
	f.input.Insecure = f.network.insecure
	q := audit.Question{Suggest: f.suggest, Input: f.input}
	q.Platforms, err = parsePlatforms(f.platforms)
	if err != nil {
		return err
	}
	f.input.Platforms = q.Platforms
	if f.versions != "" {
		return a.auditVersions(ctx, f, q.Platforms)
	}
	if f.ignore != "" {
		q.Ignore, err = audit.ReadIgnore(f.ignore)
		if err != nil {
			return usageError{err}
		}
	}
	inv, err := f.input.Read(ctx, args)
	if err != nil {
		a.warnOf(inv.NotAudited)
		return usageError{errors.Join(inv.NotAudited.Broken(), err)}
	}
	if f.list {
		a.warnOf(inv.NotAudited)
		unjudged := &audit.Report{NotAudited: inv.NotAudited}
		return cmp.Or(printLines(a.stdout, inv.Images()...), f.judge(unjudged))
	}
	if q.Platforms == nil {
		q.Platforms = inv.DefaultPlatforms()
	}
	return a.withServices(ctx, f.network, func(s release.Services) error {
		auditor := f.auditor(s)
		report, err := auditor.Audit(ctx, inv, q)
		if err != nil {
			return err
		}
		if f.gaps {
			report = report.OnlyGaps()
		}
		for at, message := range report.EachGap() {
			a.annotateAt(at.File, at.Line, 1, message)
		}
		if f.fix {
			a.warnOf(report.NotAudited)
			err = auditor.Fix(ctx, a.stdout, report)
		} else {
			err = a.printAudit(report, f.format)
		}
		err = cmp.Or(err, a.addSummary(report.Markdown()))
		for _, place := range q.Ignore.Unused() {
			a.log.Warn("%s accepts a gap that is not there", place)
		}
		return cmp.Or(err, f.judge(report))
	})
}

// warnOf leaves out what is broken, which the run's error names.
func (a *app) warnOf(notAudited inventory.Omissions) {
	for _, o := range notAudited {
		if !o.Broken {
			a.log.Warn("not audited: %s", o)
		}
	}
}

// judge returns what decides the exit code.
func (f *auditFlags) judge(report *audit.Report) error {
	switch broken := report.NotAudited.Broken(); {
	case broken != nil:
		return usageError{broken}
	case report.Gaps > 0:
		return exitcode.Refuse("gaps: %d; unknown: %d", report.Gaps, report.Unknowns)
	case f.strict && len(report.NotAudited) > 0:
		return exitcode.Refuse("not audited: %d", len(report.NotAudited))
	case report.Unknowns > 0:
		return fmt.Errorf("gaps: 0; unknown: %d", report.Unknowns)
	}
	return nil
}

func (a *app) printAudit(report *audit.Report, format string) (err error) {
	switch format {
	case "json":
		return printJSON(a.stdout, report)
	case "html":
		return report.HTML(a.stdout)
	case "prometheus":
		_, err = io.WriteString(a.stdout, report.Prometheus())
	case "markdown":
		_, err = io.WriteString(a.stdout, report.Markdown())
	default:
		summary := append([]string{""}, report.Summary()...)
		err = cmp.Or(a.printFitted(report.Rows(false)), printLines(a.stdout, summary...))
	}
	return err
}

func (a *app) auditVersions(ctx context.Context, f *auditFlags, list []platforms.Platform) error {
	refs, err := parseReferences([]string{f.versions})
	if err != nil {
		return err
	}
	if list == nil {
		list = inventory.UsualPlatforms()
	}
	return a.withServices(ctx, f.network, func(s release.Services) error {
		lines, err := f.auditor(s).Versions(ctx, refs[0], list)
		switch {
		case err != nil:
			return err
		case f.format == "json":
			return printJSON(a.stdout, lines)
		case f.format == "markdown":
			_, err = io.WriteString(a.stdout, progress.MarkdownTable(audit.LineRows(lines, list, true)))
			return err
		}
		return printTable(a.stdout, audit.LineRows(lines, list, false))
	})
}
