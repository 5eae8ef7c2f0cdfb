package publish

import (
	"context"
	"errors"
	"path"
	"strings"

	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/release/history"
	"github.com/viaduct-build/viaduct/internal/store"
	"github.com/viaduct-build/viaduct/internal/sys/parallel"
	"github.com/viaduct-build/viaduct/internal/sys/progress"
)

// MarkPruning rewrites a record so that no command gives its release a name any more. It returns store.ErrChanged if
// the record is no longer the one that was read.
func MarkPruning(ctx context.Context, in store.Store, release history.Stored) error {
	if release.State == record.StatePruning {
		return nil
	}
	marked := release.Clone()
	marked.Created = release.Date() // an older record's age would otherwise start again
	marked.State = record.StatePruning
	marked.Complete = false
	return in.Swap(ctx, release.Key, release.Info.Revision, store.Record(marked))
}

// Unmark undoes MarkPruning. The caller must know that nothing of the release has been deleted.
func Unmark(ctx context.Context, in store.Store, marked history.Stored, complete bool) error {
	restored := marked.Clone()
	restored.State = ""
	restored.Complete = complete
	return in.Swap(ctx, marked.Key, marked.Info.Revision, store.Record(restored))
}

// CheckMarked returns store.ErrChanged unless a record is still marked, and still the one that was read.
func CheckMarked(ctx context.Context, in store.Store, marked history.Stored) error {
	now, info, err := store.ReadRecord[record.Release](ctx, in, marked.Key)
	if err != nil {
		return err
	}
	if now == nil || now.State != record.StatePruning || info.Revision != marked.Info.Revision {
		return store.ErrChanged
	}
	return nil
}

// Forget deletes the given notes of a release whose content has gone, and then its record.
func Forget(
	ctx context.Context, in store.Store, marked history.Stored, notes []string, log *progress.Log,
) (stays []string, err error) {
	stays, err = DropKeys(ctx, in, notes, log)
	if err != nil || len(stays) > 0 {
		return stays, err
	}
	if err := CheckMarked(ctx, in, marked); err != nil {
		return nil, err
	}
	return DropKeys(ctx, in, []string{marked.Key}, log)
}

// ClaimsByVersion returns the keys of a store's claims, by the version that has staked each.
func ClaimsByVersion(inventory *history.Inventory) map[string][]string {
	claims := map[string][]string{}
	for _, key := range inventory.Below(record.ClaimsDir) {
		if _, v, found := strings.Cut(path.Base(key), "-"); found {
			claims[v] = append(claims[v], key)
		}
	}
	return claims
}

// SweepTraces removes the traces of those keys that have been deleted. It stops where a store cannot remove any.
func SweepTraces(ctx context.Context, in store.Store, keys []string, log *progress.Log) error {
	count := log.Count("looking for the tags of deleted objects", len(keys))
	err := parallel.Each(ctx, keys, func(ctx context.Context, key string) error {
		defer count()
		return in.Sweep(ctx, key)
	})
	if errors.Is(err, errors.ErrUnsupported) {
		log.Once("%s keeps a tag for each deleted object: %v", in, err)
		return nil
	}
	return err
}

// keepTraces copies what prune and yank must know of any earlier run, even a replaced one: that the version had a git
// tag, and which files it may have committed.
func keepTraces(earlier, release *record.Release) {
	if earlier != nil {
		release.GitTagged = release.GitTagged.Or(earlier.GitTagged)
		release.KeepFormerGitFiles(earlier)
	}
}
