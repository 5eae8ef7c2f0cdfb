package config

import (
	"context"
	"maps"
	"path/filepath"
	"slices"

	specs "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/viaduct-build/viaduct/internal/sys/process"
	"github.com/viaduct-build/viaduct/internal/version"
)

// noteOwnFiles notes what every build reads, whatever its components.
func (p *Project) noteOwnFiles(ctx context.Context, plan *Plan) {
	files := []string{filepath.Join(p.Dir, filepath.Base(p.File)), filepath.Join(p.Dir, LockName)}
	for _, command := range plan.Before {
		if len(command.Run) > 0 {
			files = append(files, process.Program(p.Dir, command.Run[0]))
		}
	}
	for _, t := range plan.Targets {
		if t.Image != nil && t.Image.Base.Ref.Layout != "" {
			files = append(files, filepath.Join(t.Image.Base.Ref.Layout, specs.ImageIndexFile))
		}
	}
	files = slices.DeleteFunc(files, func(name string) bool { return !filepath.IsAbs(name) })
	if err := p.checkout.Read(ctx, files...); err != nil {
		p.problems.Add(Position{}, "%v", err)
	}
	if plan.Release.Edits == "" {
		return
	}
	edits, err := version.ReadEdits(ctx, p.Dir, p.options.Environ)
	if err != nil {
		p.problems.Add(Position{}, "%v", err)
	}
	for _, name := range slices.Sorted(maps.Keys(edits)) {
		plan.Release.Uncommitted = append(plan.Release.Uncommitted, name+": changed")
	}
	plan.Release.Dirty = true
}

// LockName is the file beside build.yaml that pins the bases.
const LockName = "build.lock"

// NoteUncommitted completes the plan with the files that its Checkout has met and its commit lacks.
// The last of those are Go's, which only preflight can list.
func (p *Plan) NoteUncommitted() {
	spec := &p.Release
	if found := p.Shipping.Uncommitted(); len(found) > 0 && spec.Commit != "" {
		spec.Dirty = true
		spec.Uncommitted = slices.Concat(spec.Uncommitted, found)
	}
	p.GoCache = p.GoCache.writtenBy(spec.Source)
}
