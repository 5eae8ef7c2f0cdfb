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

// Save writes a shard to the store. The shard's name comes from its targets, so a job that runs again replaces its
// earlier shard. A pull request's shard never replaces a release's shard, which may have the same version.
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

// Select returns the shards to join, and the reason why a shard was set aside, if one was. want must have a version. If
// want also has a commit or a config, the shards must match those too.
//
// The shards of this CI attempt (runID) must agree. A shard of another attempt is taken if it agrees too. Otherwise it
// is set aside, since its job may be running again right now.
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

// ofOneKind returns either the preview shards or the release shards, as want asks, since one version can have both. If
// there is no shard of the wanted kind, it returns this attempt's shards of the other kind.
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
