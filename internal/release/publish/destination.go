package publish

import (
	"context"
	"errors"
	"fmt"

	"github.com/viaduct-build/viaduct/internal/oci/verify"
	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/release/check"
	"github.com/viaduct-build/viaduct/internal/release/gate"
	"github.com/viaduct-build/viaduct/internal/release/staging"
	"github.com/viaduct-build/viaduct/internal/store"
	"github.com/viaduct-build/viaduct/internal/sys/cache"
	"github.com/viaduct-build/viaduct/internal/sys/network"
	"github.com/viaduct-build/viaduct/internal/sys/parallel"
)

// Destination is a place that holds a release: a registry, a store, a release page, a git repository or dist/.
// All that differs between such places is behind these methods. A value serves one release.
type Destination interface {
	// probe finds a missing login or permission before a build spends any time. It leaves nothing behind.
	probe(ctx context.Context, p Probe) error
	// decide says what becomes of each of the release's names here. It writes nothing.
	// A dry run prints the moves, and a real run stops at a conflict among them.
	decide(ctx context.Context, p proposal) ([]Move, error)
	// stage makes sure that the content is here, under no name that consumers see, and has been read back.
	stage(ctx context.Context, passed gate.Passed) error
	// name writes the names that belong to one phase.
	name(ctx context.Context, passed gate.Passed, now phase) error
	// verify fails with a mismatch unless a finished release is whole here.
	verify(ctx context.Context, release *record.Release, depth gate.Depth) error
	// withdraw takes from a yanked release whatever would lead people to it here, and says what became of each name.
	withdraw(ctx context.Context, w *withdrawal) ([]Move, error)
	// checks lists what a consumer can download here, with a check for each.
	checks(release *record.Release, as check.Consumer) []check.Check
	// remove deletes what only this release has here, and returns a line for each thing that a refusal leaves.
	remove(ctx context.Context, r Removal) (stays []string, err error)
}

// Access is what it takes to reach any kind of destination.
type Access struct {
	Options
	Images   staging.Images
	Shared   store.Store // through which runs settle their races; may be nil
	Cache    *cache.Cache
	Policy   network.Policy
	Environ  []string
	Insecure []string // hosts that may be reached in plain HTTP
	// FromRecord is set where a stored record, and not the user's own config, gives the destination's address.
	FromRecord bool
	// Own has the places that get a token although a record gives their address.
	Own record.Logins
}

// Open returns one of the destinations that a release has beside its registry and its store.
func (a Access) Open(d record.Destination) (Destination, error) {
	switch d.Kind {
	case record.KindRegistry:
		return extraRegistry(d, a), nil
	case record.KindPage:
		return openPage(d, a)
	case record.KindGitRepo:
		return openGitRepo(d, a)
	}
	return nil, errors.New("this Viaduct does not know its kind")
}

// Probe says what a run needs to learn before it spends time or moves a name.
type Probe struct {
	Spec record.Spec
	// OnlyLogins is set for a stored release, which has no Spec.
	OnlyLogins bool
	// Writes is false for the rerun of a finished release, which needs no right to write.
	Writes bool
	// Pushes is false where the first push comes at once, and so fails as soon as a probe would.
	Pushes   bool
	StoreUse store.Use
	// Refused, if not nil, is told of each failure, and the probe goes on. A dry run may have a login that only reads.
	Refused func(error)
}

// Probe tries every destination.
func (to To) Probe(ctx context.Context, p Probe) error {
	probe := func(ctx context.Context, d Destination) error { return d.probe(ctx, p) }
	return parallel.Each(ctx, to.Destinations, probe)
}

// CheckLogins fails for a destination that cannot even be read without a login that is missing.
func (to To) CheckLogins(ctx context.Context) error { return to.Probe(ctx, Probe{OnlyLogins: true}) }

// judge returns the error that a failed try ends the run with, or nil if the run goes on.
func (p Probe) judge(ctx context.Context, err error) error {
	if err == nil || p.Refused == nil || ctx.Err() != nil {
		return err
	}
	p.Refused(err)
	return nil
}

// Verify fails with a mismatch unless a release is whole at its site, and at each further destination that can be read.
// A further destination that this reader cannot see gets a warning.
func Verify(ctx context.Context, release *record.Release, at staging.Site, further Access, depth gate.Depth) error {
	if err := gate.CheckComplete(release); err != nil {
		return err
	}
	images := Tags(at.Images, Options{})
	if !release.Pushed {
		images = layout{images: at.Images}
	}
	verifyAt := func(ctx context.Context, d Destination) error { return d.verify(ctx, release, depth) }
	if err := parallel.Each(ctx, []Destination{Files(at.Store, nil), images}, verifyAt); err != nil {
		return err
	}
	further.FromRecord = true
	for _, place := range release.Destinations {
		d, err := further.Open(place)
		if err == nil {
			err = verifyAt(ctx, d)
		}
		switch {
		case errors.Is(err, errOnlyNames):
		case verify.IsMismatch(err) || ctx.Err() != nil:
			return fmt.Errorf("at %s, %w", place.Address, err)
		case err != nil:
			further.Log.Warn("%s of %s is not checked: %v", place.Address, release.Version, err)
		default:
			further.Log.Once("%s is whole at %s too", release.Version, place.Address)
		}
	}
	return nil
}
