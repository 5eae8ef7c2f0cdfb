package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/viaduct-build/viaduct/internal/config"
	"github.com/viaduct-build/viaduct/internal/sys/exitcode"
)

// The exit codes, which scripts rely on.
const (
	exitFailed      = 1
	exitUsage       = 2
	exitRefused     = 3
	exitInterrupted = 130
)

func (a *app) exitCode(ctx context.Context, err error) int {
	switch {
	case ctx.Err() != nil:
		return exitInterrupted
	case !a.started, errors.As(err, new(usageError)):
		return exitUsage
	case errors.As(err, new(*config.Error)), errors.Is(err, config.ErrNoFile):
		return exitUsage
	case exitcode.IsRefusal(err):
		return exitRefused
	}
	return exitFailed
}

type usageError struct{ error }

func (e usageError) Unwrap() error { return e.error }

func usage(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// notEmpty keeps a variable that a script left unset from selecting some other release.
func notEmpty(flags ...string) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, _ []string) error {
		for _, name := range flags {
			if flag := cmd.Flag(name); flag.Changed && flag.Value.String() == "" {
				return usage("--%s is empty", name)
			}
		}
		return nil
	}
}
