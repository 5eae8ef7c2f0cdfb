package publish

import (
	"context"
	"errors"
	"math"
	"slices"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/viaduct-build/viaduct/internal/oci/registry"
	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/sys/parallel"
)

// findUnlisted looks for tags that name the release, though its record does not list them. Those that other releases
// list as moving tags are ours to move. Any other was made by a person, who must decide about it.
func (d *tags) findUnlisted(
	ctx context.Context, w *withdrawal, here *record.Release,
) (moving []record.Tag, stuck []Move, err error) {
	isMoving, isAccountedFor := d.knownTags(w, here)
	subjects := map[record.Subject]bool{}
	for _, c := range here.Movable() {
		for _, subject := range c.Subjects() {
			subjects[subject] = true
		}
	}
	for _, repository := range here.Repositories() {
		repo, err := d.images(repository)
		if err != nil {
			return nil, nil, err
		}
		names, _, err := repo.Tags(ctx, math.MaxInt)
		if err != nil {
			return nil, nil, err
		}
		names = slices.DeleteFunc(names, func(tag string) bool {
			isAttachment := strings.HasPrefix(tag, "sha256-")
			return isAttachment || here.IsOwnTag(tag) || isAccountedFor[record.Name{Repository: repository, Tag: tag}]
		})
		digests, err := parallel.Map(ctx, names, func(ctx context.Context, tag string) (v1.Hash, error) {
			return registry.DigestOrZero(ctx, repo, tag)
		})
		if err != nil {
			return nil, nil, err
		}
		for i, digest := range digests {
			name := record.Name{Repository: repository, Tag: names[i]}
			switch {
			case !subjects[record.Subject{Repository: repository, Digest: digest}]:
			case isMoving[name]:
				moving = append(moving, record.Tag{Name: name, Digest: digest})
			default:
				m := Move{Kind: "tag", Name: name.String(), Now: here.Version}
				stuck = append(stuck, m.stuck(errors.New("no release lists this tag, so move or remove it yourself")))
			}
		}
	}
	return moving, stuck, nil
}

// knownTags returns the moving tags of other releases, and the tags that need no look:
// those of this version in any profile, and the version tags of all others.
func (d *tags) knownTags(w *withdrawal, here *record.Release) (isMoving, isAccountedFor map[record.Name]bool) {
	isMoving, isAccountedFor = map[record.Name]bool{}, map[record.Name]bool{}
	all := []*record.Release{here}
	for _, s := range w.inventory.Releases {
		if s.Release != nil && d.namesHere(s.Release) != nil {
			all = append(all, d.namesHere(s.Release))
		}
	}
	for _, release := range all {
		for _, t := range release.Tags() {
			if release.Version == here.Version || release.IsOwnTag(t.Tag) {
				isAccountedFor[t.Name] = true
			} else {
				isMoving[t.Name] = true
			}
		}
	}
	return isMoving, isAccountedFor
}
