package release

import (
	"context"
	"errors"
	"maps"
	"path"
	"slices"

	"github.com/viaduct-build/viaduct/internal/cache"
	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/registry"
)

// outranked reports whether a newer release has claimed a tag.
func (r *run) outranked(ctx context.Context, name record.Name) bool {
	if !r.reconciles() {
		return false
	}
	newer, _ := r.tagClaims(name.Tag).newerThan(ctx, r.plan.Rank())
	return len(newer) > 0
}

// reconciles reports whether there is a store that other runs share.
func (r *run) reconciles() bool { return !r.plain && r.site.Store != nil }

func (r *run) tagClaims(tag string) rivals {
	return rivals{r.site.Store, path.Join(claimsDir, "tags", cache.Key(r.plan.Registry)[:12], tag)}
}

// contested groups, by tag, the names that we hold or take and that other releases want too.
func contested(tags []tag) (names []string, groups map[string][]tag) {
	groups = map[string][]tag{}
	for _, t := range tags {
		if !t.own && t.action != leave {
			groups[t.Tag] = append(groups[t.Tag], t)
		}
	}
	return slices.Sorted(maps.Keys(groups)), groups
}

func (r *run) stakeTags(ctx context.Context, release *record.Release, tags []tag) error {
	if !r.reconciles() {
		return nil
	}
	names, groups := contested(tags)
	return each(ctx, names, func(ctx context.Context, _ int, name string) error {
		digests, overrule := map[string]string{}, false
		for _, t := range groups[name] {
			digests[t.Repository], overrule = t.digest.String(), overrule || t.action == overrun
		}
		return r.tagClaims(name).stake(ctx, release.Rank(), digests, overrule)
	})
}

// reconcileTags puts back the tags of any newer release that claimed them while we were writing.
func (r *run) reconcileTags(ctx context.Context, release *record.Release, tags []tag) error {
	if !r.reconciles() {
		return nil
	}
	names, groups := contested(tags)
	return each(ctx, names, func(ctx context.Context, _ int, name string) error {
		var repositories []string
		for _, t := range groups[name] {
			repositories = append(repositories, t.Repository)
		}
		return r.tagClaims(name).yield(ctx, release.Rank(), repositories, func(ctx context.Context, repository, digest, newer string) (bool, error) {
			repo, err := r.site.Images(repository)
			if err != nil {
				return false, err
			}
			m, err := repo.Manifest(ctx, digest)
			if errors.Is(err, registry.ErrNotFound) { // that release has been deleted since
				return false, nil
			} else if err != nil {
				return false, err
			}
			r.Log.Info("put %s:%s back to %s, which is newer", repository, name, newer)
			return true, registry.Put(ctx, repo, name, m)
		})
	})
}
