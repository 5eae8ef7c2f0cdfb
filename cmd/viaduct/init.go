package main

import (
	"context"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/viaduct-build/viaduct/internal/scaffold"
	"github.com/viaduct-build/viaduct/internal/scaffold/draft"
	"github.com/viaduct-build/viaduct/internal/scaffold/goreleaser"
	"github.com/viaduct-build/viaduct/internal/scaffold/ko"
)

type initFlags struct {
	fromKo, fromGoReleaser bool
	workflow               string
}

func (a *app) initCommand() *cobra.Command {
	var f initFlags
	cmd := &cobra.Command{
		Use:   "init",
		Short: "Write a build.yaml for the project here",
		Long: `Write a build.yaml for the Dockerfiles, main packages and charts here, or convert another
tool's file. It lists what it could not carry over, and never overwrites a file.`,
		Example: "  viaduct init\n  viaduct init --from-goreleaser --workflow github",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return a.initProject(cmd.Context(), f, cmd.Root().Version)
		},
	}
	cmd.Flags().BoolVar(&f.fromKo, "from-ko", false, "convert .ko.yaml, and keep /ko-app and kodata")
	cmd.Flags().BoolVar(&f.fromGoReleaser, "from-goreleaser", false, "convert .goreleaser.yaml")
	cmd.Flags().StringVar(&f.workflow, "workflow", "", "also write a workflow for this `CI`: github or gitlab")
	return cmd
}

func (a *app) initProject(ctx context.Context, f initFlags, ownVersion string) error {
	addWorkflow := map[string]func(*draft.Draft, string) error{
		"github": scaffold.AddGitHubWorkflow,
		"gitlab": scaffold.AddGitLabPipeline,
	}[f.workflow]
	if f.workflow != "" && addWorkflow == nil {
		return usage("--workflow takes github or gitlab")
	}
	d, err := a.draft(ctx, f)
	if err != nil {
		return usageError{err}
	}
	if f.workflow != "" {
		if err := addWorkflow(d, ownVersion); err != nil {
			return usageError{err}
		}
	}
	written, err := d.Write(ctx)
	if err != nil {
		return usageError{err}
	}
	if dropped := d.Dropped(); dropped != nil {
		a.log.Warn("not carried over:\n  %s", strings.Join(dropped, "\n  "))
	}
	a.log.Info("wrote %s, with %s", strings.Join(written, " and "), strings.Join(d.Names(), ", "))
	if err := a.tryPlan(ctx); err != nil {
		a.log.Warn("the project does not build here yet; fix this first:\n%v", err)
	}
	a.log.Info(`next: add %s/ to .gitignore, and run "viaduct build"`, d.Output())
	return nil
}

func (a *app) draft(ctx context.Context, f initFlags) (*draft.Draft, error) {
	dir, err := filepath.Abs(".")
	switch {
	case err != nil:
		return nil, err
	case f.fromKo && f.fromGoReleaser:
		return nil, usage("--from-ko and --from-goreleaser exclude each other")
	case f.fromKo:
		return ko.Convert(ctx, dir, a.getenv)
	case f.fromGoReleaser:
		return goreleaser.Convert(ctx, dir)
	}
	return scaffold.FromSource(ctx, dir)
}

// tryPlan finds what the file asks of this machine, such as a variable. It reaches no registry.
func (a *app) tryPlan(ctx context.Context) error {
	project, err := a.open(ctx, projectFlags{})
	if err != nil {
		return err
	}
	_, err = project.Plan(ctx)
	return err
}
