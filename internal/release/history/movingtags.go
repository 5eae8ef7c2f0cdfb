package history

import (
	"context"
	"maps"
	"slices"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/viaduct-build/viaduct/internal/oci/registry"
	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/release/staging"
	"github.com/viaduct-build/viaduct/internal/sys/parallel"
)

// MovingTags holds what each moving tag names now. A missing tag has the zero hash.
type MovingTags map[record.Name]v1.Hash

// ReadMovingTags asks the first registry of the releases about each moving tag that any of them lists.
func ReadMovingTags(ctx context.Context, images staging.Images, releases []Stored) (MovingTags, error) {
	tags := MovingTags{}
	for _, r := range releases {
		for _, t := range r.Tags() {
			if r.Pushed && !t.IsChart() && !r.IsOwnTag(t.Tag) {
				tags[t.Name] = v1.Hash{}
			}
		}
	}
	names := slices.Collect(maps.Keys(tags))
	digests, err := parallel.Map(ctx, names, func(ctx context.Context, name record.Name) (v1.Hash, error) {
		repo, err := images(name.Repository)
		if err != nil {
			return v1.Hash{}, err
		}
		return registry.DigestOrZero(ctx, repo, name.Tag)
	})
	for i, digest := range digests {
		tags[names[i]] = digest
	}
	return tags, err
}

// On returns the tags that name a release. A tag that names it in only some of the repositories
// that have the tag is given with each such repository.
func (tags MovingTags) On(release *record.Release) (found []string) {
	isOurs := map[record.Subject]bool{}
	for _, c := range release.Signed() {
		for _, subject := range c.Subjects() {
			isOurs[subject] = true
		}
	}
	repositories := release.Repositories()
	onIt, isSplit := map[string][]string{}, map[string]bool{}
	for name, digest := range tags {
		if isOurs[record.Subject{Repository: name.Repository, Digest: digest}] {
			onIt[name.Tag] = append(onIt[name.Tag], strings.TrimPrefix(name.String(), release.Registry+"/"))
		} else if slices.Contains(repositories, name.Repository) {
			isSplit[name.Tag] = true
		}
	}
	for tag, names := range onIt {
		if !isSplit[tag] {
			names = []string{tag}
		}
		found = append(found, names...)
	}
	slices.Sort(found)
	return found
}
