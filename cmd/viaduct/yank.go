package main

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/viaduct-build/viaduct/internal/oci/registry"
	"github.com/viaduct-build/viaduct/internal/release"
	"github.com/viaduct-build/viaduct/internal/release/history"
)

type yankFlags struct {
	project    projectFlags
	network    networkFlags
	options    release.YankOptions
	undo, json bool
}

func (a *app) yankCommand() *cobra.Command {
	var f yankFlags
	cmd := &cobra.Command{
		Use:   "yank VERSION --reason TEXT",
		Short: "Withdraw a release, and move its tags and markers back",
		Long: `Withdraw a release. Each moving tag and marker that names it goes back to the newest whole
release that had that name, and its page says that it is withdrawn. No later run brings it back.
Its version tags and files stay, unless --delete is given. It exits 3 if a name is left behind.`,
		Example: `  viaduct yank v1.3.0 --reason "loses data on upgrade"
  viaduct yank v1.3.0 --undo`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			f.options.Version = args[0]
			return a.yank(cmd.Context(), f)
		},
	}
	f.project.addStore(cmd)
	f.network.add(cmd)
	flags := cmd.Flags()
	flags.StringVar(&f.options.Reason, "reason", "", "why it is withdrawn; the page and refusals quote the `TEXT`")
	flags.BoolVar(&f.undo, "undo", false, "restore the release, with each name that no newer release has")
	flags.BoolVar(&f.options.Delete, "delete", false, "also delete its version tags, charts and files, for good")
	flags.StringSliceVar(&f.options.Also, "also", nil, "a `REGISTRY` that it was promoted to without a store")
	flags.BoolVar(&f.json, "json", false, "print JSON")
	return cmd
}

func (f *yankFlags) check() error {
	const longestReason = 1000
	f.options.Reason = strings.TrimSpace(f.options.Reason)
	switch {
	case f.undo && (f.options.Delete || f.options.Reason != ""):
		return usage("--undo takes neither --delete nor --reason")
	case len(f.options.Reason) > longestReason:
		return usage("--reason can have at most %d bytes", longestReason)
	}
	for i, prefix := range f.options.Also {
		f.options.Also[i] = strings.TrimRight(prefix, "/")
		if err := registry.CheckPrefix(f.options.Also[i]); err != nil {
			return usage("--also: %w", err)
		}
	}
	return nil
}

func (a *app) yank(ctx context.Context, f yankFlags) error {
	if err := f.check(); err != nil {
		return err
	}
	f.options.Own = a.logins(ctx, f.project)
	act := release.Yank
	if f.undo {
		act = release.UndoYank
	}
	return a.withHistory(ctx, f.project, f.network, func(s release.Services, from history.Releases) error {
		done, err := act(ctx, s, from, f.options)
		if errors.Is(err, release.ErrNoReason) {
			return usageError{err}
		}
		if err != nil {
			return err
		}
		return cmp.Or(a.printYanked(done, f.json), done.LeftBehind())
	})
}

func (a *app) printYanked(done release.Yanked, asJSON bool) error {
	if asJSON {
		return printJSON(a.stdout, done)
	}
	state := string(done.State)
	if done.Deleted {
		state += " and deleted"
	}
	return printLines(a.stdout, done.Version+" is "+state)
}
