package publish

import (
	"context"
	"errors"
	"slices"

	"github.com/viaduct-build/viaduct/internal/oci/registry"
	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/release/gate"
)

// claimsFor returns a claim on each tag that other releases want too.
func (d *tags) claimsFor(release *record.Release) map[string]*claim {
	if d.shared == nil || release.IsPreview() { // among previews the later run wins, so there is no race to settle
		return nil
	}
	claims := map[string]*claim{}
	for _, t := range d.decided {
		if t.phase != otherTags {
			continue
		}
		tag := t.Name.Tag
		if claims[tag] == nil {
			claims[tag] = newClaim(tagBoard(d.shared, release.Registry, tag), t.ours, d.options.Log)
		}
		claims[tag].add(t)
	}
	return claims
}

func (c *claim) add(t decidedTag) {
	if t.action == leave {
		c.left[t.Repository] = holding{Release: t.holder, value: t.held.String()}
	} else {
		c.values[t.Repository] = t.Digest.String()
	}
}

// contend writes one moving tag in each repository, and then hands it to any newer release that has claimed it.
// The claim is stored only now. An older run that sees the claim moves the tag for us, so our version tags must
// exist by then.
func (d *tags) contend(ctx context.Context, passed gate.Passed, c *claim, due []decidedTag) error {
	tag := due[0].Name.Tag
	due = slices.DeleteFunc(slices.Clone(due), func(t decidedTag) bool { return t.action == leave })
	if err := c.prepare(ctx); err != nil {
		return err
	}
	write := func(ctx context.Context) error { return d.putAll(ctx, passed, due) }
	// While we had no claim, an older run may have taken even a tag that was ours.
	writes := slices.ContainsFunc(due, decidedTag.moves) || !c.isStored()
	if !writes && !c.own.unsure {
		return nil
	}
	if writes {
		if err := c.stake(ctx); err != nil {
			return err
		}
		if slices.ContainsFunc(due, func(t decidedTag) bool { return t.action == moveBack }) {
			if err := c.overrule(ctx); err != nil {
				return err
			}
		}
		if err := write(ctx); err != nil {
			return err
		}
	}
	_, err := c.yield(ctx, d.putBack(tag), write)
	return err
}

// predictRivals corrects a dry run's moves for the claims of newer releases whose runs have not ended.
func (d *tags) predictRivals(ctx context.Context, moves []Move) error {
	for i, t := range d.decided {
		c, contested := d.claims[t.Name.Tag]
		if !contested || t.conflict != nil {
			continue
		}
		if err := c.predict(ctx, t.Repository, &moves[i]); err != nil {
			return err
		}
	}
	return nil
}

// outranked reports whether a newer release is known to have claimed a tag.
func (d *tags) outranked(ctx context.Context, t decidedTag) bool {
	c, contested := d.claims[t.Name.Tag]
	if !contested {
		return false
	}
	rival, _ := c.rivalFor(ctx, t.Repository) // what cannot be read is not known
	return rival != ""
}

func (d *tags) putBack(tag string) restore {
	return func(ctx context.Context, repository string, to holding) (bool, error) {
		repo, err := d.images(repository)
		if err != nil {
			return false, err
		}
		if to.value == "" { // before the hand-over, a yank had removed the tag
			return true, repo.RemoveTag(ctx, tag)
		}
		m, err := repo.Manifest(ctx, to.value)
		if errors.Is(err, registry.ErrNotFound) { // that release has been deleted since
			return false, nil
		}
		if err != nil {
			return false, err
		}
		d.lostAny.Store(true)
		d.options.Log.Info("put %s:%s back to %s, which is newer", repository, tag, to.Version)
		return true, registry.Put(ctx, repo, tag, m)
	}
}
