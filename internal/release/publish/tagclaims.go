package publish

import (
	"context"
	"errors"
	"slices"

	"github.com/viaduct-build/viaduct/internal/oci/registry"
	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/release/gate"
	"github.com/viaduct-build/viaduct/internal/version"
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
		if t.action == leave {
			claims[tag].left[t.Repository] = t.holder
		} else {
			claims[tag].values[t.Repository] = t.Digest.String()
		}
	}
	return claims
}

// contend writes one moving tag in each repository, and then hands it to any newer release that has claimed it.
// The claim is stored only now. An older run that sees the claim moves the tag for us, so our version tags must exist
// by then.
func (d *tags) contend(ctx context.Context, passed gate.Passed, c *claim, due []decidedTag) error {
	tag := due[0].Name.Tag
	due = slices.DeleteFunc(due, func(t decidedTag) bool { return t.action == leave })
	staked, err := c.stake(ctx)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(due, func(t decidedTag) bool { return t.action == moveBack }) {
		if err := c.overrule(ctx); err != nil {
			return err
		}
	}
	// Before there was a claim, an older run may have taken even a tag that was ours.
	if staked || slices.ContainsFunc(due, decidedTag.moves) {
		if err := d.putAll(ctx, passed, due); err != nil {
			return err
		}
	}
	retake := func(ctx context.Context) error { return d.putAll(ctx, passed, due) }
	return c.yield(ctx, d.putBack(tag), retake)
}

// outranked reports whether a newer release is known to have claimed a tag.
func (d *tags) outranked(ctx context.Context, tag string) bool {
	c, contested := d.claims[tag]
	if !contested {
		return false
	}
	listed, _ := c.list(ctx) // what cannot be listed is not known
	return slices.ContainsFunc(listed, func(r version.Release) bool { return c.outranks(r, c.ours.Release) })
}

func (d *tags) putBack(tag string) restore {
	return func(ctx context.Context, repository, digest string, newer version.Release) (bool, error) {
		repo, err := d.images(repository)
		if err != nil {
			return false, err
		}
		m, err := repo.Manifest(ctx, digest)
		if errors.Is(err, registry.ErrNotFound) { // that release has been deleted since
			return false, nil
		}
		if err != nil {
			return false, err
		}
		d.options.Log.Info("put %s:%s back to %s, which is newer", repository, tag, newer.Version)
		return true, registry.Put(ctx, repo, tag, m)
	}
}
