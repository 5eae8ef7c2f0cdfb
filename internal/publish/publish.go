// Package publish names a release that has passed its gates. No other package writes a tag, a marker or a final name.
//
//	ask      every destination looks for conflicts
//	stage    each gets what it lacks, under no name that consumers see
//	reserve  write the record as incomplete
//	name     plain files; version tags everywhere; charts; the other tags; the page; rendered assets and checksums
//	commit   complete the record, then move the markers
package publish

import (
	"context"
	"errors"

	"github.com/viaduct-build/viaduct/internal/gate"
	"github.com/viaduct-build/viaduct/internal/parallel"
	"github.com/viaduct-build/viaduct/internal/progress"
	"github.com/viaduct-build/viaduct/internal/record"
)

// To is where a release goes.
type To struct {
	Destinations []Destination
	Ledger       Ledger
}

// Destination is a place where a release gets names. A value serves one release.
type Destination interface {
	// conflict fails if the release could not take its names here. It writes nothing.
	conflict(ctx context.Context, release *record.Release) error
	// foresee is conflict for a release that has not been built.
	foresee(ctx context.Context, spec record.Spec) ([]Move, error)
	// stage makes sure that the content is here, and has been read back here.
	stage(ctx context.Context, passed gate.Passed) error
	// name writes those of its names whose turn it is.
	name(ctx context.Context, passed gate.Passed, now turn) error
}

// Ledger keeps a release's record and its markers.
type Ledger interface {
	// conflict fails if the version or a marker could not be taken. It writes nothing.
	conflict(ctx context.Context, release *record.Release) error
	// foresee is conflict for a release that has not been built.
	foresee(ctx context.Context, spec record.Spec) ([]Move, error)
	// reserve makes conflict's checks, and then enters the version as ours, with an incomplete record.
	reserve(ctx context.Context, passed gate.Passed) error
	// complete returns the record as it stands from now on.
	complete(ctx context.Context, passed gate.Passed) (*record.Release, error)
	// mark moves the markers, and returns those that it has moved.
	mark(ctx context.Context, passed gate.Passed) ([]string, error)
}

// turn is a kind of name. A thing gets its name before whatever names it.
type turn int

const (
	plainFiles turn = iota
	versionTags
	charts
	otherTags
	thePage
	lastFiles
	committed // the markers have moved: no name is left to give, and nothing may fail
)

// Options are what the rule is applied with.
type Options struct {
	Force   bool
	Log     *progress.Log
	Holders Holders
}

// Outcome is a release that has its names.
type Outcome struct {
	Release *record.Release
	Moved   []string // the markers that this run moved
}

// Unfinished is a failure when some names may have moved.
type Unfinished struct{ Err error }

func (e *Unfinished) Error() string { return e.Err.Error() }
func (e *Unfinished) Unwrap() error { return e.Err }

var (
	errNotPassed = errors.New("the release has not been through the gate")
	errPartial   = errors.New("a part of a release can have no record and no marker")
)

// Run publishes a release. Nothing before it can be seen by a consumer.
func Run(ctx context.Context, passed gate.Passed, to To) (Outcome, error) {
	if !passed.Valid() {
		return Outcome{}, errNotPassed
	}
	if err := to.ask(ctx, passed.Release()); err != nil {
		return Outcome{}, err
	}
	if err := to.stage(ctx, passed); err != nil {
		return Outcome{}, err
	}
	// After stage, so that a copy that fails leaves the record of a release that it was to replace.
	if err := to.Ledger.reserve(ctx, passed); err != nil {
		return Outcome{}, err
	}
	if err := to.name(ctx, passed); err != nil {
		return Outcome{}, &Unfinished{Err: err}
	}
	outcome, err := to.commit(ctx, passed)
	if err != nil {
		return Outcome{}, &Unfinished{Err: err}
	}
	return outcome, nil
}

// Conflicts makes the checks that Run starts with, and writes nothing.
func (to To) Conflicts(ctx context.Context, release *record.Release) error {
	if err := to.ask(ctx, release); err != nil {
		return err
	}
	return to.Ledger.conflict(ctx, release)
}

func (to To) ask(ctx context.Context, release *record.Release) error {
	err := parallel.Each(ctx, to.Destinations, func(ctx context.Context, d Destination) error {
		return d.conflict(ctx, release)
	})
	return to.withCauses(ctx, release, err)
}

func (to To) stage(ctx context.Context, passed gate.Passed) error {
	return parallel.Each(ctx, to.Destinations, func(ctx context.Context, d Destination) error {
		return d.stage(ctx, passed)
	})
}

func (to To) name(ctx context.Context, passed gate.Passed) error {
	for now := range committed {
		if err := to.nameTurn(ctx, passed, now); err != nil {
			return err
		}
	}
	return nil
}

func (to To) nameTurn(ctx context.Context, passed gate.Passed, now turn) error {
	return parallel.Each(ctx, to.Destinations, func(ctx context.Context, d Destination) error {
		return d.name(ctx, passed, now)
	})
}

// commit is the point at which the release exists.
func (to To) commit(ctx context.Context, passed gate.Passed) (Outcome, error) {
	release, err := to.Ledger.complete(ctx, passed)
	if err != nil {
		return Outcome{}, err
	}
	moved, err := to.Ledger.mark(ctx, passed)
	if err != nil {
		return Outcome{}, err
	}
	return Outcome{Release: release, Moved: moved}, to.nameTurn(ctx, passed, committed)
}
