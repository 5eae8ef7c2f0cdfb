package version_test

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"

	. "github.com/viaduct-build/viaduct/internal/test/testenv"
	"github.com/viaduct-build/viaduct/internal/version"
)

func (r repo) checkStates(want map[string]version.FileState) {
	r.t.Helper()
	names := slices.Sorted(maps.Keys(want))
	var paths []string
	for _, name := range names {
		paths = append(paths, filepath.Join(r.dir, name))
	}
	states := Must(version.OpenFiles(r.t.Context(), r.dir, r.environ).States(r.t.Context(), paths))
	for i, name := range names {
		Equal(r.t, name, states[i], want[name])
	}
}

func TestFileStates(t *testing.T) {
	r := newRepo(t)
	global := filepath.Join(t.TempDir(), ".gitignore")
	Write(t, filepath.Dir(global), Files{".gitignore": ".DS_Store\n*.log\n"})
	Write(t, r.dir, Files{
		".gitignore": "*.log\n!kept.log\nmade/\n", ".git/info/exclude": "mine\n",
		"src/a b*ü": "", "forced.log": "", "hidden": "old", "sparse": "", "made/x": "",
	})
	link := func(target, name string) { Check(t, os.Symlink(target, filepath.Join(r.dir, name))) }
	link("src", "linked")
	link("made/x", "to-made")
	r.git("config core.excludesFile "+global, "add -A", "add -f forced.log", "commit -q -m files",
		"update-index --assume-unchanged hidden", "update-index --skip-worktree sparse")
	Write(t, r.dir, Files{"hidden": "new", "a.log": "", "kept.log": "", "mine": "", ".DS_Store": "", "new": ""})
	link("src", "new-link")
	r.checkStates(map[string]version.FileState{
		"src/a b*ü":      version.Tracked,
		"forced.log":     version.Tracked,
		"sparse":         version.Tracked,
		"linked":         version.Tracked,
		"linked/a b*ü":   version.Tracked,
		"new-link/a b*ü": version.Uncommitted,
		"hidden":         version.Uncommitted,
		"new":            version.Uncommitted,
		"kept.log":       version.Uncommitted,
		"a.log":          version.Ignored,
		"made/x":         version.Ignored,
		"to-made":        version.Ignored,
		".git/config":    version.Ignored,
		"mine":           version.IgnoredByUser,
		".DS_Store":      version.IgnoredByUser,
		"../beside":      version.Outside,
	})
	r.dir = t.TempDir()
	r.checkStates(map[string]version.FileState{"no-git": version.Outside})
}

func TestFilesOfASubmodule(t *testing.T) {
	inner, r := newRepo(t), newRepo(t)
	Write(t, inner.dir, Files{"a": "", ".gitignore": ".env\n"})
	inner.git("add -A", "commit -q -m files")
	r.git("-c protocol.file.allow=always submodule add -q "+inner.dir+" sub",
		"config -f .gitmodules submodule.sub.ignore dirty", "add -A", "commit -q -m sub")
	Write(t, r.dir, Files{"sub/.env": "", "sub/new": ""})
	r.checkStates(map[string]version.FileState{
		"sub/a":    version.Tracked,
		"sub/.env": version.Ignored,
		"sub/new":  version.Uncommitted,
	})
	Equal(t, "dirty with untracked files", r.read("").Dirty, false)
	Write(t, r.dir, Files{"sub/a": "edited"})
	Equal(t, "dirty with an edit that .gitmodules hides", r.read("").Dirty, true)

	isEmpty := func() bool {
		return version.OpenFiles(t.Context(), r.dir, r.environ).IsEmptySubmodule(filepath.Join(r.dir, "sub"))
	}
	Equal(t, "empty while it is checked out", isEmpty(), false)
	r.git("submodule deinit -q -f sub")
	Equal(t, "empty", isEmpty(), true)
}
