package release

import (
	"context"

	"github.com/viaduct-build/viaduct/internal/config"
	"github.com/viaduct-build/viaduct/internal/oci/verify"
	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/release/bases"
)

// Lock writes build.lock. It keeps the digests that are pinned already, unless update is set.
func Lock(ctx context.Context, s Services, project *config.Project, update bool) (*record.Lock, error) {
	needs, err := project.Needs()
	if err != nil {
		return nil, err
	}
	var old *record.Lock
	if !update {
		old, err = bases.ReadLock(project.Dir)
		if err != nil {
			return nil, err
		}
	}
	lock, err := s.bases(ctx, project.File, verify.NewInspector(s.Cache, 0)).Lock(ctx, needs, old)
	if err != nil {
		return nil, verify.AsRefusal(err)
	}
	return lock, bases.WriteLock(project.Dir, lock)
}
