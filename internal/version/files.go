package version

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/viaduct-build/viaduct/internal/sys/disk"
)

// FileState is git's view of a file. A higher state is further from being committed.
type FileState int

// The states.
const (
	Outside       FileState = iota // outside the checkout, or there is no checkout
	Tracked                        // whether or not "git status" shows edits
	Ignored                        // listed in a .gitignore file, or inside .git
	IgnoredByUser                  // only by this user's settings: core.excludesFile, or .git/info/exclude
	Uncommitted                    // neither tracked nor ignored, or edited while hidden from "git status"
)

// Files tells the states of the files in a checkout and in its submodules.
type Files struct {
	repo  checkout // its dir is the top folder, with symlinks resolved, or "" outside git
	index func() (gitIndex, error)
	rules map[string]bool // the .gitignore files that decided a result of States
}

// gitIndex is what git tracks, by real path.
type gitIndex struct {
	plain      map[string]bool
	links      map[string]bool
	unwatched  map[string]string // the object of each file that is marked assume-unchanged or skip-worktree
	submodules map[string]*Files
}

// OpenFiles returns the files of the checkout that holds dir. Git does not run until a method needs it.
func OpenFiles(ctx context.Context, dir string, environ []string) *Files {
	f := &Files{repo: checkout{dir: dir, environ: environ}}
	f.index = sync.OnceValues(func() (gitIndex, error) { return f.readIndex(ctx) })
	return f
}

func (f *Files) readIndex(ctx context.Context) (gitIndex, error) {
	index := gitIndex{
		plain:      map[string]bool{},
		links:      map[string]bool{},
		unwatched:  map[string]string{},
		submodules: map[string]*Files{},
	}
	if !inCheckout(f.repo.dir, f.repo.environ) {
		f.repo.dir = ""
		return index, nil
	}
	top, err := f.repo.output(ctx, "rev-parse", "--show-toplevel")
	if err != nil {
		return index, err
	}
	f.repo.dir = disk.Real(filepath.FromSlash(top))
	entries, err := f.repo.fields(ctx, nil, "ls-files", "-z", "--stage", "-v")
	for _, entry := range entries {
		about, name, _ := strings.Cut(entry, "\t")
		fields := strings.Fields(about)
		mark, mode, object := fields[0], fields[1], fields[2]
		name = filepath.Join(f.repo.dir, name)
		switch {
		case mode == "160000":
			index.submodules[name] = OpenFiles(ctx, name, withoutGitDir(f.repo.environ))
		case mode == "120000":
			index.links[name] = true
		case mark != "H" && mark != "M":
			index.unwatched[name] = object
		default:
			index.plain[name] = true
		}
	}
	return index, err
}

// withoutGitDir leaves out the variables that tie git to one repository, which git sets for its hooks.
func withoutGitDir(environ []string) []string {
	return slices.DeleteFunc(slices.Clone(environ), func(setting string) bool {
		name, _, _ := strings.Cut(setting, "=")
		return name == "GIT_DIR" || name == "GIT_WORK_TREE" || name == "GIT_INDEX_FILE"
	})
}

// Load reads git's index now, so that the first call of States need not wait for it.
func (f *Files) Load() { _, _ = f.index() } // States returns the error

// IsEmptySubmodule reports whether a folder is a submodule that has not been checked out.
func (f *Files) IsEmptySubmodule(dir string) bool {
	index, _ := f.index() // States returns the error
	dir = disk.Real(dir)
	for root, submodule := range index.submodules {
		if root == dir {
			entries, _ := os.ReadDir(dir)
			return len(entries) == 0
		}
		if disk.Within(root, dir) {
			return submodule.IsEmptySubmodule(dir)
		}
	}
	return false
}

// States returns the state of each file, given its absolute path.
// If the path goes through symlinks, the result is the highest state among the symlinks and the file.
func (f *Files) States(ctx context.Context, names []string) ([]FileState, error) {
	index, err := f.index()
	states := make([]FileState, len(names))
	if err != nil || f.repo.dir == "" {
		return states, err
	}
	var steps []string
	var owners []int
	folders := map[string][]string{}
	for i, name := range names {
		if index.plain[name] {
			states[i] = Tracked
			continue
		}
		route := stepsTo(name, folders)
		if info, err := os.Stat(name); err == nil && info.IsDir() { // a link to a folder, which has no state
			route = route[:len(route)-1]
		}
		for _, step := range route {
			steps = append(steps, step)
			owners = append(owners, i)
		}
	}
	found, err := f.statesOfReal(ctx, steps)
	for i, step := range steps {
		states[owners[i]] = max(states[owners[i]], found[step])
	}
	return states, err
}

// stepsTo returns the location of each symlink in a path, followed by the location of the file itself. known caches the
// results.
func stepsTo(name string, known map[string][]string) []string {
	if steps, ok := known[name]; ok {
		return steps
	}
	if filepath.Dir(name) == name {
		return []string{name}
	}
	steps := slices.Clone(stepsTo(filepath.Dir(name), known))
	last := len(steps) - 1
	steps[last] = filepath.Join(steps[last], filepath.Base(name))
	if info, err := os.Lstat(steps[last]); err == nil && info.Mode()&os.ModeSymlink != 0 {
		steps = append(steps, disk.Real(steps[last]))
	}
	known[name] = steps
	return steps
}

// statesOfReal returns the states of paths whose folders hold no symlink.
func (f *Files) statesOfReal(ctx context.Context, names []string) (map[string]FileState, error) {
	index, err := f.index()
	if err != nil {
		return nil, err
	}
	if f.rules == nil {
		f.rules = map[string]bool{}
	}
	states := map[string]FileState{}
	inSubmodules := map[*Files][]string{}
	var others, unwatched []string
	for _, name := range names {
		rel, _ := filepath.Rel(f.repo.dir, name)
		submodule := index.submoduleOf(name)
		switch {
		case !filepath.IsLocal(rel) || rel == ".":
		case index.plain[name] || index.links[name]:
			states[name] = Tracked
		case index.unwatched[name] != "" && !exists(name): // AbsentBelow reports it
			states[name] = Tracked
		case index.unwatched[name] != "":
			unwatched = append(unwatched, name)
		case slices.Contains(strings.Split(filepath.ToSlash(rel), "/"), ".git"):
			states[name] = Ignored
		case submodule != nil:
			inSubmodules[submodule] = append(inSubmodules[submodule], name)
		default:
			others = append(others, name)
		}
	}
	for submodule, inside := range inSubmodules {
		if err := submodule.addAsSubmodule(ctx, states, inside); err != nil {
			return nil, err
		}
	}
	return states, errors.Join(f.addUntracked(ctx, states, others), f.addUnwatched(ctx, states, unwatched))
}

func (index gitIndex) submoduleOf(name string) *Files {
	for dir := filepath.Dir(name); len(index.submodules) > 0 && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if submodule := index.submodules[dir]; submodule != nil {
			return submodule
		}
	}
	return nil
}

func (f *Files) addAsSubmodule(ctx context.Context, states map[string]FileState, names []string) error {
	if _, err := os.Lstat(filepath.Join(f.repo.dir, ".git")); err != nil { // copied in, so there is no git to ask
		for _, name := range names {
			states[name] = Tracked
		}
		return nil
	}
	found, err := f.statesOfReal(ctx, names)
	for name, state := range found {
		states[name] = state
	}
	return err
}

func (f *Files) addUntracked(ctx context.Context, states map[string]FileState, names []string) error {
	if len(names) == 0 {
		return nil
	}
	answers, err := f.repo.fields(ctx, names,
		"check-ignore", "-z", "--stdin", "--no-index", "--verbose", "--non-matching")
	if exit, ok := errors.AsType[*exec.ExitError](err); err != nil && (!ok || exit.ExitCode() != 1) { // 1: none ignored
		return err
	}
	for _, name := range names {
		states[name] = Uncommitted
	}
	for answer := range slices.Chunk(answers, 4) {
		source, pattern, name := answer[0], answer[2], answer[3]
		switch {
		case pattern == "" || strings.HasPrefix(pattern, "!"):
		case path.Base(source) == ".gitignore" && filepath.IsLocal(source):
			states[name] = Ignored
			if rules := filepath.Join(f.repo.dir, source); !f.rules[rules] && exists(name) {
				f.rules[rules] = true
			}
		default:
			states[name] = IgnoredByUser
		}
	}
	return nil
}

func (f *Files) addUnwatched(ctx context.Context, states map[string]FileState, names []string) error {
	if len(names) == 0 {
		return nil
	}
	index, _ := f.index() // it has been read
	repo := f.repo
	repo.stdin = strings.NewReader(strings.Join(names, "\n") + "\n")
	objects, err := repo.output(ctx, "hash-object", "--stdin-paths")
	for i, object := range strings.Fields(objects) {
		states[names[i]] = Tracked
		if object != index.unwatched[names[i]] {
			states[names[i]] = Uncommitted
		}
	}
	return err
}

// fields runs a command whose input and output are lists, in which a zero byte ends each item.
func (c checkout) fields(ctx context.Context, input []string, args ...string) ([]string, error) {
	if input != nil {
		c.stdin = strings.NewReader(strings.Join(input, "\x00") + "\x00")
	}
	var out strings.Builder
	err := c.run(ctx, &out, args...)
	items := strings.Split(out.String(), "\x00")
	return items[:len(items)-1], err
}
