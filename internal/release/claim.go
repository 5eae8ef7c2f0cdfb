package release

import (
	"bytes"
	"context"
	"fmt"
	"strings"

	"github.com/viaduct-build/viaduct/internal/gate"
	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/version"
)

// claim fails if any name cannot be taken, and otherwise enters the version in the store as ours.
func (r *run) claim(ctx context.Context, passed gate.Passed) ([]tag, error) {
	release := passed.Release()
	release.Complete = false
	tags, err := r.decideTags(ctx, release)
	if err != nil {
		return nil, err
	}
	for _, m := range release.Markers {
		if _, _, err := r.decideMarker(ctx, release.Source, m); err != nil {
			return nil, err
		}
	}
	if r.plain {
		if err := r.dist.retire(ctx, release); err != nil {
			return nil, err
		}
	}
	if r.whole() && r.site.Store != nil {
		if err := untilSettled(ctx, func() error { return r.claimVersion(ctx, release) }); err != nil {
			return nil, err
		}
	}
	return tags, r.stakeTags(ctx, release, tags)
}

// replaces reports whether this run may put other content under a version that exists.
func (r *run) replaces(v string) bool { return r.Force || version.Mutable(v) }

func (r *run) claimVersion(ctx context.Context, release *record.Release) error {
	existing, info, err := readRecord(ctx, r.site.Store, release.RecordKey())
	switch {
	case err != nil && (info.Revision == "" || !r.plain && !r.Force): // only an unreadable record may be replaced
		return err
	case existing == nil:
	case len(existing.Differences(release)) == 0:
		if existing.Complete && existing.Registry != release.Registry && len(release.Components) > 0 && !r.plain && !r.replaces(release.Version) {
			return fmt.Errorf("%s is in %s already, as a release to %s\n  give this registry a store of its own, or pass --force to point the record at it",
				release.Version, r.site.Store, existing.Registry)
		}
		return nil
	case !r.plain && !r.replaces(release.Version):
		return fmt.Errorf("%s is in %s already, with other content: %s%s",
			release.Version, r.site.Store, strings.Join(existing.Differences(release), ", "), otherContentAdvice)
	}
	return r.site.Store.Swap(ctx, release.RecordKey(), info.Revision, document(release))
}

const otherContentAdvice = "\n  give this build a version of its own, or pass --force to replace that release"

// commit is the point at which the release exists.
func (r *run) commit(ctx context.Context, passed gate.Passed) (moved []string, err error) {
	release := passed.Release()
	release.Complete = !r.part
	if r.whole() && r.site.Store != nil {
		if err := untilSettled(ctx, func() error { return r.completeRecord(ctx, release) }); err != nil {
			return nil, err
		}
	}
	if err := r.writeDist(ctx, release); err != nil {
		return nil, err
	}
	for _, m := range release.Markers {
		did, err := r.moveMarker(ctx, release.Source, m)
		if err != nil {
			return moved, err
		}
		if did {
			moved = append(moved, m.Name)
		}
	}
	r.clearStaged(ctx, passed.Staged())
	if r.plain && r.shard != nil {
		err = r.dist.sweep(ctx, release, passed.Documents(), r.whole())
	}
	return moved, err
}

func (r *run) completeRecord(ctx context.Context, release *record.Release) error {
	existing, info, err := readRecord(ctx, r.site.Store, release.RecordKey())
	switch {
	case err != nil:
		return err
	case existing == nil:
	case len(existing.Differences(release)) > 0:
		return fmt.Errorf("another run has replaced %s in %s meanwhile", release.Version, r.site.Store)
	case existing.Complete && sameNames(existing, release):
		return nil
	}
	return r.site.Store.Swap(ctx, release.RecordKey(), info.Revision, document(release))
}

// sameNames reports whether two records of the same content give it the same
// names. How it was built may differ, and is no reason to write again.
func sameNames(a, b *record.Release) bool {
	names := func(release *record.Release) []byte {
		only := record.Release{Pushed: release.Pushed, Markers: release.Markers}
		for _, f := range release.Files {
			only.Files = append(only.Files, record.File{Name: f.Name, SHA256: f.SHA256})
		}
		for _, c := range release.Indexes() {
			images := c.Images
			c.Images = nil
			for _, img := range images {
				c.Images = append(c.Images, record.Image{ArchTags: img.ArchTags})
			}
			only.Components = append(only.Components, c)
		}
		return record.Encode(&only)
	}
	return bytes.Equal(names(a), names(b))
}

func (r *run) writeDist(ctx context.Context, release *record.Release) error {
	if r.dist == nil {
		return nil
	}
	if r.shard != nil {
		if err := r.dist.store.Put(ctx, shardKey, document(r.shard)); err != nil {
			return err
		}
	}
	if r.plain && r.whole() {
		if err := r.dist.store.Put(ctx, markedKey, document(release)); err != nil {
			return err
		}
	}
	return r.dist.store.Put(ctx, releaseKey, document(release))
}
