package builder

import (
	"cmp"
	"slices"
	"strings"
)

// CheckLoads returns a CompileError for the first program with a package that go cannot load, for example because an
// embedded file is missing. Callers of Run do not need this check, since the compiler reports the same errors.
func (w *Work) CheckLoads() error {
	for _, g := range w.groups {
		for _, u := range g.units {
			if problems := u.loadErrors(); len(problems) > 0 {
				output := strings.Join(problems, "\n")
				return &CompileError{Targets: w.describe([]*unit{u}), Dir: g.program.Dir, Output: output}
			}
		}
	}
	return nil
}

func (u *unit) loadErrors() (problems []string) {
	if u.root == nil {
		return nil
	}
	for _, p := range u.group.graph.Packages {
		if p.Error == nil {
			continue
		}
		isRoot := p.ImportPath == u.root.ImportPath
		onlyTests := u.program.Test && len(p.GoFiles) == 0
		if isRoot && !onlyTests || slices.Contains(u.root.Deps, p.ImportPath) {
			problems = append(problems, cmp.Or(p.Error.Pos, p.ImportPath)+": "+p.Error.Err)
		}
	}
	return problems
}
