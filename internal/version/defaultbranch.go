package version

import (
	"context"
	"slices"
	"strings"
)

// OffDefaultBranch returns the repository's default branch if the commit is known not to be on that branch. Otherwise
// it returns "".
func (g Git) OffDefaultBranch(ctx context.Context, dir string, environ []string) (string, error) {
	repo := checkout{dir: dir, environ: environ}
	branch := ciVariables(environ).defaultBranch()
	if branch == "" && g.Commit != "" {
		var err error
		branch, err = repo.defaultBranch(ctx)
		if err != nil {
			return "", err
		}
	}
	isCheckedOut := g.Branch == branch && g.Run.Branch == ""
	if branch == "" || g.Run.Branch == branch || isCheckedOut {
		return "", nil
	}
	var isKnown bool
	if g.Commit != "" {
		holds, isSure, err := repo.branchHolds(ctx, branch, g.Commit)
		if err != nil || holds {
			return "", err
		}
		isKnown = isSure
	}
	// Without the history, only a build of another branch is known to be off the default branch.
	// A tag's commit may be on any branch.
	if isKnown || g.CurrentBranch() != "" {
		return branch, nil
	}
	return "", nil
}

// defaultBranch returns the branch that origin/HEAD names, else main or master, else "".
func (c checkout) defaultBranch(ctx context.Context) (string, error) {
	candidates := []string{
		"refs/remotes/origin/main", "refs/remotes/origin/master", "refs/heads/main", "refs/heads/master",
	}
	args := []string{"for-each-ref", "--format=%(refname) %(symref)", "refs/remotes/origin/HEAD"}
	out, err := c.output(ctx, append(args, candidates...)...)
	if err != nil {
		return "", err
	}
	refs := strings.Fields(out)
	if i := slices.Index(refs, "refs/remotes/origin/HEAD"); i >= 0 && i+1 < len(refs) {
		return below("refs/remotes/origin/", refs[i+1]), nil
	}
	for _, ref := range candidates {
		if slices.Contains(refs, ref) {
			return ref[strings.LastIndexByte(ref, '/')+1:], nil
		}
	}
	return "", nil
}

// branchHolds reports whether a commit is in the history of a branch, here or at origin.
// isSure is false where the clone lacks the branch, or a part of its history.
func (c checkout) branchHolds(ctx context.Context, branch, commit string) (holds, isSure bool, err error) {
	refs := []string{"refs/remotes/origin/" + branch, "refs/heads/" + branch}
	holders, err := c.output(ctx, append([]string{"for-each-ref", "--contains", commit}, refs...)...)
	if err != nil || holders != "" {
		return true, true, err
	}
	existing, err := c.output(ctx, append([]string{"for-each-ref"}, refs...)...)
	if err != nil || existing == "" {
		return false, false, err
	}
	shallow, err := c.output(ctx, "rev-parse", "--is-shallow-repository")
	return false, shallow == "false", err
}
