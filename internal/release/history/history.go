// Package history reads the releases and markers in a store.
package history

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/viaduct-build/viaduct/internal/config"
	"github.com/viaduct-build/viaduct/internal/oci/registry"
	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/release/staging"
	"github.com/viaduct-build/viaduct/internal/store"
	"github.com/viaduct-build/viaduct/internal/store/owned"
	"github.com/viaduct-build/viaduct/internal/sys/exitcode"
	"github.com/viaduct-build/viaduct/internal/version"
)

// Releases reads the releases of one profile in a store. Profile is empty for the full release.
type Releases struct {
	Store   store.Store
	Profile string
}

// Find returns a version's record, complete or not, or nil.
func (s Releases) Find(ctx context.Context, v string) (*record.Release, error) {
	if !record.ValidVersion(v) {
		return nil, nil
	}
	key := record.Source{Version: v, Profile: s.Profile}.RecordKey()
	release, _, err := store.ReadRecord[record.Release](ctx, s.Store, key)
	// The comparison ignores case, as some file systems do.
	if release != nil && !strings.EqualFold(release.RecordKey(), key) {
		return nil, fmt.Errorf("%s/%s cannot be read: it is the record of %q", s.Store, key, release.Folder())
	}
	return release, err
}

// Record returns the record of a version. It refuses a release that is not complete, or that is yanked.
func (s Releases) Record(ctx context.Context, v string) (*record.Release, error) {
	if err := config.CheckVersion(v); err != nil {
		return nil, err
	}
	if err := s.RefuseYanked(ctx, v); err != nil {
		return nil, err
	}
	release, err := s.Find(ctx, v)
	switch {
	case err != nil:
		return nil, err
	case release == nil:
		return nil, exitcode.Refuse("%s has no release %s%s", s.Store, v, s.WhyMissing(ctx, v))
	case release.State == record.StateDraft:
		const cure = `publish its page, and then run "viaduct publish --version %[1]s"`
		return nil, exitcode.Refuse("release %s is a draft; "+cure, v)
	case release.State == record.StatePruning:
		return nil, exitcode.Refuse(`release %s is being deleted by "viaduct prune"`, v)
	case !release.Complete:
		const why = "the run that claimed it is still going, or has failed"
		return nil, exitcode.Refuse("release %s is not complete: %s", v, why)
	}
	if err := release.Check(); err != nil {
		return nil, exitcode.Refuse("release %s: %w", v, err)
	}
	return release, nil
}

// Marker is a marker as it is now.
type Marker struct {
	Exists  bool
	Content string
	Version string
	store.Info
}

// Marker reads a marker. A missing one is no error.
func (s Releases) Marker(ctx context.Context, name string) (Marker, error) {
	data, info, err := store.ReadAll(ctx, s.Store, name)
	if errors.Is(err, store.ErrNotFound) {
		return Marker{}, nil
	}
	if err != nil {
		return Marker{}, err
	}
	content := string(data)
	return Marker{Exists: true, Content: content, Version: record.MarkedVersion(content), Info: info}, nil
}

// Marked returns the complete record of the release that a marker names.
func (s Releases) Marked(ctx context.Context, name string) (*record.Release, error) {
	m, err := s.Marker(ctx, name)
	if err != nil {
		return nil, err
	}
	if !m.Exists {
		return nil, exitcode.Refuse("there is no marker %s in %s", name, s.Store)
	}
	return s.Record(ctx, m.Version)
}

// Reached reports whether the release that a marker names is the wanted version, or a later one.
func (s Releases) Reached(ctx context.Context, release *record.Release, marker, wanted string) (bool, error) {
	if wanted == release.Version {
		return true, nil
	}
	if m, _, _ := release.Marker(marker); m.Branch != "" {
		// Versions do not order such a marker, so one that has no record yet may still be on its way.
		other, err := s.Find(ctx, wanted)
		if err != nil || other == nil {
			return version.Spells(wanted, release.Version), err
		}
		return release.Rank().AgainstOnBranch(other.Rank()) == version.Newer, nil
	}
	ours, oursProper := version.Parse(release.Version)
	theirs, theirsProper := version.Parse(wanted)
	if oursProper && theirsProper {
		if order := ours.Compare(theirs); order != 0 || version.Spells(wanted, release.Version) {
			return order >= 0, nil
		}
	}
	// Only commit times can tell, and the wanted release has one only once it has a record.
	other, err := s.Find(ctx, wanted)
	if err != nil || other == nil {
		return false, err
	}
	return release.Rank().Against(other.Rank()) == version.Newer, nil
}

// Site returns where a release lies. One that was never pushed has its images beside it.
func (s Releases) Site(release *record.Release, client *registry.Client) staging.Site {
	if release.Pushed {
		return staging.InRegistry(client, s.Store)
	}
	layout := registry.NewLayout(filepath.Join(s.Store.String(), owned.LayoutDir), nil)
	return staging.InLayout(layout, s.Store)
}
