package config

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"github.com/viaduct-build/viaduct/internal/compile/worker"
	"github.com/viaduct-build/viaduct/internal/config/shipping"
	"github.com/viaduct-build/viaduct/internal/sys/cache"
)

// show returns a path of the project as the user would name it.
func (p *Project) show(name string) string {
	rel, _ := filepath.Rel(p.Dir, name) // both are absolute
	return filepath.Join(filepath.Dir(p.File), rel)
}

// checkContexts applies the rules of package shipping to the files that each Dockerfile copies from its context.
func (p *Project) checkContexts(ctx context.Context, plan *Plan) {
	checked := map[string][]string{} // most platforms copy the same files
	strays := map[string][]shipping.Stray{}
	for i, t := range plan.Targets {
		d := t.Dockerfile
		if d == nil {
			continue
		}
		d.Hidden = plan.Hidden
		copies, err := p.options.DockerfileCopies(*d, t.Platform)
		if err != nil {
			p.fileProblem(Position{}, "%s: reading the Dockerfile's context: %v", t.Component, err)
		}
		key := cache.Key(d.File, d.ShipIgnored, copies)
		if _, done := checked[key]; !done {
			checked[key] = p.checkCopies(ctx, *d, copies)
			strays[key] = p.straysOf(ctx, *d, copies)
		}
		d.Hidden = slices.Concat(plan.Hidden, checked[key])
		plan.Targets[i].Strays = strays[key]
	}
}

// straysOf returns the git-ignored files that are copied into any stage but the final one.
func (p *Project) straysOf(ctx context.Context, d worker.Dockerfile, copies []worker.Copy) []shipping.Stray {
	var files []string
	for _, c := range copies {
		if !c.Ships && !d.ShipIgnored {
			files = append(files, c.Files...)
		}
	}
	slices.Sort(files)
	strays, err := p.checkout.Strays(ctx, slices.Compact(files))
	if err != nil {
		p.problems.Add(Position{}, "%v", err)
	}
	return strays
}

// checkCopies checks each source that a Dockerfile copies, and returns the paths to remove from the context.
func (p *Project) checkCopies(ctx context.Context, d worker.Dockerfile, copies []worker.Copy) (hidden []string) {
	leftOut := map[string]bool{}
	var all []string
	for _, c := range copies {
		all = append(all, c.Files...)
		skipped, err := p.checkCopy(ctx, d, c)
		if err != nil {
			p.fileProblem(Position{Line: c.Line, Column: 1, File: p.show(d.File)}, "%v", err)
		}
		for _, name := range skipped {
			leftOut[name] = true
		}
	}
	own := []string{d.File, d.File + ".dockerignore", filepath.Join(d.Context, ".dockerignore")}
	if err := p.checkout.Read(ctx, own...); err != nil {
		p.problems.Add(Position{}, "%v", err)
	}
	kept := slices.DeleteFunc(all, func(name string) bool { return leftOut[name] })
	return shipping.Fold(slices.Collect(maps.Keys(leftOut)), append(kept, own...))
}

// checkCopy checks one source of a COPY, and returns its files that must be left out.
func (p *Project) checkCopy(ctx context.Context, d worker.Dockerfile, c worker.Copy) (leftOut []string, err error) {
	if c.Ships {
		if err := p.checkout.Expect(d.Context, c.Takes); err != nil {
			return nil, err
		}
		const cure = `list them in .dockerignore, or say "ignored: ship" under "dockerfile"`
		item := shipping.Item{Name: fmt.Sprintf("the source %q", c.Source), Files: c.Files, Cure: cure}
		if d.ShipIgnored {
			item.Ignored = shipping.Ship
		}
		selection, err := p.ship(item)
		return slices.Collect(maps.Keys(selection.LeftOut)), err
	}
	if !d.ShipIgnored {
		leftOut, err = p.checkout.IgnoredByUser(ctx, c.Files)
	}
	isLeftOut := func(name string) bool {
		_, found := slices.BinarySearch(leftOut, name)
		return found
	}
	slices.Sort(leftOut)
	return leftOut, cmp.Or(err, p.checkout.Read(ctx, slices.DeleteFunc(slices.Clone(c.Files), isLeftOut)...))
}
