package release

import (
	"context"
	"strings"
	"time"

	"github.com/viaduct-build/viaduct/internal/config"
	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/release/bases"
	"github.com/viaduct-build/viaduct/internal/sys/exitcode"
)

// movedBases returns the references of a release's bases that now give another image for one of its platforms. An
// error names the bases that could not be checked, and references still lists the others.
func movedBases(ctx context.Context, s Services, release *record.Release) (references []string, err error) {
	return bases.Moved(ctx, s.Registry, release, "")
}

// warnOfMovedBases tells a rerun's user which bases the run keeps although their tags have moved. A rerun needs no
// tag, so a registry that is away neither fails it nor holds it up for long.
func warnOfMovedBases(ctx context.Context, s Services, plan *config.Plan, earlier *record.Release, set *bases.Set) {
	const patience = 3 * time.Second
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	moved, err := bases.Moved(ctx, s.BestEffortRegistry, earlier, plan.Dir)
	for _, key := range moved {
		set.NoteMoved(key)
	}
	if err != nil {
		s.Log.Info("this version keeps the bases of its earlier run; whether they have moved is not known: %v", err)
	}
}

// heldToLock returns the earlier record that a run may repeat. A release whose record disagrees with build.lock is
// refused, since it could obey only one of them. A preview may be replaced, so there the lock wins.
func heldToLock(
	ctx context.Context, s Services, plan *config.Plan, earlier *record.Release, lock *record.Lock,
) (*record.Release, error) {
	if earlier == nil || lock == nil {
		return earlier, nil
	}
	keys := bases.AgainstLock(ctx, s.Registry, earlier, plan.Dir, lock)
	switch {
	case len(keys) == 0:
		return earlier, nil
	case earlier.IsPreview():
		return nil, nil
	}
	return nil, exitcode.Refuse("build.lock pins another image of %s than the record of %s has\n"+
		"  to release on the new base, give the build a version of its own, or pass --force to replace that release\n"+
		"  to repeat that release, put back the build.lock that it was made with",
		strings.Join(keys, ", "), earlier.Version)
}
