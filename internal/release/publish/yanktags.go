package publish

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/viaduct-build/viaduct/internal/oci/registry"
	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/release/gate"
	"github.com/viaduct-build/viaduct/internal/release/history"
	"github.com/viaduct-build/viaduct/internal/release/staging"
	"github.com/viaduct-build/viaduct/internal/sys/parallel"
)

// PromotedTags returns a registry that "promote" has copied a release to without a store, so that no record lists it.
func PromotedTags(registry string, a Access) Destination {
	return &tags{
		images:   a.Images,
		rule:     a.tagRule,
		options:  a.Options,
		shared:   a.Shared,
		extra:    registry,
		promoted: true,
	}
}

// namesHere returns the release with the repositories that it has in this registry, or nil if it has none.
func (d *tags) namesHere(release *record.Release) *record.Release {
	switch {
	case d.promoted:
		return release.At(d.extra)
	case d.extra != "":
		return release.In(d.extra)
	}
	return release
}

// withdraw gives each moving tag that names the release to its heir, or removes the tag.
func (d *tags) withdraw(ctx context.Context, w *withdrawal) ([]Move, error) {
	here := d.namesHere(w.release.Release)
	if here == nil {
		return nil, nil
	}
	moving := slices.DeleteFunc(here.Tags(), func(t record.Tag) bool { return t.IsChart() || here.IsOwnTag(t.Tag) })
	unlisted, moves, err := d.findUnlisted(ctx, w, here)
	if err != nil {
		return nil, err
	}
	byTag := map[string][]record.Tag{}
	for _, t := range append(moving, unlisted...) {
		byTag[t.Tag] = append(byTag[t.Tag], t)
	}
	var failures []error
	for _, tag := range slices.Sorted(maps.Keys(byTag)) {
		more, err := d.withdrawTag(ctx, w, here.Registry, byTag[tag])
		moves = append(moves, more...)
		failures = append(failures, err)
	}
	return moves, errors.Join(failures...)
}

// inheritance is what becomes of one tag in one repository.
type inheritance struct {
	decidedTag
	heir     *heir // nil if there is none
	mustMove bool
}

// withdrawTag deals with one tag in all the repositories that have it. They may have different heirs.
func (d *tags) withdrawTag(ctx context.Context, w *withdrawal, prefix string, names []record.Tag) ([]Move, error) {
	// Under the outer context, since an heir is read back once for all its tags.
	found, err := parallel.Map(ctx, names, func(_ context.Context, t record.Tag) (*inheritance, error) {
		return d.inherit(ctx, w, t)
	})
	if err != nil {
		return nil, err
	}
	byHeir := map[string][]*inheritance{}
	var moving []string
	for _, in := range slices.DeleteFunc(found, func(in *inheritance) bool { return in == nil }) {
		moving = append(moving, in.String())
		if in.heir == nil {
			byHeir[""] = append(byHeir[""], in)
		} else {
			byHeir[in.heir.Version] = append(byHeir[in.heir.Version], in)
		}
	}
	if err := w.beginMoving(ctx, moving...); err != nil {
		return nil, err
	}
	var moves []Move
	for _, v := range slices.Sorted(maps.Keys(byHeir)) {
		group := byHeir[v]
		act := d.passOn
		if v == "" {
			act = d.removeAll
		}
		err := act(ctx, newClaim(tagBoard(w.At.Store, prefix, names[0].Tag), group[0].ours, w.Log), group)
		isRefused := errors.Is(err, errors.ErrUnsupported) || errors.Is(err, registry.ErrImmutable)
		if err != nil && !isRefused {
			return moves, err
		}
		more, readErr := d.report(ctx, w, group, err)
		w.removedAny = w.removedAny || slices.ContainsFunc(more, func(m Move) bool { return m.Outcome == Remove })
		moves = append(moves, more...)
		if readErr != nil {
			return moves, readErr
		}
	}
	return moves, nil
}

// inherit decides about one tag. It returns nil if the yank has no business with it.
func (d *tags) inherit(ctx context.Context, w *withdrawal, t record.Tag) (*inheritance, error) {
	repo, err := d.images(t.Repository)
	if err != nil {
		return nil, err
	}
	held, mustMove, err := d.holds(ctx, w, repo, t)
	if err != nil || !mustMove && !w.wasMoving(t.String()) {
		return nil, err
	}
	next, err := w.findHeir(ctx, d.wantedFor(w, t.Name))
	if err != nil {
		return nil, err
	}
	var theirs record.Tag
	if next != nil {
		theirs = tagNamed(next.passed.Release(), t.Name)
	}
	in := &inheritance{mustMove: mustMove}
	if theirs.Tag == "" { // also if the heir's artifact cannot be found in a promoted copy
		in.decidedTag = decidedTag{Tag: t, held: held.Digest, ours: tagBid(w.release.Release, t.Tag)}
		in.ours.Yanked = true
		return in, nil
	}
	in.heir = next
	in.decidedTag = newDecidedTag(built(next.passed.Release()), theirs)
	in.held = held.Digest
	in.decidedTag, err = d.judge(ctx, repo, in.decidedTag)
	if in.conflict != nil && !mustMove {
		return nil, err
	}
	return in, cmp.Or(err, in.conflict)
}

// tagNamed returns the zero Tag if the release has none of that name.
func tagNamed(release *record.Release, name record.Name) record.Tag {
	for _, t := range release.Tags() {
		if t.Name == name {
			return t
		}
	}
	return record.Tag{}
}

// holds returns what a tag names now, and whether the tag must move.
func (d *tags) holds(
	ctx context.Context, w *withdrawal, repo registry.Repository, t record.Tag,
) (held registry.Manifest, mustMove bool, err error) {
	held, err = repo.Manifest(ctx, t.Tag)
	if errors.Is(err, registry.ErrNotFound) {
		return registry.Manifest{}, false, nil
	}
	if err != nil || held.Digest == t.Digest || held.Annotations[registry.AnnotationPlaceholder] != "" {
		return held, true, err
	}
	holder := record.RankOf(held.Annotations).Version
	isAnotherProfiles := func(s history.Stored) bool {
		isSibling := s.Release != nil && s.Version == holder && s.Profile != w.release.Profile && s.Yank == nil
		return isSibling && slices.ContainsFunc(s.Tags(), func(t record.Tag) bool { return t.Digest == held.Digest })
	}
	if slices.ContainsFunc(w.inventory.Releases, isAnotherProfiles) {
		return held, false, nil
	}
	mustMove, err = w.mustGiveUp(ctx, t.String(), holder)
	return held, mustMove, err
}

func (d *tags) wantedFor(w *withdrawal, name record.Name) wanted {
	want := wanted{onBranch: w.release.TagBranches[name.Tag] != "", registry: d.extra}
	want.had = func(s history.Stored) bool {
		here := d.namesHere(s.Release)
		return here != nil && tagNamed(here, name).Tag != ""
	}
	at := staging.Site{Images: d.images, Pushed: true}
	switch {
	case d.promoted:
		want.readBack = func(ctx context.Context, release *record.Release) (gate.Passed, error) {
			return gate.Promoted(ctx, at, release, d.extra)
		}
	case d.extra != "":
		want.readBack = func(ctx context.Context, release *record.Release) (gate.Passed, error) {
			return gate.Part(ctx, at, release.In(d.extra))
		}
	}
	return want
}

// passOn writes a tag as a run of the heir would, so that it settles a race with other runs in the same way.
func (d *tags) passOn(ctx context.Context, c *claim, group []*inheritance) error {
	var due []decidedTag
	for _, in := range group {
		c.add(in.decidedTag)
		due = append(due, in.decidedTag)
	}
	asHeir := d.fresh()
	asHeir.claims = map[string]*claim{due[0].Name.Tag: c}
	return asHeir.contend(ctx, group[0].heir.passed, c, due)
}

// removeAll removes a tag that has no heir. It then gives the tag to any release that has claimed it meanwhile.
func (d *tags) removeAll(ctx context.Context, c *claim, group []*inheritance) error {
	if err := c.prepare(ctx); err != nil {
		return err
	}
	removesAny := slices.ContainsFunc(group, func(in *inheritance) bool { return in.mustMove })
	if !removesAny && !c.own.isUnsettled() {
		return nil
	}
	if err := c.stake(ctx); err != nil {
		return err
	}
	var refusal error
	for _, in := range group {
		holder, err := d.removeIfUnchanged(ctx, in)
		if errors.Is(err, errors.ErrUnsupported) || errors.Is(err, registry.ErrImmutable) {
			refusal = err
		} else if err != nil {
			return err
		}
		c.left[in.Repository] = holder
	}
	_, err := c.yield(ctx, d.putBack(group[0].Name.Tag), func(context.Context) error { return nil })
	return cmp.Or(err, refusal)
}

// removeIfUnchanged returns who has the tag afterwards. The yanked release, with no value, stands for nobody.
func (d *tags) removeIfUnchanged(ctx context.Context, in *inheritance) (holding, error) {
	nobody := holding{Release: in.ours.Release}
	repo, err := d.images(in.Repository)
	if err != nil {
		return nobody, err
	}
	now, err := repo.Manifest(ctx, in.Name.Tag)
	switch {
	case errors.Is(err, registry.ErrNotFound):
		return nobody, nil
	case err != nil:
		return nobody, err
	case now.Digest != in.held || !in.mustMove:
		return holding{Release: record.RankOf(now.Annotations), value: now.Digest.String()}, nil
	}
	return nobody, repo.RemoveTag(ctx, in.Name.Tag)
}

// report reads the tags back, and says what became of those that had to move. refusal is why one could not.
func (d *tags) report(ctx context.Context, w *withdrawal, group []*inheritance, refusal error) ([]Move, error) {
	group = slices.DeleteFunc(slices.Clone(group), func(in *inheritance) bool { return !in.mustMove && !in.wasMoved() })
	return parallel.Map(ctx, group, func(ctx context.Context, in *inheritance) (Move, error) {
		m := Move{Kind: "tag", Name: in.String(), Now: w.release.Version}
		repo, err := d.images(in.Repository)
		if err != nil {
			return m, err
		}
		now, err := repo.Manifest(ctx, in.Name.Tag)
		switch {
		case errors.Is(err, registry.ErrNotFound):
			m.Outcome = Remove
			w.Log.Info("removed %s, since no other release has had it", m.Name)
		case err != nil:
			return m, err
		case now.Digest == in.held:
			m = m.stuck(cmp.Or(refusal, errors.New("another run has put it back")))
		default:
			m.Outcome = Replace
			m.To = record.RankOf(now.Annotations).Version
			w.Log.Info("moved %s to %s", m.Name, m.To)
		}
		return m, nil
	})
}

func (in *inheritance) wasMoved() bool { return in.heir != nil && in.moves() }
