package produce

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/viaduct-build/viaduct/internal/config"
	"github.com/viaduct-build/viaduct/internal/store/owned"
	"github.com/viaduct-build/viaduct/internal/sys/disk"
	"github.com/viaduct-build/viaduct/internal/sys/process"
	"github.com/viaduct-build/viaduct/internal/version"
)

// goEnviron returns the environment of the go command.
//
// With -buildvcs, go stamps a program as modified if "git status" lists any file, even a file that Viaduct wrote. So if
// git lists only Viaduct's files, the environment tells git to list no untracked files. This also covers the files that
// this run will write later, and it changes none of the user's files or settings.
func goEnviron(ctx context.Context, plan *config.Plan, o Options) []string {
	roots := stampedCheckouts(plan)
	if len(roots) == 0 {
		return o.Environ
	}
	ours := ownFiles{paths: append(plan.Written(), disk.Real(o.Cache.Dir())), outputs: map[string]*owned.Set{}}
	for _, root := range roots {
		if !isCleanWithout(ctx, root, ours, o.Environ) {
			return o.Environ
		}
	}
	count, _ := strconv.Atoi(process.Getenv(o.Environ, "GIT_CONFIG_COUNT")) // unset is zero
	return append(slices.Clip(o.Environ),
		fmt.Sprintf("GIT_CONFIG_COUNT=%d", count+1),
		fmt.Sprintf("GIT_CONFIG_KEY_%d=status.showUntrackedFiles", count),
		fmt.Sprintf("GIT_CONFIG_VALUE_%d=no", count),
	)
}

func setsBuildVCS(p config.Program) bool {
	return slices.ContainsFunc(p.Flags, func(flag string) bool { return strings.Contains(flag, "-buildvcs") })
}

// stampedCheckouts returns the git checkouts whose state go may stamp into a program.
func stampedCheckouts(plan *config.Plan) (roots []string) {
	for _, t := range plan.Compiled() {
		for _, p := range t.Programs {
			if t.Toolchain != nil || !setsBuildVCS(p) { // a worker receives none of Viaduct's own files
				continue
			}
			if root, ok := version.CheckoutRoot(disk.Real(p.Dir)); ok && !slices.Contains(roots, root) {
				roots = append(roots, root)
			}
		}
	}
	return roots
}

// isCleanWithout reports whether "git status" lists only untracked files that Viaduct wrote.
func isCleanWithout(ctx context.Context, root string, ours ownFiles, environ []string) bool {
	cmd := process.Command(ctx, "git", "--no-optional-locks", "status", "--porcelain", "-z", "--untracked-files=all")
	cmd.Dir = root
	cmd.Env = environ
	status, err := cmd.Output()
	if err != nil {
		return false // go meets the same failure, and reports it
	}
	for entry := range strings.FieldsFuncSeq(string(status), func(r rune) bool { return r == 0 }) {
		name, isUntracked := strings.CutPrefix(entry, "?? ")
		if !isUntracked || !ours.has(root, filepath.Join(root, name)) {
			return false
		}
	}
	return true
}

// ownFiles tells the files that Viaduct has written from the user's.
type ownFiles struct {
	paths   []string              // files and folders that Viaduct alone writes
	outputs map[string]*owned.Set // by folder; nil for a folder that holds no run's output
}

func (o ownFiles) has(root, file string) bool {
	if slices.ContainsFunc(o.paths, func(path string) bool { return disk.Within(path, file) }) {
		return true
	}
	// Other runs may have had other output folders.
	for dir := file; dir != root; {
		dir = filepath.Dir(dir)
		set, known := o.outputs[dir]
		if !known && owned.IsOutput(dir) {
			set = owned.In(dir)
		}
		o.outputs[dir] = set
		if set != nil && set.Has(file) {
			return true
		}
	}
	return false
}
