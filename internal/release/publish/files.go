package publish

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"

	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/release/gate"
	"github.com/viaduct-build/viaduct/internal/release/staging"
	"github.com/viaduct-build/viaduct/internal/store"
	"github.com/viaduct-build/viaduct/internal/sys/cache"
	"github.com/viaduct-build/viaduct/internal/sys/parallel"
	"github.com/viaduct-build/viaduct/internal/sys/progress"
	"github.com/viaduct-build/viaduct/internal/version"
)

// Files returns the store in which the release's files are staged, as a destination.
func Files(in store.Store, log *progress.Log) Destination { return files{store: in, log: log} }

type files struct {
	store store.Store
	log   *progress.Log
}

func (d files) probe(ctx context.Context, p Probe) error {
	if !p.Writes {
		return nil
	}
	return p.judge(ctx, d.store.Prove(ctx, p.StoreUse))
}

// decide finds no conflict: files lie in their version's folder, and the ledger decides who has that.
func (files) decide(context.Context, proposal) ([]Move, error) { return nil, nil }

func (d files) verify(ctx context.Context, release *record.Release, depth gate.Depth) error {
	onlyFiles := &record.Release{Source: release.Source, Files: release.Files}
	return gate.Holds(ctx, staging.Site{Store: d.store}, onlyFiles, depth)
}

// withdraw keeps the files, since people may have written their addresses down.
func (files) withdraw(context.Context, *withdrawal) ([]Move, error) { return nil, nil }

func (files) stage(context.Context, gate.Passed) error { return nil }

func (d files) name(ctx context.Context, passed gate.Passed, now phase) error {
	return d.nameAll(ctx, passed.Site().Files(passed.Source()), passed.Staged(), now)
}

// SharedFiles returns a store that several runs write to. There a release may overtake a preview of its version.
func SharedFiles(in store.Store, log *progress.Log) Destination {
	return sharedFiles{files: files{store: in, log: log}}
}

type sharedFiles struct{ files }

// name reads a preview's record before each phase. Once a release has replaced that record, the preview stops
// if its content is another, and otherwise names only the files that the release has too.
func (d sharedFiles) name(ctx context.Context, passed gate.Passed, now phase) error {
	if now == committed && !passed.Source().IsPreview() {
		d.clearLeftovers(ctx, passed)
	}
	if !passed.Source().IsPreview() || now > lastFiles {
		return d.files.name(ctx, passed, now)
	}
	preview, in := passed.Release(), passed.Site().Store
	existing, _, err := store.ReadRecord[record.Release](ctx, in, preview.RecordKey())
	if err != nil {
		return err
	}
	staged := passed.Staged()
	if existing != nil && !existing.IsPreview() {
		if len(existing.Differences(preview)) > 0 {
			return replacedMeanwhile(preview, in)
		}
		staged = slices.DeleteFunc(staged, func(f record.File) bool {
			released, _ := existing.File(f.Name)
			return released.SHA256 != f.SHA256
		})
	}
	return d.nameAll(ctx, passed.Site().Files(passed.Source()), staged, now)
}

// clearLeftovers deletes the files that failed runs of a finished release have staged.
func (d sharedFiles) clearLeftovers(ctx context.Context, passed gate.Passed) {
	release := passed.Release()
	if len(release.Files) == 0 || version.Mutable(release.Version) { // another run of "dev" may be staging its own
		return
	}
	cleared := map[string]bool{}
	for _, f := range passed.Staged() {
		cleared[f.SHA256] = true
	}
	hashes, err := d.store.List(ctx, path.Join(release.Folder(), record.StagedDir))
	if err == nil {
		hashes = slices.DeleteFunc(hashes, func(hash string) bool { return cleared[hash] })
		err = parallel.Each(ctx, hashes, func(ctx context.Context, hash string) error {
			return d.store.Delete(ctx, release.StagedKey(record.File{SHA256: hash}))
		})
	}
	if err != nil { // clearing only saves space, so it cannot fail a release
		d.log.Warn("staged files are left in the store: %v", err)
	}
}

// hasTwinsAttestation reports whether another run of the release has finished with its own copy of an attestation.
// That run has cleared our staged copy, and our record will list its file.
func hasTwinsAttestation(ctx context.Context, at staging.Files, f record.File) bool {
	twin, _, _ := store.ReadRecord[record.Release](ctx, at.Store, at.Source.RecordKey()) // else the caller fails
	if !f.Attestation || twin == nil || !twin.Complete {
		return false
	}
	_, listed := twin.File(f.Name)
	return listed
}

func phaseOf(f record.File) phase {
	switch {
	case f.Kind == record.KindChart:
		return charts
	case f.IsDerived():
		return lastFiles
	}
	return plainFiles
}

// nameAll gives those staged files of one phase their final names, and reads them back there.
func (d files) nameAll(ctx context.Context, at staging.Files, staged []record.File, now phase) error {
	due := slices.DeleteFunc(slices.Clone(staged), func(f record.File) bool { return phaseOf(f) != now })
	err := parallel.Each(ctx, due, func(ctx context.Context, f record.File) error {
		key := at.Source.FileKey(f)
		// A twin of this run may have named the file, and cleared the staged one.
		err := at.Store.Copy(ctx, at.Source.StagedKey(f), key)
		if err != nil && !errors.Is(err, store.ErrNotFound) {
			return err
		}
		if found, err := store.Holds(ctx, at.Store, key, f.SHA256); err != nil || found {
			return err
		}
		if hasTwinsAttestation(ctx, at, f) {
			return nil
		}
		return fmt.Errorf("%s does not read back from %s", key, at.Store)
	})
	if err != nil || now != lastFiles { // files of two phases may have one hash
		return err
	}
	err = parallel.Each(ctx, staged, func(ctx context.Context, f record.File) error {
		return at.Store.Delete(ctx, at.Source.StagedKey(f))
	})
	if err != nil { // clearing only saves space, so it cannot fail a release
		d.log.Warn("staged files are left in the store: %v", err)
	}
	return nil
}

// CopiedFiles returns the store of a promotion. Files are copied there from the original store, through the local
// cache.
func CopiedFiles(to store.Store, via *cache.Cache, log *progress.Log) Destination {
	return &copiedFiles{files: files{store: to, log: log}, via: via}
}

type copiedFiles struct {
	files
	via    *cache.Cache
	staged []record.File
}

func (d *copiedFiles) stage(ctx context.Context, passed gate.Passed) error {
	at := staging.Files{Store: d.store, Source: passed.Source()}
	all := passed.Release().Files
	keys, err := parallel.Map(ctx, all, func(ctx context.Context, f record.File) (string, error) {
		if err := at.StageFrom(ctx, passed.Site().Store, f, d.via); err != nil {
			return "", err
		}
		key, found, err := at.Find(ctx, f)
		if err == nil && !found {
			return "", fmt.Errorf("the copy of %s does not read back from %s", at.Source.FileKey(f), d.store)
		}
		return key, err
	})
	for i, key := range keys {
		if key != at.Source.FileKey(all[i]) {
			d.staged = append(d.staged, all[i])
		}
	}
	return err
}

func (d *copiedFiles) name(ctx context.Context, passed gate.Passed, now phase) error {
	return d.nameAll(ctx, staging.Files{Store: d.store, Source: passed.Source()}, d.staged, now)
}
