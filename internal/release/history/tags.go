package history

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/viaduct-build/viaduct/internal/oci/registry"
	"github.com/viaduct-build/viaduct/internal/oci/verify"
	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/release/staging"
	"github.com/viaduct-build/viaduct/internal/sys/parallel"
	"github.com/viaduct-build/viaduct/internal/version"
)

// CheckVersionTags fails unless the release's version tags still name its images. Those who read a marker go on to pull
// by these tags.
func CheckVersionTags(ctx context.Context, at staging.Site, release *record.Release) error {
	if !at.Pushed || version.Mutable(release.Version) {
		return nil
	}
	mayMove := func(t record.Tag) bool { return !t.IsChart() && !version.InTag(t.Tag, release.Version) }
	tags := slices.DeleteFunc(release.Tags(), mayMove)
	return parallel.Each(ctx, tags, func(ctx context.Context, t record.Tag) error {
		repo, err := at.Images(t.Repository)
		if err != nil {
			return err
		}
		return CheckVersionTag(ctx, repo, t, release.Version)
	})
}

// CheckVersionTag is CheckVersionTags for one tag of the version v.
func CheckVersionTag(ctx context.Context, repo registry.Repository, t record.Tag, v string) error {
	digest, err := registry.DigestOrZero(ctx, repo, t.Tag)
	if err != nil || digest == t.Digest {
		return err
	}
	m, err := repo.Manifest(ctx, t.Tag)
	if err != nil && !errors.Is(err, registry.ErrNotFound) {
		return err
	}
	holder := record.RankOf(m.Annotations).Version
	if !version.Spells(t.Tag, v) && strings.HasPrefix(holder, v+".") {
		return nil // 1.2-alpine goes on to 1.2.1
	}
	const cure = "its build, run again with --force, puts that back"
	return verify.Mismatchf("its tag %s is gone, or names another image; %s", t.Name, cure)
}

// FindTags gives each index of a payload's release a tag that names it now: its version, or else the one given.
// A payload holds no tags, so that they cannot change its digest.
func FindTags(ctx context.Context, images staging.Images, release *record.Release, given string) error {
	indexes := []*record.Component{release.Payload}
	for i := range release.Components {
		indexes = append(indexes, &release.Components[i])
	}
	v := release.Version
	candidates := slices.Compact([]string{strings.ReplaceAll(v, "+", "_"), strings.ReplaceAll(v, "+", "-"), given})
	candidates = slices.DeleteFunc(candidates, func(tag string) bool { return registry.CheckTag(tag) != nil })
	return parallel.Each(ctx, indexes, func(ctx context.Context, c *record.Component) error {
		repo, err := images(c.Repository)
		if err != nil {
			return err
		}
		for _, tag := range candidates {
			digest, err := registry.DigestOrZero(ctx, repo, tag)
			if err != nil {
				return err
			}
			if digest == c.Digest {
				c.Tags = []string{tag}
				return nil
			}
		}
		return nil
	})
}
