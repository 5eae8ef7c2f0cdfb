package config

import (
	"cmp"
	"context"
	"errors"
	"regexp"
	"strings"

	"github.com/viaduct-build/viaduct/internal/version"
)

// Branch is empty on a tag and on a pull request.
func (s scope) Branch() (string, error) {
	g, err := s.project.git()
	return cmp.Or(s.supposedBranch, g.CurrentBranch()), err
}

var unsafeInTag = regexp.MustCompile(`[^a-zA-Z0-9._-]+`)

// tagSafe makes any text a legal tag, and leaves one that is legal as it is.
func tagSafe(s string) string {
	const longest = 128
	safe := unsafeInTag.ReplaceAllString(s, "-")
	if strings.HasPrefix(safe, "-") || strings.HasPrefix(safe, ".") {
		safe = "_" + safe[1:]
	}
	return safe[:min(len(safe), longest)]
}

// expandName is expand for a tag or a marker. It returns "" for one with a hole where the branch would be.
func (s scope) expandName(t text) (string, bool) {
	name, ok := s.expand(t)
	if ok && s.skipsForNoBranch(t, name) {
		return "", true
	}
	return strings.TrimSpace(name), ok
}

// skipsForNoBranch reports, and warns, if a template has given a value with a hole where the branch would be.
func (s scope) skipsForNoBranch(t text, value string) bool {
	if !strings.Contains(t.Value, ".Branch") {
		return false
	}
	if branch, _ := s.Branch(); branch != "" {
		return false
	}
	// One digit passes through every function unchanged, so two such branches differ just where the hole is.
	// A template that provides for no branch gives something else.
	s.supposedBranch = "1"
	one, err := s.try(t.Value)
	s.supposedBranch = "2"
	two, _ := s.try(t.Value)
	if err != nil || one == two || len(one) != len(two) {
		return false
	}
	var withHole []byte
	for i := range len(one) {
		if one[i] == two[i] {
			withHole = append(withHole, one[i])
		}
	}
	if strings.TrimSpace(string(withHole)) != strings.TrimSpace(value) {
		return false
	}
	s.project.warn(t.At, "%q is skipped, since .Branch is empty on a tag, a pull request or a detached HEAD", t.Value)
	return true
}

// What git takes, less the rare. A pattern would seem to work, and match nothing.
var branchPattern = regexp.MustCompile(`^[^-/\s~^:?*\[\\][^\s~^:?*\[\\]*$`)

// branchOf returns the branch that a name belongs to, if any. It reports false for a name that is to be left out.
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

// addBranches asks git about each branch that a name belongs to.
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
		namesNow := p.options.Push && !plan.Partial // else another shard may know
		switch {
		case errors.As(err, new(*version.UnknownBranch)) && !namesNow:
			p.warn(Position{}, "%v", err)
		case err != nil:
			p.problems.Add(Position{}, "%v", err)
		default:
			spec.IsOn[branch] = on
		}
		if err == nil && !on && g.CurrentBranch() == branch {
			const unpushed = "origin/%s lacks this commit, so it moves none of that branch's names; push it first"
			p.warn(Position{}, unpushed, branch)
		}
	}
}
