package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"runtime/debug"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/viaduct-build/viaduct/internal/config"
	"github.com/viaduct-build/viaduct/internal/progress"
	"github.com/viaduct-build/viaduct/internal/release"
	"github.com/viaduct-build/viaduct/internal/verify"
)

// version is set by the linker in a release.
var version string

// The exit codes, which scripts rely on.
const (
	exitFailed      = 1
	exitUsage       = 2
	exitRefused     = 3
	exitInterrupted = 130
)

// app is the process's view of the world.
type app struct {
	stdin          io.Reader
	stdout, stderr io.Writer
	environ        []string

	log        *progress.Log
	started    bool // the command line was understood
	publishing bool // a failure should say what became of the release
}

func (a *app) root() *cobra.Command {
	root := &cobra.Command{
		Use:   "viaduct",
		Short: "Build multi-architecture images, and publish them all or not at all",
		Long: `Viaduct reads a build.yaml, cross-compiles each component for each platform, layers
the binaries on bases of the right architecture, pushes one OCI index per component,
and moves the CI marker last.`,
		Example: `  viaduct build
  viaduct build --push --registry ghcr.io/acme`,
		Version:          ownVersion(),
		SilenceErrors:    true,
		SilenceUsage:     true,
		PersistentPreRun: func(*cobra.Command, []string) { a.started = true },
	}
	root.AddCommand(
		a.buildCommand(), a.planCommand(), a.publishCommand(), a.verifyCommand(), a.waitCommand(),
		a.markerCommand(), a.promoteCommand(), a.lockCommand(), a.cacheCommand(),
	)
	return root
}

func ownVersion() string {
	if info, ok := debug.ReadBuildInfo(); version == "" && ok {
		return info.Main.Version
	}
	return version
}

func (a *app) run(ctx context.Context, args []string) int {
	a.log = progress.New(a.stderr)
	root := a.root()
	root.SetArgs(args)
	root.SetIn(a.stdin)
	root.SetOut(a.stdout)
	root.SetErr(a.stderr)
	cmd, err := root.ExecuteContextC(ctx)
	if err == nil {
		return 0
	}
	code := a.exitCode(ctx, err)
	switch {
	case code == exitInterrupted:
		a.log.Info("interrupted")
	case !a.started:
		a.log.Info("%s\nsee \"%s --help\"", strings.TrimSpace(err.Error()), cmd.CommandPath())
	default:
		a.log.Info("%v", err)
	}
	if errors.As(err, new(*release.Unfinished)) {
		a.log.Info("the release is unfinished; run the same command again to finish it")
	} else if a.publishing {
		a.log.Info("nothing was published")
	}
	return code
}

func (a *app) exitCode(ctx context.Context, err error) int {
	switch {
	case ctx.Err() != nil:
		return exitInterrupted
	case !a.started, errors.As(err, new(usageError)), errors.As(err, new(*config.Error)), errors.Is(err, config.ErrNoFile):
		return exitUsage
	case verify.IsMismatch(err):
		return exitRefused
	}
	return exitFailed
}

type usageError struct{ error }

func usage(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

func refusal(format string, args ...any) error {
	return &verify.Mismatch{Reason: fmt.Sprintf(format, args...)}
}

func (a *app) getenv(name string) (value string) {
	for _, setting := range a.environ {
		if v, ok := strings.CutPrefix(setting, name+"="); ok {
			value = v
		}
	}
	return value
}

func printJSON[T any](w io.Writer, result T) error {
	enc := json.NewEncoder(w)
	enc.SetIndent("", "  ")
	enc.SetEscapeHTML(false)
	return enc.Encode(result)
}

func printLines(w io.Writer, lines ...string) error {
	for _, line := range lines {
		if _, err := fmt.Fprintln(w, progress.Plain(line)); err != nil {
			return err
		}
	}
	return nil
}

func printTable(w io.Writer, rows [][]string) error {
	var table strings.Builder
	columns := tabwriter.NewWriter(&table, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		for i, cell := range row {
			row[i] = progress.Plain(strings.Join(strings.Fields(cell), " "))
		}
		_, _ = fmt.Fprintln(columns, strings.Join(row, "\t"))
	}
	_ = columns.Flush() // a strings.Builder takes all
	for line := range strings.Lines(table.String()) {
		if err := printLines(w, strings.TrimRight(line, " \n")); err != nil {
			return err
		}
	}
	return nil
}
