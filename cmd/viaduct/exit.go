package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/viaduct-build/viaduct/internal/config"
	"github.com/viaduct-build/viaduct/internal/verify"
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
	case !a.started, errors.As(err, new(usageError)), errors.As(err, new(*config.Error)), errors.Is(err, config.ErrNoFile):
		return exitUsage
	case verify.IsMismatch(err):
		return exitRefused
	}
	return exitFailed
}

type usageError struct{ error }

func usage(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }
