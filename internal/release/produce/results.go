package produce

import (
	"context"
	"io"
	"slices"
	"sync"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/release/staging"
	"github.com/viaduct-build/viaduct/internal/sys/cache"
	"github.com/viaduct-build/viaduct/internal/sys/parallel"
)

// results stages what the user's commands make. It runs a command only if no run of this version has done so.
type results struct {
	to        staging.Files
	earlier   *staging.Files // where other runs have left their results; nil to start afresh
	isRebuild bool           // take every result from earlier, and write nothing there
	cache     *cache.Cache
	mayWrite  <-chan struct{}

	byInput parallel.Memo[string, record.File]

	mu       sync.Mutex
	programs map[v1.Hash][]record.File // the results of go.after, by their digest
}

// inputOf returns what identifies a result. The source covers the commands' own text and the committed scripts.
func inputOf(source record.Source, what string, given v1.Hash) string {
	return cache.Key("result", source.Commit, source.Edits, source.Config, source.IsPreview(), what, given)
}

// get returns the planned file with its hash. run puts a new result into the cache.
func (r *results) get(
	ctx context.Context, planned record.File, run func() (v1.Hash, int64, error),
) (record.File, error) {
	return r.byInput.Get(planned.Input, func() (record.File, error) {
		select {
		case <-r.mayWrite:
		case <-ctx.Done():
			return planned, ctx.Err()
		}
		if f, found, err := r.adopt(ctx, planned); err != nil || found {
			return f, err
		}
		digest, size, err := run()
		if err != nil {
			return planned, err
		}
		ours := planned
		ours.SHA256 = digest.Hex
		ours.Size = size
		if err := r.to.Stage(ctx, ours, r.opener(ours)); err != nil || r.earlier == nil || r.isRebuild {
			return ours, err
		}
		if err := r.earlier.OfferResult(ctx, ours); err != nil {
			return ours, err
		}
		if first, found, err := r.adopt(ctx, planned); err != nil || found { // a twin run may have been faster
			return first, err
		}
		return ours, nil
	})
}

// adopt takes another run's result, if the store still has its content.
func (r *results) adopt(ctx context.Context, planned record.File) (f record.File, found bool, err error) {
	if r.earlier == nil {
		return f, false, nil
	}
	theirs, err := r.earlier.ResultFor(ctx, planned.Input)
	if err != nil || theirs == nil {
		return f, false, err
	}
	f = planned
	f.SHA256 = theirs.SHA256
	f.Size = theirs.Size
	if !r.cache.HasBlob(digestOf(f)) {
		key, found, err := r.earlier.Find(ctx, f)
		if err != nil || !found {
			return f, false, err
		}
		if _, err := staging.Fetch(ctx, r.earlier.Store, key, f, r.cache); err != nil {
			return f, false, err
		}
	}
	return f, true, r.to.Stage(ctx, f, r.opener(f))
}

func digestOf(f record.File) v1.Hash { return v1.Hash{Algorithm: "sha256", Hex: f.SHA256} }

func (r *results) opener(f record.File) staging.Opener {
	return func() (io.ReadCloser, error) { return r.cache.OpenBlob(digestOf(f)) }
}

func (r *results) noteProgram(f record.File) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !slices.ContainsFunc(r.programs[digestOf(f)], func(other record.File) bool { return other.Name == f.Name }) {
		r.programs[digestOf(f)] = append(r.programs[digestOf(f)], f)
	}
}

// ofProgram returns the results of go.after that have a digest.
func (r *results) ofProgram(digest v1.Hash) []record.File {
	r.mu.Lock()
	defer r.mu.Unlock()
	return record.CloneFiles(r.programs[digest])
}
