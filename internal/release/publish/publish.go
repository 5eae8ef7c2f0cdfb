// Package publish names a release that has passed its gates. No other package writes a tag, a marker or a final name.
//
//	decide   every destination, and the ledger, says what becomes of each name; a conflict ends the run
//	stage    each gets what it lacks, under no name that consumers see
//	reserve  write the record as incomplete
//	name     plain files; version tags everywhere; charts; the other tags; the page; rendered assets and checksums;
//	         commits to git repositories
//	commit   complete the record, then move the markers
package publish

import (
	"cmp"
	"context"
	"errors"

	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/release/gate"
	"github.com/viaduct-build/viaduct/internal/release/history"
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
	// pause marks the record as a draft, and returns it.
	pause(ctx context.Context, passed gate.Passed) (*record.Release, error)
	// complete returns the record as it stands from now on.
	complete(ctx context.Context, passed gate.Passed) (*record.Release, error)
	// mark moves the markers, and returns those that it has moved.
	mark(ctx context.Context, passed gate.Passed) ([]string, error)
	// checkStillStands fails if the release was yanked or pruned while this run named it. After a yank it also
	// takes back the names that this run may have written too late for that yank to see.
	checkStillStands(ctx context.Context, passed gate.Passed, destinations []Destination) error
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
	gitCommits
	completed // the record is complete, and the markers come next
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
	Moves   []Move   // as they were decided before the first name was written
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
	moves, err := to.decide(ctx, built(passed.Release()))
	if err := withCauses(firstConflict(moves, err), moves); err != nil {
		return Result{}, err
	}
	if err := to.stage(ctx, passed); err != nil {
		return Result{}, err
	}
	// After stage, so that a copy that fails leaves the record of a release that it was to replace.
	if err := to.Ledger.reserve(ctx, passed); err != nil {
		return Result{}, err
	}
	finish := to.nameAndCommit
	if hasDraft(moves) {
		finish = to.nameAndPause
	}
	result, err := finish(ctx, passed)
	if err == nil || errors.As(err, new(*history.YankedError)) {
		err = cmp.Or(to.Ledger.checkStillStands(ctx, passed, to.Destinations), err)
	}
	switch {
	case errors.As(err, new(*history.YankedError)): // no rerun can finish it
		return Result{}, err
	case err != nil:
		return Result{}, &Unfinished{Err: err}
	}
	result.Moves = moves
	return result, nil
}

func (to To) stage(ctx context.Context, passed gate.Passed) error {
	return parallel.Each(ctx, to.Destinations, func(ctx context.Context, d Destination) error {
		return d.stage(ctx, passed)
	})
}

func (to To) name(ctx context.Context, passed gate.Passed, phases ...phase) error {
	for _, now := range phases {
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

// nameAndPause stops short of the moving tags, git repositories and markers, since the page is still private.
func (to To) nameAndPause(ctx context.Context, passed gate.Passed) (Result, error) {
	if err := to.name(ctx, passed, plainFiles, versionTags, charts, thePage, lastFiles); err != nil {
		return Result{}, err
	}
	release, err := to.Ledger.pause(ctx, passed)
	return Result{Release: release}, err
}

func (to To) nameAndCommit(ctx context.Context, passed gate.Passed) (Result, error) {
	phases := []phase{plainFiles, versionTags, charts, otherTags, thePage, lastFiles, gitCommits}
	if err := to.name(ctx, passed, phases...); err != nil {
		return Result{}, err
	}
	// From here on the release exists.
	release, err := to.Ledger.complete(ctx, passed)
	if err != nil {
		return Result{}, err
	}
	if err := to.namePhase(ctx, passed, completed); err != nil {
		return Result{}, err
	}
	moved, err := to.Ledger.mark(ctx, passed)
	if err != nil {
		return Result{}, err
	}
	return Result{Release: release, Moved: moved}, to.namePhase(ctx, passed, committed)
}
