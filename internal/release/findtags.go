package release

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/registry"
)

// FindTags gives each index of a payload's release a tag that names it now: its version, or else the one given.
// A payload holds no tags, so that they cannot change its digest.
func (s Services) FindTags(ctx context.Context, release *record.Release, given string) error {
	indexes := []*record.Component{release.Payload}
	for i := range release.Components {
		indexes = append(indexes, &release.Components[i])
	}
	v := release.Version
	candidates := slices.Compact([]string{strings.ReplaceAll(v, "+", "_"), strings.ReplaceAll(v, "+", "-"), given})
	candidates = slices.DeleteFunc(candidates, func(tag string) bool { return registry.CheckTag(tag) != nil })
	return each(ctx, indexes, func(ctx context.Context, _ int, c *record.Component) error {
		repo, err := s.Registry.Repository(c.Repository)
		if err != nil {
			return err
		}
		for _, tag := range candidates {
			if digest, err := repo.Digest(ctx, tag); digest == c.Digest {
				c.Tags = []string{tag}
				break
			} else if err != nil && !errors.Is(err, registry.ErrNotFound) {
				return err
			}
		}
		return nil
	})
}
