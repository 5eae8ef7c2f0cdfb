package history

import (
	"context"
	"path"
	"slices"
	"strings"

	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/store"
)

// profilesOf returns the profiles that have a record of a version.
func (s Releases) profilesOf(ctx context.Context, v string) ([]string, error) {
	entries, err := s.Store.Entries(ctx, path.Join(v, record.ProfilesDir))
	if err != nil {
		return nil, err
	}
	var profiles []string
	for _, profile := range entries.Folders {
		release, err := Releases{Store: s.Store, Profile: profile}.Find(ctx, v)
		if err != nil {
			return nil, err
		}
		if release != nil {
			profiles = append(profiles, profile)
		}
	}
	return profiles, nil
}

// FindInAnyProfile returns a version's record from our profile, or else from the full release or any other profile.
// Profiles can share a marker.
func (s Releases) FindInAnyProfile(ctx context.Context, v string) (*record.Release, error) {
	for _, profile := range slices.Compact([]string{s.Profile, ""}) {
		if release, err := (Releases{Store: s.Store, Profile: profile}).Find(ctx, v); err != nil || release != nil {
			return release, err
		}
	}
	if !record.ValidVersion(v) {
		return nil, nil
	}
	profiles, err := s.profilesOf(ctx, v)
	if err != nil || len(profiles) == 0 {
		return nil, err
	}
	return Releases{Store: s.Store, Profile: profiles[0]}.Find(ctx, v)
}

// WhyMissing ends a message about a version that has no record.
// It is only a hint, so it passes over what it cannot read.
func (s Releases) WhyMissing(ctx context.Context, v string) string {
	var where string
	if s.Profile != "" {
		where = " in profile " + s.Profile
	}
	if !record.ValidVersion(v) {
		return where
	}
	has := func(profile, v string) bool {
		release, _ := Releases{Store: s.Store, Profile: profile}.Find(ctx, v)
		return release != nil
	}
	respelled, hadV := strings.CutPrefix(v, "v")
	if !hadV {
		respelled = "v" + v
	}
	profiles, _ := s.profilesOf(ctx, v)
	switch {
	case has(s.Profile, respelled):
		return where + "; did you mean " + respelled + "?"
	case s.Profile != "" && has("", v):
		return where + "; the full release has it, so leave out --profile"
	case len(profiles) > 0:
		return where + "; a profile has it, so pass --profile " + strings.Join(profiles, " or --profile ")
	case s.IsOutput(ctx):
		return where + `; an output folder keeps only its last build, ` +
			`so set "store" in build.yaml to keep every release`
	}
	return where
}

// IsOutput reports whether the store is a dist folder, which alone has a record at its top.
func (s Releases) IsOutput(ctx context.Context) bool {
	last, _, _ := store.ReadRecord[record.Release](ctx, s.Store, record.FileName)
	return last != nil
}
