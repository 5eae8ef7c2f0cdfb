// Package publish names a release that has passed its gates. No other package writes a tag, a marker or a final name.
//
//	decide   every destination, and the ledger, says what becomes of each name; a conflict ends the run
//	stage    each gets what it lacks, under no name that consumers see
//	reserve  write the record as incomplete
//	name     plain files; version tags everywhere; charts; the other tags; the page; rendered assets and checksums
//	commit   complete the record, then move the markers
package publish

import (
	"context"
	"errors"

	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/release/gate"
	"github.com/viaduct-build/viaduct/internal/sys/parallel"
	"github.com/viaduct-build/viaduct/internal/sys/progress"
)

// To is where a release goes.
type To struct {
	Destinations []Destination
	Ledger       Ledger
}

// Ledger keeps a release's record and its markers.
type Ledger interface {
	// decide says what becomes of the record and of each marker. It writes nothing.
	decide(ctx context.Context, p proposal) ([]Move, error)
	// reserve decides again, and then enters the version as ours, with an incomplete record.
	reserve(ctx context.Context, passed gate.Passed) error
	// complete returns the record as it stands from now on.
	complete(ctx context.Context, passed gate.Passed) (*record.Release, error)
	// mark moves the markers, and returns those that it has moved.
	mark(ctx context.Context, passed gate.Passed) ([]string, error)
}

// phase is a step in which one kind of name is written everywhere. Whatever is referred to gets its name first:
// images are tagged before the charts that refer to them.
type phase int

const (
	plainFiles phase = iota
	versionTags
	charts
	otherTags
	thePage
	lastFiles
	committed // the markers have moved: no name is left to give, and nothing may fail
)

// Options configure the rule for tags and markers.
type Options struct {
	Force   bool
	Log     *progress.Log
	Holders Holders
}

// Result is a release that has its names.
type Result struct {
	Release *record.Release
	Moved   []string // the markers that this run moved
}

// Unfinished is a failure after which some names may have moved. The same command finishes the release.
type Unfinished struct{ Err error }

func (e *Unfinished) Error() string { return e.Err.Error() }
func (e *Unfinished) Unwrap() error { return e.Err }

var (
	errNotPassed = errors.New("the release has not been through the gate")
	errPartial   = errors.New("a part of a release can have no record and no marker")
)

// Run publishes a release. Nothing before it can be seen by a consumer.
func Run(ctx context.Context, passed gate.Passed, to To) (Result, error) {
	if !passed.Valid() {
		return Result{}, errNotPassed
	}
	if err := to.Conflicts(ctx, passed.Release()); err != nil {
		return Result{}, err
	}
	if err := to.stage(ctx, passed); err != nil {
		return Result{}, err
	}
	// After stage, so that a copy that fails leaves the record of a release that it was to replace.
	if err := to.Ledger.reserve(ctx, passed); err != nil {
		return Result{}, err
	}
	if err := to.name(ctx, passed); err != nil {
		return Result{}, &Unfinished{Err: err}
	}
	result, err := to.commit(ctx, passed)
	if err != nil {
		return Result{}, &Unfinished{Err: err}
	}
	return result, nil
}

func (to To) stage(ctx context.Context, passed gate.Passed) error {
	return parallel.Each(ctx, to.Destinations, func(ctx context.Context, d Destination) error {
		return d.stage(ctx, passed)
	})
}

func (to To) name(ctx context.Context, passed gate.Passed) error {
	for now := range committed {
		if err := to.namePhase(ctx, passed, now); err != nil {
			return err
		}
	}
	return nil
}

func (to To) namePhase(ctx context.Context, passed gate.Passed, now phase) error {
	return parallel.Each(ctx, to.Destinations, func(ctx context.Context, d Destination) error {
		return d.name(ctx, passed, now)
	})
}

// commit is the point at which the release exists.
func (to To) commit(ctx context.Context, passed gate.Passed) (Result, error) {
	release, err := to.Ledger.complete(ctx, passed)
	if err != nil {
		return Result{}, err
	}
	moved, err := to.Ledger.mark(ctx, passed)
	if err != nil {
		return Result{}, err
	}
	return Result{Release: release, Moved: moved}, to.namePhase(ctx, passed, committed)
}
