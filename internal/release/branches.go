package release

import (
	"maps"
	"slices"

	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/sys/progress"
)

// onItsBranches removes the names that belong to a branch which the commit is not on, and reports each.
func onItsBranches(spec record.Spec, log *progress.Log) record.Spec {
	kept := spec.OnItsBranches()
	for _, tag := range slices.Sorted(maps.Keys(spec.TagBranches)) {
		if branch := spec.TagBranches[tag]; !spec.IsOn[branch] {
			log.Once("left the tag %s alone: only commits on %s move it", tag, branch)
		}
	}
	for _, m := range kept.OffBranch {
		log.Once("left %s alone: only commits on %s move it", m.Name, m.Branch)
	}
	for _, g := range spec.GitRepos {
		for _, f := range g.Files {
			if f.Branch != "" && !spec.IsOn[f.Branch] {
				log.Once("left %s alone: only commits on %s move it", g.Show(f), f.Branch)
			}
		}
	}
	return kept
}
