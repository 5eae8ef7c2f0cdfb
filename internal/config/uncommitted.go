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

// noteOwnFiles checks that the files that configure the build are committed: build.yaml, build.lock, the programs of
// "before" and the bases in OCI layouts. It also lists the tracked files that have changed.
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

// NoteUncommitted marks the release as dirty if the build reads or ships files that are not committed. Call it after
// preflight, which is the first step that knows the Go source files.
func (p *Plan) NoteUncommitted() {
	spec := &p.Release
	if found := p.Shipping.Uncommitted(); len(found) > 0 && spec.Commit != "" {
		spec.Dirty = true
		spec.Uncommitted = slices.Concat(spec.Uncommitted, found)
	}
	p.GoCache = p.GoCache.writtenBy(spec.Source)
}
