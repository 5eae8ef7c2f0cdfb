package shard

import (
	"cmp"
	"context"
	"path"
	"slices"

	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/store"
	"github.com/viaduct-build/viaduct/internal/sys/cache"
	"github.com/viaduct-build/viaduct/internal/sys/exitcode"
	"github.com/viaduct-build/viaduct/internal/sys/parallel"
)

func folder(source record.Source) string { return path.Join(source.Folder(), record.ShardsDir) }

// Save leaves a shard in the store. Its name comes from its targets, so one that runs again replaces it.
// A pull request's never replaces a release's, which may have the same version.
func Save(ctx context.Context, s store.Store, built *record.Shard) error {
	name := cache.Key(built.Targets)[:16]
	if built.Spec.PullRequest {
		name += "-preview"
	}
	key := path.Join(folder(built.Spec.Source), name+".json")
	o := store.Record(built)
	o.Listed = true
	return s.Put(ctx, key, o)
}

// List returns all of a version's shards in the store.
func List(ctx context.Context, s store.Store, source record.Source) ([]*record.Shard, error) {
	names, err := s.List(ctx, folder(source))
	if err != nil {
		return nil, err
	}
	slices.Sort(names)
	shards, err := parallel.Map(ctx, names, func(ctx context.Context, name string) (*record.Shard, error) {
		found, _, err := store.ReadRecord[record.Shard](ctx, s, path.Join(folder(source), name))
		return found, err
	})
	return slices.DeleteFunc(shards, func(s *record.Shard) bool { return s == nil }), err
}

// Select returns the shards that count, and says why any other does not. want has
// at least a version; with a commit or a config too, shards of others are not taken for it.
//
// Those of this attempt must agree. One of another attempt fills a gap if it
// agrees too; otherwise it is set aside, since its job may be running again right now.
func Select(found []*record.Shard, want record.Source, runID string) ([]*record.Shard, string, error) {
	var current, others []*record.Shard
	for _, s := range ofOneKind(found, want, runID) {
		if runID == "" || s.RunID == runID {
			current = append(current, s)
		} else {
			others = append(others, s)
		}
	}
	var taken []*record.Shard
	var setAside string
	for i, s := range slices.Concat(current, others) {
		isCurrent := i < len(current)
		targets := ListTargets(s.Targets)
		if s.Failed && isCurrent && runID != "" {
			return nil, "", exitcode.Refuse("the shard of %s failed in this attempt (%s)", targets, runID)
		}
		if s.Failed {
			setAside = "the shard of " + targets + " failed when it last ran"
			continue
		}
		switch err := fits(s, taken, want); {
		case err == nil:
			taken = append(taken, s)
		case isCurrent:
			return nil, "", err
		default:
			setAside = "from another attempt, " + err.Error()
		}
	}
	return taken, setAside, nil
}

// ofOneKind returns the previews or the release's shards, since one version can have both.
// Shards of the kind that is not wanted count only if there are no others, and they are known to be of this attempt.
func ofOneKind(found []*record.Shard, want record.Source, runID string) []*record.Shard {
	var wanted, others []*record.Shard
	for _, s := range found {
		if s.Spec.IsPreview() == want.IsPreview() {
			wanted = append(wanted, s)
		} else if runID != "" && s.RunID == runID {
			others = append(others, s)
		}
	}
	if len(wanted) == 0 {
		return others
	}
	return wanted
}

func fits(s *record.Shard, taken []*record.Shard, want record.Source) error {
	expected := s.Spec.Source
	expected.Version = want.Version
	expected.Profile = want.Profile
	expected.Commit = cmp.Or(want.Commit, expected.Commit)
	expected.Config = cmp.Or(want.Config, expected.Config)
	if difference := expected.Difference(s.Spec.Source); difference != "" {
		targets := ListTargets(s.Targets)
		return exitcode.Refuse("the shard of %s does not belong to this checkout: %s", targets, difference)
	}
	_, err := merge(append(slices.Clip(taken), s))
	return err
}
