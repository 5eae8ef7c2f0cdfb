package release

import (
	"context"
	"fmt"
	"time"

	"github.com/viaduct-build/viaduct/internal/oci/verify"
	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/release/gate"
	"github.com/viaduct-build/viaduct/internal/release/history"
	"github.com/viaduct-build/viaduct/internal/release/publish"
	"github.com/viaduct-build/viaduct/internal/store"
	"github.com/viaduct-build/viaduct/internal/sys/exitcode"
)

// OpenHistory opens a store for reading releases, and checks that it is there.
func OpenHistory(ctx context.Context, s Services, location, profile string) (history.Releases, error) {
	opened, err := s.openChecked(ctx, location, store.Reading)
	return history.Releases{Store: opened, Profile: profile}, err
}

// readWhole reads a stored release back, and refuses it if any part is missing.
func readWhole(ctx context.Context, s Services, from history.Releases, v string) (gate.Passed, error) {
	release, err := from.Record(ctx, v)
	if err != nil {
		return gate.Passed{}, err
	}
	passed, err := gate.Released(ctx, from.Site(release, s.Registry), release)
	if err != nil {
		return gate.Passed{}, fmt.Errorf("release %s: %w", v, verify.AsRefusal(err))
	}
	return passed, nil
}

// SetMarker points a marker at a release that reads back whole. Only force moves it backwards.
func SetMarker(ctx context.Context, s Services, in history.Releases, m record.Marker, v string, force bool) error {
	passed, err := readWhole(ctx, s, in, v)
	if err != nil {
		return err
	}
	if err := refusePreview(passed.Release(), `"marker set"`); err != nil {
		return err
	}
	if err := history.CheckVersionTags(ctx, passed.Site(), passed.Release()); err != nil {
		return fmt.Errorf("release %s: %w", v, verify.AsRefusal(err))
	}
	return publish.SetMarker(ctx, passed, m, publish.Options{Force: force, Log: s.Log})
}

// MarkerState is a marker and its release. Its JSON form is the output of "marker show".
type MarkerState struct {
	Name       string    `json:"name"`
	Exists     bool      `json:"exists"`
	Version    string    `json:"version,omitempty"`
	Commit     string    `json:"commit,omitempty"`
	Moved      time.Time `json:"moved,omitzero"`
	AgeSeconds int64     `json:"ageSeconds"`
	Whole      bool      `json:"whole"`
	Problem    string    `json:"problem,omitempty"`
}

// ShowMarker reads a marker, and reads its release back in full.
func ShowMarker(ctx context.Context, s Services, from history.Releases, marker string) (MarkerState, error) {
	return stateOf(ctx, from, marker, func(release *record.Release) error {
		return verifyStored(ctx, s, from, release, gate.ByHash)
	})
}

// stateOf reads a marker, and runs check on the release that it names. A refusal from check becomes the state's
// Problem, and is not returned as an error.
func stateOf(
	ctx context.Context, from history.Releases, marker string, check func(*record.Release) error,
) (MarkerState, error) {
	m, err := from.Marker(ctx, marker)
	if err != nil {
		return MarkerState{}, err
	}
	if !m.Exists {
		return MarkerState{Name: marker, Problem: fmt.Sprintf("there is no marker %s in %s", marker, from.Store)}, nil
	}
	state := MarkerState{
		Name:       marker,
		Exists:     true,
		Version:    fmt.Sprintf("%.128s", m.Version),
		Moved:      m.Modified.UTC().Truncate(time.Second),
		AgeSeconds: int64(max(time.Since(m.Modified), 0).Seconds()),
	}
	release, err := from.Find(ctx, m.Version)
	if err != nil {
		return state, err
	}
	if release == nil {
		why := from.WhyMissing(ctx, m.Version)
		state.Problem = fmt.Sprintf("%s names %q, which has no record%s", marker, state.Version, why)
		return state, nil
	}
	state.Commit = release.Commit
	err = from.RefuseYanked(ctx, release.Version)
	if err == nil {
		err = check(release)
	}
	if exitcode.IsRefusal(verify.AsRefusal(err)) {
		state.Problem = fmt.Sprintf("%s names %s, but %v", marker, release.Version, err)
		return state, nil
	}
	state.Whole = err == nil
	return state, err
}
