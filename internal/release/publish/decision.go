package publish

import (
	"cmp"
	"context"
	"slices"

	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/release/diff"
	"github.com/viaduct-build/viaduct/internal/sys/parallel"
)

// Move is what a release does to one name. Its JSON form is a part of the output of "plan".
type Move struct {
	Kind    string  `json:"kind"` // tag, page, gitFile, gitRepo, record or marker
	Name    string  `json:"name"`
	Now     string  `json:"now,omitempty"` // the version that has the name
	Outcome Outcome `json:"outcome"`
	To      string  `json:"to,omitempty"` // in a yank, the version that gets the name
	Reason  string  `json:"reason,omitempty"`

	conflict   error
	isDraft    bool // a page that stays private until a person publishes it
	awaitsPage bool // a name that does not move while the page is such a draft
}

// Outcome is what becomes of a name.
type Outcome string

// The outcomes.
const (
	Create   Outcome = "create"
	Replace  Outcome = "move"
	Keep     Outcome = "keep"
	Leave    Outcome = "leave"
	Conflict Outcome = "conflict"
	Remove   Outcome = "remove" // by a yank
	Stuck    Outcome = "stuck"  // a yank had to leave the name on its release
)

const ifSameContent = "if the build gives the same content"

// by returns the move with the outcome that the rule has decided.
func (m Move) by(decision action) Move {
	switch decision {
	case keep:
		m.Outcome = Keep
	case leave:
		m.Outcome = Leave
		m.Reason = m.Now + " is newer"
	default:
		m.Outcome = Replace
	}
	return m
}

// refused returns the move as a conflict, which stops a real run before it writes any name.
func (m Move) refused(conflict error) Move {
	m.Outcome = Conflict
	m.Reason = conflict.Error()
	m.conflict = conflict
	return m
}

// firstConflict takes the results of a decision, and returns why a real run must stop, or nil.
func firstConflict(moves []Move, err error) error {
	for _, m := range moves {
		err = cmp.Or(err, m.conflict)
	}
	return err
}

// proposal is a release that asks for its names. In a dry run it is a sketch, whose digests and hashes are not known.
type proposal struct {
	*record.Release
	planned *record.Spec // nil once the release is built
}

func built(release *record.Release) proposal { return proposal{Release: release} }

func sketched(spec record.Spec) proposal {
	sketch := spec.Sketch()
	sketch.Files = append(sketch.Files, spec.Attestations()...)
	return proposal{Release: sketch, planned: &spec}
}

func (p proposal) isBuilt() bool { return p.planned == nil }

// differencesFrom says how the content is sure to differ from that of a stored release.
func (p proposal) differencesFrom(ctx context.Context, stored *record.Release) []string {
	if p.isBuilt() {
		return diff.OfRecords(ctx, stored, p.Release)
	}
	return p.planned.Misfits(stored)
}

// DryRun says what would become of each of a spec's names, as far as that is known without building.
func (to To) DryRun(ctx context.Context, spec record.Spec) ([]Move, error) {
	return to.decide(ctx, sketched(spec))
}

// Conflicts fails if the release could not take its names. It writes nothing.
func (to To) Conflicts(ctx context.Context, release *record.Release) error {
	moves, err := to.decide(ctx, built(release))
	return withCauses(firstConflict(moves, err), moves)
}

func (to To) decide(ctx context.Context, p proposal) ([]Move, error) {
	var deciders []decider
	for _, d := range to.Destinations {
		deciders = append(deciders, d.decide)
	}
	deciders = append(deciders, to.Ledger.decide)
	moves, err := parallel.Map(ctx, deciders, func(ctx context.Context, decide decider) ([]Move, error) {
		return decide(ctx, p)
	})
	return heldByDraft(slices.Concat(moves...)), err
}

func hasDraft(moves []Move) bool {
	return slices.ContainsFunc(moves, func(m Move) bool { return m.isDraft })
}

// heldByDraft leaves the moving names alone if the page stays a draft.
func heldByDraft(moves []Move) []Move {
	if !hasDraft(moves) {
		return moves
	}
	for i, m := range moves {
		if m.awaitsPage && (m.Outcome == Create || m.Outcome == Replace) {
			moves[i].Outcome = Leave
			moves[i].Reason = "it waits until the page is published"
		}
	}
	return moves
}

type decider = func(context.Context, proposal) ([]Move, error)
