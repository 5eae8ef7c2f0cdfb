package config

import (
	"cmp"
	"context"
	"errors"
	"regexp"
	"strings"

	"github.com/viaduct-build/viaduct/internal/version"
)

// Branch returns the branch that is being built. It is empty for a git tag and for a pull request.
func (s scope) Branch() (string, error) {
	g, err := s.project.git()
	return cmp.Or(s.supposedBranch, g.CurrentBranch()), err
}

var unsafeInTag = regexp.MustCompile(`[^a-zA-Z0-9._-]+`)

// tagSafe turns any text into a legal image tag. A legal tag is returned unchanged.
func tagSafe(s string) string {
	const longest = 128
	safe := unsafeInTag.ReplaceAllString(s, "-")
	if strings.HasPrefix(safe, "-") || strings.HasPrefix(safe, ".") {
		safe = "_" + safe[1:]
	}
	return safe[:min(len(safe), longest)]
}

// expandName expands the name of a tag or a marker. It returns "" if the name needs .Branch and there is no branch.
func (s scope) expandName(t text) (string, bool) {
	name, ok := s.expand(t)
	if ok && s.skipsForNoBranch(t, name) {
		return "", true
	}
	return strings.TrimSpace(name), ok
}

// skipsForNoBranch reports whether value is incomplete because the template printed an empty .Branch, as when
// "{{.Branch}}-latest" gives "-latest". If so, it also adds a warning.
func (s scope) skipsForNoBranch(t text, value string) bool {
	if !strings.Contains(t.Value, ".Branch") {
		return false
	}
	if branch, _ := s.Branch(); branch != "" {
		return false
	}
	// Expand the template for the branches "1" and "2". No template function changes a digit, so the results differ
	// exactly where the branch is printed. If value equals the rest, the template has no fallback for an empty branch.
	s.supposedBranch = "1"
	one, err := s.try(t.Value)
	s.supposedBranch = "2"
	two, _ := s.try(t.Value)
	if err != nil || one == two || len(one) != len(two) {
		return false
	}
	var withoutBranch []byte
	for i := range len(one) {
		if one[i] == two[i] {
			withoutBranch = append(withoutBranch, one[i])
		}
	}
	if strings.TrimSpace(string(withoutBranch)) != strings.TrimSpace(value) {
		return false
	}
	s.project.warn(t.At, "%q is skipped, since .Branch is empty on a tag, a pull request or a detached HEAD", t.Value)
	return true
}

// branchPattern matches git's branch names, apart from git's rarer rules. It refuses a glob such as release-*, which
// would seem to work but match no branch.
var branchPattern = regexp.MustCompile(`^[^-/\s~^:?*\[\\][^\s~^:?*\[\\]*$`)

// branchOf expands the "branch" key of a tag or a marker. It returns "" if the key is absent, and false if the tag or
// marker must be skipped.
func (s scope) branchOf(t text) (string, bool) {
	if !t.set() {
		return "", true
	}
	branch, ok := s.expandName(t)
	if !ok || branch == "" && strings.Contains(t.Value, ".Branch") {
		return "", false
	}
	isRef := strings.HasPrefix(branch, "refs/") || strings.HasPrefix(branch, "origin/")
	if isRef || !branchPattern.MatchString(branch) {
		s.problem(t.At, "%q is not the name of one branch, such as main or release-1.30", branch)
		return "", false
	}
	return branch, true
}

// addBranches asks git whether the commit is on each branch that a tag or a marker is restricted to.
func (p *Project) addBranches(ctx context.Context, plan *Plan) {
	spec := &plan.Release
	if len(p.tagBranches) > 0 {
		spec.TagBranches = p.tagBranches
	}
	g, err := p.git()
	if err != nil || len(plan.TrialTags) > 0 {
		return
	}
	if p.settings.Markers == nil && !spec.Preview {
		spec.OffDefault, err = g.OffDefaultBranch(ctx, p.Dir, p.options.Environ)
	}
	if err == nil && len(spec.NamedBranches()) > 0 && g.Commit != "" {
		spec.Generation, err = version.Generation(ctx, p.Dir, g.Commit, p.options.Environ)
	}
	if err != nil {
		p.problems.Add(Position{}, "%v", err)
	}
	if len(spec.NamedBranches()) == 0 {
		return
	}
	spec.IsOn = map[string]bool{}
	for _, branch := range spec.NamedBranches() {
		on, err := g.IsOn(ctx, p.Dir, branch, p.options.Environ)
		mustKnow := p.options.Push && !plan.Partial // in a sharded release, another shard may know
		switch {
		case errors.As(err, new(*version.UnknownBranch)) && !mustKnow:
			p.warn(Position{}, "%v", err)
		case err != nil:
			p.problems.Add(Position{}, "%v", err)
		default:
			spec.IsOn[branch] = on
		}
		if err == nil && !on && g.CurrentBranch() == branch {
			const unpushed = "origin/%s lacks this commit, so the tags and markers of that branch do not move; " +
				"push the commit first"
			p.warn(Position{}, unpushed, branch)
		}
	}
}
