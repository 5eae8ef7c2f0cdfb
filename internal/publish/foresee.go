package publish

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/viaduct-build/viaduct/internal/parallel"
	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/registry"
	"github.com/viaduct-build/viaduct/internal/store"
)

// Move is what a release would do to one name. Its JSON form is a part of the output of "plan".
type Move struct {
	Kind    string `json:"kind"` // tag, page, record or marker
	Name    string `json:"name"`
	Now     string `json:"now,omitempty"` // the version that has the name
	Outcome Fate   `json:"outcome"`
	Reason  string `json:"reason,omitempty"`
}

// Fate is the outcome of a Move.
type Fate string

// The fates.
const (
	Create   Fate = "create"
	Replace  Fate = "move"
	Keep     Fate = "keep"
	Leave    Fate = "leave"
	Conflict Fate = "conflict"
)

const ifSameContent = "if the build gives the same content"

// Foresee says what would become of each of a spec's names, as far as that is known without building.
func (to To) Foresee(ctx context.Context, spec record.Spec) ([]Move, error) {
	var moves []Move
	for _, d := range to.Destinations {
		more, err := d.foresee(ctx, spec)
		if err != nil {
			return nil, err
		}
		moves = append(moves, more...)
	}
	more, err := to.Ledger.foresee(ctx, spec)
	return append(moves, more...), err
}

// by returns the move as the rule has decided it.
func (m Move) by(decision action, conflict error) Move {
	switch {
	case conflict != nil:
		m.Outcome = Conflict
		m.Reason = conflict.Error()
	case decision == keep:
		m.Outcome = Keep
	case decision == leave:
		m.Outcome = Leave
		m.Reason = m.Now + " is newer"
	default:
		m.Outcome = Replace
	}
	return m
}

// wantedTag is a tag of a spec, and annotations that its manifest is sure to have.
type wantedTag struct {
	record.Name
	annotations map[string]string
	images      int // of an index; 0 where that is not known
}

func wantedTags(spec record.Spec) (wanted []wantedTag) {
	addIndex := func(c record.ComponentSpec) {
		for _, tag := range c.Tags {
			name := record.Name{Repository: spec.Qualify(c.Repository), Tag: tag}
			wanted = append(wanted, wantedTag{Name: name, annotations: c.Annotations, images: c.Images()})
		}
	}
	for _, c := range spec.Components {
		if c.Images() > 0 {
			addIndex(c)
		}
		for _, t := range c.Targets {
			for _, name := range t.ArchTags { // an override may have changed their annotations
				name.Repository = spec.Qualify(name.Repository)
				wanted = append(wanted, wantedTag{Name: name})
			}
		}
	}
	if spec.Payload != nil {
		addIndex(*spec.Payload)
	}
	for _, c := range spec.Recipes.Charts {
		addIndex(record.ComponentSpec{Repository: c.Repository, Tags: c.Tags})
	}
	return wanted
}

func (d *tags) foresee(ctx context.Context, spec record.Spec) ([]Move, error) {
	spec.Registry = cmp.Or(d.extra, spec.Registry)
	return parallel.Map(ctx, wantedTags(spec), func(ctx context.Context, t wantedTag) (Move, error) {
		m := Move{Kind: "tag", Name: t.String(), Outcome: Create}
		repo, err := d.images(t.Repository)
		if err != nil {
			return m, err
		}
		held, err := repo.Manifest(ctx, t.Tag)
		if errors.Is(err, registry.ErrNotFound) {
			return m, nil
		}
		if err != nil {
			return m, err
		}
		ours := tagBid(spec.Source, spec.Branching, spec.PreviewTags, t.Tag)
		holder, err := d.options.holderOf(ctx, t.Name, ours, held.Annotations)
		if err != nil {
			return m, err
		}
		m.Now = record.RankOf(held.Annotations).Version
		decision, conflict := d.rule(t.Name, ours, holder)
		if other, ok := errors.AsType[*otherContent](conflict); ok {
			other.differences = lacking(held.Annotations, t.annotations)
			if t.images > 0 && t.images != len(held.Manifests) {
				other.differences = append(other.differences, "the index: the number of platforms")
			}
			if len(other.differences) == 0 {
				m.Reason = ifSameContent
				return m.by(keep, nil), nil
			}
		}
		if decision == leave && conflict == nil {
			warnIfHeldBack(d.options.Log, "the tag "+t.Tag, ours, holder)
		}
		m = m.by(decision, conflict)
		if m.Outcome == Leave {
			m.Reason = m.Now + " is " + ours.whyLeft()
		}
		return m, nil
	})
}

// lacking words the wanted annotations that a manifest does not have.
func lacking(has, wanted map[string]string) (differences []string) {
	for _, key := range slices.Sorted(maps.Keys(wanted)) {
		if has[key] != wanted[key] {
			differences = append(differences, "the index: the annotation "+key)
		}
	}
	return differences
}

func (ms markers) foresee(ctx context.Context, spec record.Spec) (moves []Move, err error) {
	for _, marker := range spec.Markers {
		decision, now, err := ms.decide(ctx, spec.Source, marker)
		isConflict := errors.As(err, new(*unreadableMarker)) || errors.As(err, new(*unversioned))
		if err != nil && !isConflict {
			return nil, err
		}
		m := Move{Kind: "marker", Name: marker.Name, Now: fmt.Sprintf("%.128s", now.Version), Outcome: Create}
		if now.Exists {
			m = m.by(decision, err)
		}
		moves = append(moves, m)
	}
	return moves, nil
}

func (l storeLedger) foresee(ctx context.Context, spec record.Spec) ([]Move, error) {
	existing, info, err := store.ReadRecord[record.Release](ctx, l.store, spec.RecordKey())
	if err != nil && (info.Revision == "" || !l.mayReplaceDamaged(spec.Source)) {
		return nil, err
	}
	m := Move{Kind: "record", Name: spec.RecordKey(), Now: spec.Version, Outcome: Keep, Reason: ifSameContent}
	switch {
	case info.Revision == "":
		m = Move{Kind: m.Kind, Name: m.Name, Outcome: Create}
	case existing == nil || l.options.mayReplace(spec.Rank(), existing.Rank()):
		m.Outcome = Replace
		m.Reason = ""
	case len(spec.Misfits(existing)) > 0:
		holder := fmt.Sprintf("%s is in %s", spec.Version, l.store)
		m = m.by(leave, &otherContent{holder: holder, differences: spec.Misfits(existing), byPreview: spec.IsPreview()})
	case existing.Complete && otherPlace(existing, spec) != "":
		m = m.by(leave, l.releasedElsewhere(spec.Source, otherPlace(existing, spec)))
	case spec.Difference(existing.Source) != "":
		m.Reason += ", though " + spec.Difference(existing.Source)
	}
	markers, err := l.markers.foresee(ctx, spec)
	return append([]Move{m}, markers...), err
}

// otherPlace is elsewhere for a release that has not been built.
func otherPlace(existing *record.Release, spec record.Spec) string {
	for _, c := range existing.Components {
		if existing.Registry != spec.Registry {
			return existing.Registry
		}
		if c.Repository != spec.Repository(c.Name) {
			return c.Repository
		}
	}
	return ""
}
