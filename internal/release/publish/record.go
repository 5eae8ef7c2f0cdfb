package publish

import (
	"bytes"
	"cmp"
	"context"
	"fmt"

	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/release/gate"
	"github.com/viaduct-build/viaduct/internal/store"
)

// pending returns the record as it is stored until every name has moved.
func pending(passed gate.Passed) *record.Release {
	release := passed.Release()
	release.Complete = false
	release.State = ""
	return release
}

// replacesPreview reports whether a release takes the place of a preview, or of a run that died doing so.
func replacesPreview(release, existing *record.Release) bool {
	return existing != nil && !release.IsPreview() && (existing.IsPreview() || existing.ReplacesPreview)
}

// final returns the record as it is stored once every name has moved.
func final(passed gate.Passed) *record.Release {
	release := passed.Release()
	release.Complete = !passed.Partial()
	release.State = ""
	release.ReplacesPreview = false
	return release
}

// completeRecord writes the final record, unless the stored one already says the same. If the stored record is
// complete, inherit copies from it whatever a rerun must keep.
func completeRecord(
	ctx context.Context, s store.Store, passed gate.Passed, inherit func(earlier, release *record.Release),
) (*record.Release, error) {
	release := final(passed)
	err := store.Settle(ctx, func() error {
		existing, info, err := store.ReadRecord[record.Release](ctx, s, release.RecordKey())
		if err != nil {
			return err
		}
		if err := checkStillOurs(existing, release, s); err != nil {
			return err
		}
		if release.IsPreview() && !existing.IsPreview() {
			return leaveToRelease(existing, release)
		}
		release.Created = existing.Created
		if existing.Complete {
			inherit(existing, release)
			if err := adoptOverwritten(ctx, s, existing, release); err != nil {
				return err
			}
			if bytes.Equal(namesOf(existing), namesOf(release)) {
				return nil
			}
		}
		keepTraces(existing, release)
		return s.Swap(ctx, release.RecordKey(), info.Revision, store.Record(release))
	})
	return release, err
}

// pauseRecord marks the record as a draft. One that is complete stays so.
func pauseRecord(ctx context.Context, s store.Store, passed gate.Passed) (*record.Release, error) {
	release := pending(passed)
	release.State = record.StateDraft
	err := store.Settle(ctx, func() error {
		existing, info, err := store.ReadRecord[record.Release](ctx, s, release.RecordKey())
		if err := cmp.Or(err, checkStillOurs(existing, release, s)); err != nil {
			return err
		}
		release.Created = existing.Created
		isThisDraft := existing.State == record.StateDraft && bytes.Equal(namesOf(existing), namesOf(release))
		if existing.Complete || isThisDraft {
			release = existing
			return nil
		}
		keepTraces(existing, release)
		return s.Swap(ctx, release.RecordKey(), info.Revision, store.Record(release))
	})
	return release, err
}

// checkStillOurs fails unless the stored record is the one that this run has reserved.
func checkStillOurs(existing, release *record.Release, s store.Store) error {
	switch {
	case existing == nil || existing.State == record.StatePruning:
		return fmt.Errorf(`"viaduct prune" or a person has deleted %s from %s meanwhile`, release.Version, s)
	case len(existing.Differences(release)) > 0:
		return replacedMeanwhile(release, s)
	}
	return nil
}

func replacedMeanwhile(release *record.Release, s store.Store) error {
	return fmt.Errorf("another run has replaced %s in %s meanwhile", release.Version, s)
}

// leaveToRelease ends a preview whose version has meanwhile been released with the same content. The release keeps its
// record.
func leaveToRelease(existing, preview *record.Release) error {
	if !existing.Complete && len(preview.Markers) > 0 {
		return fmt.Errorf("another run is releasing %s, so no marker may name it yet", preview.Version)
	}
	return nil
}

// adoptOverwritten handles two runs of one release, whose signatures differ. If the other run's file has overwritten
// ours in the store, our record lists that file.
func adoptOverwritten(ctx context.Context, s store.Store, twin, release *record.Release) error {
	for i, ours := range release.Files {
		theirs, listed := twin.File(ours.Name)
		if !listed || theirs.SHA256 == ours.SHA256 {
			continue
		}
		overwritten, err := store.Holds(ctx, s, release.FileKey(theirs), theirs.SHA256)
		if err != nil {
			return err
		}
		if overwritten {
			release.Files[i] = theirs
		}
	}
	return nil
}

// namesOf returns the part of a record that names its content. Two runs may differ in the rest, such as Viaduct's
// version, and that is no reason to write the record again.
func namesOf(release *record.Release) []byte {
	only := record.Release{
		Pushed:       release.Pushed,
		Attached:     release.Attached,
		Markers:      release.Markers,
		Branching:    release.Branching,
		Artifacts:    release.Artifacts,
		Destinations: release.Destinations,
	}
	if release.MayHaveHadGitTag() {
		only.GitTagged = record.GitTagYes
	}
	for _, f := range release.Files {
		only.Files = append(only.Files, record.File{Name: f.Name, SHA256: f.SHA256})
	}
	for _, c := range release.Indexes() {
		names := record.Component{Name: c.Name, Repository: c.Repository, Digest: c.Digest, Tags: c.Tags}
		for _, img := range c.Images {
			names.Images = append(names.Images, record.Image{ArchTags: img.ArchTags})
		}
		only.Components = append(only.Components, names)
	}
	return record.Encode(&only)
}
