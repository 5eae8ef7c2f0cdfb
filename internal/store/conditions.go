package store

import (
	"context"
	"errors"
	"strings"

	"github.com/viaduct-build/viaduct/internal/store/bucket"
)

// quirks says how an S3-compatible service differs from S3 in its conditional writes.
type quirks struct {
	unquoted bool // it takes an ETag only without its quotes, as Ceph does
	ignores  bool // it may write even when the condition is false
	refuses  bool // it rejects a write even when the condition is true, so writes are sent without a condition
}

func (b *bucketStore) Atomic() bool { return !b.quirks.ignores && !b.quirks.refuses }

func (b *bucketStore) Swap(ctx context.Context, key, revision string, o Object) error {
	if !b.Atomic() {
		now, err := revisionOf(ctx, b, key)
		if err != nil {
			return err
		}
		if now != revision {
			return ErrChanged
		}
	}
	return b.writeIf(ctx, key, revision, o, b.quirks)
}

func (b *bucketStore) writeIf(ctx context.Context, key, revision string, o Object, q quirks) error {
	upload := bucket.Upload{IfAbsent: revision == "", IfRevision: revision}
	if q.unquoted {
		upload.IfRevision = strings.Trim(revision, `"`)
	}
	if q.refuses {
		upload = bucket.Upload{}
	}
	err := b.write(ctx, key, o, upload)
	if errors.Is(err, ErrNotFound) && revision != "" { // S3's answer when the object has gone
		return ErrChanged
	}
	return err
}

func (b *bucketStore) Prove(ctx context.Context, use Use) error {
	return b.prover.prove(ctx, b, use, func(ctx context.Context) error {
		found, err := b.findQuirks(ctx)
		if errors.Is(err, errors.ErrUnsupported) {
			found = quirks{refuses: true}
			_, err = putProbe(ctx, b)
		}
		if err != nil {
			return err
		}
		b.quirks = found
		if !b.Atomic() {
			b.policy.Log.Once("%s has no working conditional writes, so races for markers are settled by claims", b)
		}
		return nil
	})
}

// findQuirks tries conditional writes that should succeed, and others that should fail. It returns ErrChanged if
// another run changes the probe object meanwhile.
func (b *bucketStore) findQuirks(ctx context.Context) (quirks, error) {
	revision, err := putProbe(ctx, b)
	if err != nil {
		return quirks{}, err
	}
	found, err := b.swapProbe(ctx, revision)
	if err != nil || found.refuses {
		return found, err
	}
	stale, err := b.takes(ctx, revision, found)
	if err != nil {
		return found, err
	}
	present, err := b.takes(ctx, "", found)
	if present { // once more, since another run may have deleted the probe
		present, err = b.takes(ctx, "", found)
	}
	found.ignores = stale || present
	return found, err
}

// swapProbe finds out whether the bucket accepts the current ETag with quotes, without them, or not at all.
func (b *bucketStore) swapProbe(ctx context.Context, revision string) (quirks, error) {
	for _, form := range []quirks{{}, {unquoted: true}} {
		if taken, err := b.takes(ctx, revision, form); taken || err != nil {
			return form, err
		}
	}
	now, err := revisionOf(ctx, b, ProbeKey)
	if err == nil && now != revision {
		err = ErrChanged
	}
	return quirks{refuses: true}, err
}

// takes reports whether the bucket accepts a write of the probe object that is conditional on revision. An empty
// revision means that the object must not exist.
func (b *bucketStore) takes(ctx context.Context, revision string, q quirks) (bool, error) {
	err := b.writeIf(ctx, ProbeKey, revision, newProbe(), q)
	if errors.Is(err, ErrChanged) {
		return false, nil
	}
	return err == nil, err
}
