package publish

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/viaduct-build/viaduct/internal/gate"
	"github.com/viaduct-build/viaduct/internal/parallel"
	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/registry"
	"github.com/viaduct-build/viaduct/internal/site"
	"github.com/viaduct-build/viaduct/internal/store"
	"github.com/viaduct-build/viaduct/internal/verify"
	"github.com/viaduct-build/viaduct/internal/version"
)

// Tags is a registry, in which tags move by the rule.
func Tags(images site.Images, o Options) Destination {
	return &tags{images: images, rule: o.tagRule, options: o}
}

// SharedTags is Tags for runs that share a store, through which they settle their races.
func SharedTags(images site.Images, shared store.Store, o Options) Destination {
	return &tags{images: images, rule: o.tagRule, options: o, shared: shared}
}

// ExtraTags is SharedTags for one of a release's extra registries. shared may be nil.
func ExtraTags(registry string, images site.Images, shared store.Store, o Options) Destination {
	return &tags{images: images, rule: o.tagRule, options: o, shared: shared, extra: registry}
}

// TrialTags is Tags for trying things out, where a version may take a tag again with other content.
func TrialTags(images site.Images, o Options) Destination {
	return &tags{images: images, rule: o.trialTagRule, options: o}
}

// BareTags is a registry for content that has no version, so its tags move whatever they name.
func BareTags(images site.Images) Destination {
	return &tags{images: images}
}

type tags struct {
	images site.Images
	rule   func(tag record.Name, ours bid, now version.Release) (action, error) // nil where every tag moves

	shared  store.Store // nil where no other run can know of this one
	options Options
	extra   string // the registry, if it is not the release's first

	// What conflict has found.
	decided []decidedTag
	claims  map[string]*claim // by tag, with a slot for each repository
}

type decidedTag struct {
	record.Tag
	ours   bid
	held   v1.Hash         // what it named when the action was decided; zero for nothing
	holder version.Release // the release that that is of
	action action
	turn   turn

	isFirst bool // see record.FirstTag
}

func (t decidedTag) moves() bool { return t.action.writes() }

func (d *tags) conflict(ctx context.Context, release *record.Release) error {
	if d.extra != "" {
		release = release.In(d.extra)
	}
	if release == nil {
		return fmt.Errorf("the release has not been brought to %s", d.extra)
	}
	decided, err := parallel.Map(ctx, release.Tags(), func(ctx context.Context, t record.Tag) (decidedTag, error) {
		tag := decidedTag{Tag: t, turn: turnOfTag(release, t)}
		tag.ours = tagBid(release.Source, release.Branching, release.PreviewTags, t.Tag)
		tag.isFirst = slices.ContainsFunc(release.Components, func(c record.Component) bool {
			return c.Repository == t.Repository && record.FirstTag(c.Tags, release.Version) == t.Tag
		})
		repo, err := d.images(t.Repository)
		if err != nil {
			return tag, err
		}
		tag.held, err = registry.DigestOrZero(ctx, repo, t.Tag)
		if err != nil {
			return tag, err
		}
		return d.decide(ctx, repo, tag)
	})
	if err != nil {
		return err
	}
	d.decided = decided
	d.claims = d.claimsFor(release)
	return nil
}

func turnOfTag(release *record.Release, t record.Tag) turn {
	switch {
	case slices.ContainsFunc(release.Artifacts, func(a record.Artifact) bool { return a.Digest == t.Digest }):
		return charts
	case version.InTag(t.Tag, release.Version):
		return versionTags
	}
	return otherTags
}

func tagBid(ours record.Source, branching record.Branching, previewTags []string, tag string) bid {
	return bid{
		Release: ours.Rank(),
		branch:  branching.TagBranches[tag],
		profile: ours.Profile,
		ownOnly: ours.IsPreview() && !slices.Contains(previewTags, tag),
	}
}

// decide returns t with its action, by what it holds.
func (d *tags) decide(ctx context.Context, repo registry.Repository, t decidedTag) (decidedTag, error) {
	t.action = keep
	if t.held == t.Digest {
		return t, nil
	}
	if t.held == (v1.Hash{}) || d.rule == nil {
		t.action = move
		return t, nil
	}
	m, err := repo.Manifest(ctx, t.Name.Tag)
	if err != nil || m.Digest == t.Digest {
		return t, err
	}
	t.holder, err = d.options.holderOf(ctx, t.Name, t.ours, m.Annotations)
	if err != nil {
		return t, err
	}
	t.action, err = d.rule(t.Name, t.ours, t.holder)
	if conflict, ok := errors.AsType[*otherContent](err); ok {
		// The conflict stands, even where the images cannot be compared.
		conflict.differences, _ = verify.Differences(ctx, repo, m.Digest, t.Digest)
	}
	if t.action == leave && err == nil {
		d.options.Log.Once("left %s alone: it names %s, which is %s", t.Name, t.holder.Version, t.ours.whyLeft())
		warnIfHeldBack(d.options.Log, "the tag "+t.Name.Tag, t.ours, t.holder)
	}
	return t, err
}

// tagRule is the rule for a tag that holds other content than ours.
func (o Options) tagRule(t record.Name, ours bid, now version.Release) (action, error) {
	isAnothersOwn := now.Version != ours.Version && version.Spells(t.Tag, now.Version)
	if isAnothersOwn && !o.mayReplace(ours.Release, now) {
		const cure = "choose another, or pass --force to replace it"
		return leave, fmt.Errorf("%s is the own tag of release %s; %s", t, now.Version, cure)
	}
	return o.rule(t.String(), ours, now)
}

func (o Options) trialTagRule(t record.Name, ours bid, now version.Release) (action, error) {
	if now.Version == ours.Version && !version.Spells(t.Tag, ours.Version) {
		return move, nil
	}
	return o.tagRule(t, ours, now)
}

// stage has nothing to send, since the gate reads images back in the registry that is to name them.
// It tries the claims, which are staked too late for a failure to leave every name as it was.
func (d *tags) stage(ctx context.Context, passed gate.Passed) error {
	if !passed.Site().Pushed {
		return errors.New("the images were read back in a layout, and not in the registry")
	}
	return parallel.Each(ctx, slices.Collect(maps.Values(d.claims)), func(ctx context.Context, c *claim) error {
		_, err := c.read(ctx, c.ours.Release)
		return err
	})
}

func (d *tags) name(ctx context.Context, passed gate.Passed, now turn) error {
	if now == committed {
		return parallel.Each(ctx, slices.Collect(maps.Values(d.claims)), func(ctx context.Context, c *claim) error {
			c.dropOutranked(ctx)
			return nil
		})
	}
	var first []decidedTag
	due := map[string][]decidedTag{}
	for _, t := range d.decided {
		switch {
		case t.turn != now:
		case now == versionTags && t.isFirst && t.moves():
			first = append(first, t)
		default:
			due[t.Name.Tag] = append(due[t.Name.Tag], t)
		}
	}
	// However the run stops, a rerun that has no record then finds what is tagged by asking for these alone.
	if err := d.putAll(ctx, passed, first); err != nil {
		return err
	}
	return parallel.Each(ctx, slices.Collect(maps.Keys(due)), func(ctx context.Context, tag string) error {
		if c, contested := d.claims[tag]; contested {
			return d.contend(ctx, passed, c, due[tag])
		}
		return d.putAll(ctx, passed, slices.DeleteFunc(due[tag], func(t decidedTag) bool { return !t.moves() }))
	})
}

func (d *tags) putAll(ctx context.Context, passed gate.Passed, due []decidedTag) error {
	return parallel.Each(ctx, due, func(ctx context.Context, t decidedTag) error { return d.put(ctx, passed, t) })
}

// put reads the tag back. Another digest there is a race, for the claims to settle.
func (d *tags) put(ctx context.Context, passed gate.Passed, t decidedTag) error {
	m, err := passed.Manifest(t.Digest)
	if err != nil {
		return err
	}
	repo, err := d.images(t.Repository)
	if err != nil {
		return err
	}
	tag := t.Name.Tag
	before, err := registry.DigestOrZero(ctx, repo, tag)
	if err != nil || before == t.Digest {
		return err
	}
	if before != t.held { // another run has moved it since
		t.held = before
		if again, err := d.decide(ctx, repo, t); err != nil || !again.moves() {
			return err
		}
	}
	// Twice, because a racing run can put back just what was there.
	for range 2 {
		if err := repo.PutManifest(ctx, tag, m); err != nil {
			return err
		}
		after, err := registry.DigestOrZero(ctx, repo, tag)
		if err != nil {
			return err
		}
		if after != before || d.outranked(ctx, tag) {
			return nil
		}
	}
	return fmt.Errorf("the registry accepted the tag %s, and then lost it", t.Name)
}
