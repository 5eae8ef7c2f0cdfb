package release

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/viaduct-build/viaduct/internal/config"
	"github.com/viaduct-build/viaduct/internal/gate"
	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/store"
	"github.com/viaduct-build/viaduct/internal/verify"
	"github.com/viaduct-build/viaduct/internal/version"
)

// Shelf is a store, as those who read releases from it see it.
type Shelf struct {
	Services
	store    store.Store
	location string
	profile  string
}

// OpenShelf opens a store, and checks that it is there.
func OpenShelf(ctx context.Context, s Services, location, profile string) (*Shelf, error) {
	at, err := s.OpenStore(ctx, location)
	if err != nil {
		return nil, err
	}
	return &Shelf{s, at, location, profile}, at.Check(ctx)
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

// Show reads a marker, and reads its release back in full.
func (s *Shelf) Show(ctx context.Context, name string) (MarkerState, error) {
	return s.state(ctx, name, func(release *record.Release) error {
		_, err := gate.Released(ctx, s.site(release), release)
		return err
	})
}

func (s *Shelf) site(release *record.Release) gate.Site {
	return s.siteOf(s.store, s.location, release)
}

func (s *Shelf) state(ctx context.Context, name string, check func(*record.Release) error) (MarkerState, error) {
	state := MarkerState{Name: name, Problem: fmt.Sprintf("there is no marker %s in %s", name, s.store)}
	m, err := readMarker(ctx, s.store, name)
	if err != nil || !m.exists {
		return state, err
	}
	state.Exists, state.Version, state.Moved = true, fmt.Sprintf("%.128s", m.version), m.info.Modified.UTC().Truncate(time.Second)
	state.AgeSeconds = int64(max(time.Since(m.info.Modified), 0).Seconds())
	release, err := m.release(ctx, s.store, s.profile)
	if err != nil || release == nil {
		state.Problem = fmt.Sprintf("%s names %q, which has no record%s", name, state.Version, s.profileHint())
		return state, err
	}
	state.Commit, state.Problem = release.Commit, ""
	if err = check(release); verify.IsMismatch(err) {
		state.Problem = fmt.Sprintf("%s names %s, but %v", name, release.Version, err)
		return state, nil
	}
	state.Whole = err == nil
	return state, err
}

func (s *Shelf) profileHint() string {
	if s.profile == "" {
		return " (a profile's release needs --profile)"
	}
	return " in profile " + s.profile
}

// Wait blocks until a marker names a whole release that is at least atLeast, and returns its version.
func (s *Shelf) Wait(ctx context.Context, name, atLeast string, p Patience) (found string, err error) {
	err = s.poll(ctx, p, func() (string, error) {
		state, err := s.state(ctx, name, func(release *record.Release) error {
			if reached, err := s.reached(ctx, release, atLeast); err != nil || !reached {
				return cmp.Or(err, refuse("%s is wanted", atLeast))
			}
			return gate.Present(ctx, s.site(release), release)
		})
		found = state.Version
		return state.Problem, err
	})
	return found, err
}

func (s *Shelf) reached(ctx context.Context, release *record.Release, wanted string) (bool, error) {
	if wanted == "" || wanted == release.Version {
		return true, nil
	}
	ours, oursProper := version.Parse(release.Version)
	theirs, theirsProper := version.Parse(wanted)
	if oursProper && theirsProper && (ours.Compare(theirs) != 0 || spells(wanted, release.Version)) {
		return ours.Compare(theirs) >= 0, nil
	}
	// Only commit times can tell, and the wanted release has one only once it is claimed.
	other, _, err := readRecord(ctx, s.store, record.Source{Version: wanted, Profile: s.profile}.RecordKey())
	return other != nil && release.Rank().Against(other.Rank()) == version.Newer, err
}

// Record returns the complete record of a version.
func (s *Shelf) Record(ctx context.Context, v string) (*record.Release, error) {
	if err := config.CheckVersion(v); err != nil {
		return nil, err
	}
	release, _, err := readRecord(ctx, s.store, record.Source{Version: v, Profile: s.profile}.RecordKey())
	switch {
	case err != nil:
		return nil, err
	case release == nil:
		return nil, refuse("%s has no release %s%s", s.store, v, s.profileHint())
	case !release.Complete:
		return nil, refuse("release %s is not complete: the run that claimed it is still going, or has failed", v)
	}
	return release, nil
}

// Marked returns the complete record of the release that a marker names.
func (s *Shelf) Marked(ctx context.Context, name string) (*record.Release, error) {
	m, err := readMarker(ctx, s.store, name)
	if err != nil || !m.exists {
		return nil, cmp.Or(err, refuse("there is no marker %s in %s", name, s.store))
	}
	return s.Record(ctx, m.version)
}

func (s *Shelf) verified(ctx context.Context, v string) (gate.Passed, error) {
	release, err := s.Record(ctx, v)
	if err != nil {
		return gate.Passed{}, err
	}
	passed, err := gate.Released(ctx, s.site(release), release)
	if err != nil {
		return passed, fmt.Errorf("release %s: %w", v, err)
	}
	return passed, nil
}

// SetMarker points a marker at a release that reads back whole. Only force moves it backwards.
func (s *Shelf) SetMarker(ctx context.Context, name, v, content string, force bool) error {
	passed, err := s.verified(ctx, v)
	if err != nil {
		return err
	}
	release := passed.Release()
	m := record.Marker{Name: name, Content: cmp.Or(content, contentFor(release, name))}
	r := &run{Options: Options{Services: s.Services, Force: force}, site: s.site(release), rollBack: force}
	if err := s.checkIsMarker(ctx, name, release); err != nil {
		return err
	}
	if decision, now, err := r.decideMarker(ctx, release.Source, m); err != nil || decision == leave {
		return cmp.Or(err, refuse("%s names %s, which is newer than %s; --force rolls it back", name, now.version, v))
	}
	_, err = r.moveMarker(ctx, release.Source, m)
	return err
}

// checkIsMarker keeps a marker off a release's own files, and a profile off the full release's markers.
func (s *Shelf) checkIsMarker(ctx context.Context, name string, release *record.Release) error {
	if folder, _, nested := strings.Cut(name, "/"); nested && record.ValidVersion(folder) {
		if owner, _, err := readRecord(ctx, s.store, record.Source{Version: folder}.RecordKey()); err != nil || owner != nil || strings.HasPrefix(name, folder+"/profiles/") {
			return cmp.Or(err, refuse("%s lies in the folder of release %s, where no marker can", name, folder))
		}
	}
	now, err := readMarker(ctx, s.store, name)
	if err != nil || s.profile == "" || slices.ContainsFunc(release.Markers, func(m record.Marker) bool { return m.Name == name }) {
		return err
	}
	full, err := now.release(ctx, s.store, "")
	if full != nil && slices.ContainsFunc(full.Markers, func(m record.Marker) bool { return m.Name == name }) {
		return refuse("%s is a marker of the full release, which profile %s cannot take", name, s.profile)
	}
	return err
}

// contentFor gives a marker that the release does not list the form of its first.
func contentFor(release *record.Release, name string) string {
	content := release.Version + "\n"
	for i, m := range release.Markers {
		if i == 0 || m.Name == name {
			content = m.Content
		}
	}
	return content
}
