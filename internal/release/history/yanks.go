package history

import (
	"context"
	"time"

	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/store"
	"github.com/viaduct-build/viaduct/internal/sys/exitcode"
)

// Yank returns the note that withdraws a version, or nil if the version stands.
func (s Releases) Yank(ctx context.Context, v string) (*record.Yank, error) {
	if !record.ValidVersion(v) {
		return nil, nil
	}
	note, _, err := store.ReadRecord[record.Yank](ctx, s.Store, record.Source{Version: v, Profile: s.Profile}.YankKey())
	if err != nil || note == nil || note.Step == record.YankUndoing {
		return nil, err
	}
	return note, nil
}

// IsYankedInAnyProfile reports whether the release that FindInAnyProfile stands for is withdrawn.
func (s Releases) IsYankedInAnyProfile(ctx context.Context, v string) (bool, error) {
	note, err := s.Yank(ctx, v)
	if err != nil || note != nil {
		return note != nil, err
	}
	found, _ := s.FindInAnyProfile(ctx, v) // without a record there is no other profile to ask
	if found == nil || found.Profile == s.Profile {
		return false, nil
	}
	note, err = Releases{Store: s.Store, Profile: found.Profile}.Yank(ctx, v)
	return note != nil, err
}

// YankedError is the refusal of a release that has been withdrawn.
type YankedError struct{ Note record.Yank }

func (e *YankedError) Error() string { return e.Unwrap().Error() }

// Unwrap gives the error the exit code of a refusal.
func (e *YankedError) Unwrap() error {
	cure := `release a new version, or restore this one with "viaduct yank --undo"`
	if e.Note.Deleted {
		cure = "it is deleted too, so release a new version"
	}
	when := e.Note.Time.Format(time.DateOnly)
	return exitcode.Refuse("%s was yanked on %s: %q\n  %s", e.Note.Version, when, e.Note.Reason, cure)
}

// RefuseYanked returns a *YankedError if the version is withdrawn.
func (s Releases) RefuseYanked(ctx context.Context, v string) error {
	note, err := s.Yank(ctx, v)
	if note != nil {
		return &YankedError{Note: *note}
	}
	return err
}

// GivenMarkers returns the markers that "marker set" has pointed at a release, and that its record does not list.
func (s Releases) GivenMarkers(ctx context.Context, release record.Source) ([]record.Marker, error) {
	note, _, err := store.ReadRecord[record.GivenMarkers](ctx, s.Store, release.GivenMarkersKey())
	if note == nil {
		return nil, err
	}
	return note.Markers, nil
}
