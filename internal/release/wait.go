package release

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/viaduct-build/viaduct/internal/oci/registry"
	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/release/gate"
	"github.com/viaduct-build/viaduct/internal/release/history"
	"github.com/viaduct-build/viaduct/internal/sys/exitcode"
	"github.com/viaduct-build/viaduct/internal/version"
)

// WaitOptions say what to wait for.
type WaitOptions struct {
	Marker  string
	Version string // that the marker must have reached; may be empty
	Exact   bool   // that very release must be whole, and not the one that the marker names
}

// Wait blocks until the marker names a whole release that meets the options, and returns that release's version.
func Wait(ctx context.Context, s Services, from history.Releases, w WaitOptions, p Polling) (string, error) {
	check := func(marked *record.Release) error {
		reached, err := from.Reached(ctx, marked, w.Marker, cmp.Or(w.Version, marked.Version))
		if err != nil {
			return err
		}
		if !reached {
			return exitcode.Refuse("%s is wanted", w.Version)
		}
		if !w.Exact || w.Version == marked.Version {
			return verifyStored(ctx, s, from, marked, gate.BySize)
		}
		wanted, err := from.Record(ctx, w.Version)
		if err != nil {
			return err
		}
		if err := verifyStored(ctx, s, from, wanted, gate.BySize); err != nil {
			return fmt.Errorf("%s is wanted, and %w", w.Version, err)
		}
		return nil
	}
	var state MarkerState
	err := p.poll(ctx, s.Log, func() (waitingFor string, err error) {
		if err := from.RefuseYanked(ctx, w.Version); exitcode.IsRefusal(err) { // stateOf reports any other failure
			return "", err
		}
		state, err = stateOf(ctx, from, w.Marker, check)
		if errors.Is(err, registry.ErrHidden) && !state.Exists { // as a store is before its first release
			return err.Error(), nil
		}
		return state.Problem, err
	})
	switch {
	case err != nil:
		return "", err
	case w.Exact:
		return w.Version, nil
	case w.Version != "" && !version.Spells(w.Version, state.Version):
		warnIfPassedOver(ctx, s, from, w, state.Version)
	}
	return state.Version, nil
}

// warnIfPassedOver warns if the marker has gone past the wanted version, and that version may never have been marked.
// The caller may be about to use it.
func warnIfPassedOver(ctx context.Context, s Services, from history.Releases, w WaitOptions, marked string) {
	const cure = "--exact waits for that very version"
	wanted, err := from.Record(ctx, w.Version)
	if err != nil {
		const missing = "%s has gone on to %s, but %s was never published, or is no longer kept: %v\n  %s"
		s.Log.Warn(missing, w.Marker, marked, w.Version, err, cure)
		return
	}
	if m, listed, onBranch := wanted.Marker(w.Marker); listed && !onBranch {
		const offBranch = "%s names %s, which may lack %s: that is not on the branch %s\n  %s"
		s.Log.Warn(offBranch, w.Marker, marked, w.Version, m.Branch, cure)
	}
}
