package record

import "github.com/viaduct-build/viaduct/internal/version"

// GitTagged says whether a version had a git tag. It is empty in older records, and for a build outside git.
type GitTagged string

// The answers.
const (
	GitTagYes GitTagged = "yes"
	GitTagNo  GitTagged = "no"
)

// Or returns what two runs of one version know together. One run that saw the tag is enough. A run that did not see it
// settles nothing for a run that does not say.
func (g GitTagged) Or(other GitTagged) GitTagged {
	switch {
	case g == GitTagYes || other == GitTagYes:
		return GitTagYes
	case g == other:
		return g
	}
	return ""
}

// MayHaveHadGitTag reports false only if the version is known to have had no git tag. A record that does not say is
// judged by its version: a tag is not dirty, and does not hold its own commit's hash.
func (r *Release) MayHaveHadGitTag() bool {
	if r.Page() != nil {
		return true
	}
	if r.GitTagged == "" {
		return !version.Mutable(r.Version) && !r.isCommitIn(r.Version)
	}
	return r.GitTagged != GitTagNo
}
