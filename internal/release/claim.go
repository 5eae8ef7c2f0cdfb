package release

import (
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
