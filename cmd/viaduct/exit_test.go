package main

import (
	"errors"
	"fmt"
	"testing"

	"github.com/viaduct-build/viaduct/internal/config"
	"github.com/viaduct-build/viaduct/internal/oci/verify"
	"github.com/viaduct-build/viaduct/internal/sys/exitcode"
	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

func TestExitCodes(t *testing.T) {
	mismatch := verify.Mismatchf("it is for another machine")
	for err, want := range map[error]int{
		errors.New("no"):               exitFailed,
		mismatch:                       exitFailed, // a finding is not yet an answer
		verify.AsRefusal(mismatch):     exitRefused,
		exitcode.Refuse("no"):          exitRefused,
		usage("no"):                    exitUsage,
		config.CheckVersion("no good"): exitUsage,
		config.ErrNoFile:               exitUsage,
	} {
		a := &app{started: true}
		Equal(t, err.Error(), a.exitCode(t.Context(), fmt.Errorf("wrapped: %w", err)), want)
	}
}
