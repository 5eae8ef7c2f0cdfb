package release

import (
	"context"
	"fmt"

	"github.com/viaduct-build/viaduct/internal/oci/verify"
	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/release/dist"
	"github.com/viaduct-build/viaduct/internal/release/gate"
	"github.com/viaduct-build/viaduct/internal/release/history"
	"github.com/viaduct-build/viaduct/internal/release/publish"
	"github.com/viaduct-build/viaduct/internal/release/staging"
	"github.com/viaduct-build/viaduct/internal/store"
)

// accessTo returns what it takes to reach the destinations that a record in the store names.
func (s Services) accessTo(in store.Store, own record.Logins) publish.Access {
	return publish.Access{
		Options:    publish.Options{Log: s.Log, Holders: publish.Holders{Records: in}},
		Images:     staging.Destinations(s.Registry),
		Shared:     in,
		Cache:      s.Cache,
		Policy:     s.Policy,
		Environ:    s.Environ,
		Insecure:   s.Insecure,
		FromRecord: true,
		Own:        own,
	}
}

// storedDestinations returns where a stored release has gone, as its record says.
func storedDestinations(a publish.Access, release *record.Release) (publish.To, error) {
	to := publish.To{
		Destinations: []publish.Destination{
			publish.SharedFiles(a.Shared, a.Log),
			publish.SharedTags(a.Images, a.Shared, a.Options),
		},
		Ledger: publish.Store(a.Shared, a.Options),
	}
	for _, place := range release.Destinations {
		d, err := a.Open(place)
		if err != nil {
			return to, fmt.Errorf("%s: %w", place.Address, err)
		}
		to.Destinations = append(to.Destinations, d)
	}
	return to, nil
}

// readAgain reads a stored release back, so that it can be named without a build.
func readAgain(
	ctx context.Context, s Services, a publish.Access, release *record.Release,
) (gate.Passed, publish.To, error) {
	to, err := storedDestinations(a, release)
	if err != nil {
		return gate.Passed{}, to, err
	}
	if err := to.CheckLogins(ctx); err != nil {
		return gate.Passed{}, to, err
	}
	passed, err := gate.Again(ctx, staging.ToRegistry(s.Registry, a.Shared), release)
	if err != nil {
		return passed, to, fmt.Errorf("release %s: %w", release.Version, verify.AsRefusal(err))
	}
	return passed, to, nil
}

// Draft says which release to finish.
type Draft struct {
	Store  string // a location, or the output folder of a release that has no store
	IsDist bool
	Source record.Source // its version and profile
	Own    record.Logins
}

// FinishDraft finishes a release that waits for its page, without a build. isDraft is false, and nothing is
// done, if the store has no such release.
func FinishDraft(ctx context.Context, s Services, d Draft) (result Result, isDraft bool, err error) {
	in, err := s.OpenStore(ctx, d.Store, store.Committing)
	if err != nil {
		return Result{}, false, err
	}
	releases := history.Releases{Store: in, Profile: d.Source.Profile}
	release, _ := releases.Find(ctx, d.Source.Version) // the ledger reports a failure
	if release == nil || release.Page() == nil || !release.Page().Draft || !release.Pushed {
		return Result{}, false, nil
	}
	// A finished one counts too, since the run that completed its record may have died before it moved the markers.
	if release.State != record.StateDraft && !release.Complete {
		return Result{}, false, nil
	}
	access := s.accessTo(in, d.Own)
	var out *dist.Folder
	if d.IsDist {
		out, err = dist.Open(ctx, d.Store, s.Log)
		if err != nil {
			return Result{}, true, err
		}
		defer out.Close()
		access = s.accessTo(out.Store, d.Own)
	}
	passed, to, err := readAgain(ctx, s, access, release)
	if err != nil {
		return Result{}, true, err
	}
	if d.IsDist {
		to.Ledger = publish.Dist(out, s.Log)
	}
	result.Result, err = publish.Run(ctx, passed, to)
	result.StoreIsDist = d.IsDist
	if err == nil && d.IsDist {
		err = out.KeepRecord(ctx, result.Release, nil)
	}
	return result, true, err
}
