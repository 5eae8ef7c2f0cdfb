package version

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/viaduct-build/viaduct/internal/sys/disk"
	"github.com/viaduct-build/viaduct/internal/sys/process"
)

// Location is a path in a checkout.
type Location struct {
	Root  string // the top of the checkout
	Below string // the path from there
}

// Locate finds the checkout that holds a path. The empty path is the current folder.
func Locate(path string) (Location, error) {
	abs, err := filepath.Abs(path)
	if err != nil {
		return Location{}, err
	}
	abs = disk.Real(abs)
	root, found := CheckoutRoot(abs)
	if !found {
		return Location{}, fmt.Errorf("%s is not in a git checkout", abs)
	}
	below, err := filepath.Rel(root, abs)
	return Location{Root: root, Below: below}, err
}

// WithoutCheckout removes the variables that tie git to one checkout, as they are set in a hook. With them, a command
// that is meant for a clone would change the user's own checkout.
func WithoutCheckout(environ []string) []string {
	ties := []string{"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY"}
	return slices.DeleteFunc(slices.Clone(environ), func(setting string) bool {
		name, _, _ := strings.Cut(setting, "=")
		return slices.Contains(ties, name)
	})
}

// IsExactly reports whether a checkout is at a commit, with all its submodules, no change and no untracked file.
func IsExactly(ctx context.Context, root, commit string, environ []string) (bool, error) {
	repo := checkout{dir: root, environ: environ}
	status, err := repo.output(ctx,
		"status", "--porcelain=v2", "--branch", "--untracked-files=normal", "--ignore-submodules=none")
	if err != nil {
		return false, err
	}
	for line := range strings.Lines(status) {
		if !strings.HasPrefix(line, "#") {
			return false, nil
		}
	}
	if !strings.Contains(status, "# branch.oid "+commit+"\n") {
		return false, nil
	}
	// git reports no change to a file that is marked assume-unchanged or skip-worktree, as in a sparse checkout.
	files, err := repo.fields(ctx, nil, "ls-files", "-z", "-v", "--recurse-submodules")
	isUnwatched := func(entry string) bool { return !strings.HasPrefix(entry, "H ") }
	if err != nil || slices.ContainsFunc(files, isUnwatched) {
		return false, err
	}
	// git does not count a submodule that was never checked out as a change.
	submodules, err := repo.submodules(ctx)
	isMissing := func(s submodule) bool { return !isCheckedOut(filepath.Join(root, s.path)) }
	return !slices.ContainsFunc(submodules, isMissing), err
}

var commitPattern = regexp.MustCompile(`^([0-9a-f]{40}|[0-9a-f]{64})$`)

// CheckOut makes a new checkout of a commit, with its submodules, from the checkout at root. It changes nothing there.
func CheckOut(ctx context.Context, root, commit, to string, environ []string) error {
	if !commitPattern.MatchString(commit) { // it comes from a record, and must not be taken for a flag
		return fmt.Errorf("%q is not a commit's hash", commit)
	}
	from := checkout{dir: root, environ: environ}
	if from.do(ctx, "cat-file", "-e", commit+"^{commit}") != nil {
		return fmt.Errorf("%s lacks the commit %s; fetch it, as with \"git fetch origin %[2]s\"", root, commit)
	}
	if err := from.do(ctx, "clone", "--quiet", "--no-checkout", "--", root, to); err != nil {
		return err
	}
	clone := checkout{dir: to, environ: environ}
	if clone.do(ctx, "cat-file", "-e", commit+"^{commit}") != nil { // a shallow repository gives only its branches
		if err := clone.do(ctx, "fetch", "--quiet", "--update-shallow", "origin", commit); err != nil {
			return err
		}
	}
	if err := clone.do(ctx, "checkout", "--quiet", "--detach", commit); err != nil {
		return err
	}
	return clone.addSubmodules(ctx, from)
}

// addSubmodules takes each submodule from the other checkout if that has it, and else from the submodule's own URL.
func (c checkout) addSubmodules(ctx context.Context, from checkout) error {
	submodules, err := c.submodules(ctx)
	if err != nil {
		return err
	}
	for _, s := range submodules {
		if source := filepath.Join(from.dir, s.path); isCheckedOut(source) {
			err = c.copySubmodule(ctx, source, s)
		} else {
			err = c.fetchSubmodule(ctx, from, s)
		}
		if err != nil {
			return fmt.Errorf("the submodule %s: %w", s.path, err)
		}
	}
	return nil
}

func (c checkout) copySubmodule(ctx context.Context, source string, s submodule) error {
	if err := CheckOut(ctx, source, s.commit, filepath.Join(c.dir, s.path), c.environ); err != nil {
		return err
	}
	return c.do(ctx, "submodule", "--quiet", "init", "--", s.path) // git lists the files only of an active submodule
}

func (c checkout) fetchSubmodule(ctx context.Context, from checkout, s submodule) error {
	// A relative URL starts at the original's remote. Without one it starts at the original, which is ours already.
	if origin, err := from.output(ctx, "remote", "get-url", "origin"); err == nil {
		if err := c.do(ctx, "config", "--", "remote.origin.url", origin); err != nil {
			return err
		}
	}
	return c.do(ctx, "submodule", "--quiet", "update", "--init", "--recursive", "--", s.path)
}

type submodule struct{ path, commit string }

func (c checkout) submodules(ctx context.Context) (all []submodule, err error) {
	tree, err := c.output(ctx, "ls-tree", "-r", "-z", "HEAD")
	for entry := range strings.SplitSeq(tree, "\x00") {
		if rest, isSubmodule := strings.CutPrefix(entry, "160000 commit "); isSubmodule {
			commit, path, _ := strings.Cut(rest, "\t")
			all = append(all, submodule{path: path, commit: commit})
		}
	}
	return all, err
}

func isCheckedOut(dir string) bool {
	_, err := os.Lstat(filepath.Join(dir, ".git"))
	return err == nil
}

// do runs a git command for its effect.
func (c checkout) do(ctx context.Context, args ...string) error {
	var output bytes.Buffer
	cmd := process.Command(ctx, "git", args...)
	cmd.Dir = c.dir
	cmd.Env = c.environ
	cmd.Stderr = &output
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("git %s failed: %w\n  %s", args[0], err, process.Indent(output.String()))
	}
	return nil
}
