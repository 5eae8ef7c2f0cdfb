package version

import (
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// History is the commits that a release adds, newest first.
type History struct {
	Since   string // the previous release's tag, if there is one
	Commits []Commit
	More    bool // there are more than were read
	Shallow bool // the clone ends before the previous release
}

// Commit is one line of a History.
type Commit struct{ Hash, Subject string }

// Span says which commits a History has.
type Span struct {
	Prefix  string   // of the git tags that count
	Version string   // of the commit that is checked out, as its tag spells it
	Paths   []string // git's pathspecs, if only some files count
	Exclude []*regexp.Regexp
}

// ReadHistory returns the commits that the previous release lacks.
func ReadHistory(ctx context.Context, dir string, span Span, environ []string) (h History, err error) {
	const mostListed, mostRead = 300, 10_000
	repo := checkout{dir: dir, environ: environ}
	previous, err := repo.previousRelease(ctx, span)
	if err != nil {
		return h, err
	}
	commits := "HEAD"
	if previous != "" {
		h.Since = span.Prefix + previous
		commits = "refs/tags/" + h.Since + "..HEAD"
	}
	if shallow, _ := repo.output(ctx, "rev-parse", "--is-shallow-repository"); shallow == "true" {
		h.Shallow = previous == "" || repo.do(ctx, "merge-base", "refs/tags/"+h.Since, "HEAD") != nil
	}
	args := []string{"-c", "log.showSignature=false", "-c", "log.follow=false", "log", "--no-merges", "--full-history",
		"--encoding=UTF-8", "--format=%H %s", fmt.Sprint("--max-count=", mostRead), commits, "--"}
	out, err := repo.output(ctx, append(args, span.Paths...)...)
	for line := range strings.Lines(out) {
		hash, subject, _ := strings.Cut(strings.TrimSpace(line), " ")
		if !slices.ContainsFunc(span.Exclude, func(re *regexp.Regexp) bool { return re.MatchString(subject) }) {
			h.Commits = append(h.Commits, Commit{Hash: hash[:min(len(hash), shortHash)], Subject: subject})
		}
	}
	h.More = len(h.Commits) > mostListed || strings.Count(out, "\n")+1 == mostRead
	h.Commits = h.Commits[:min(len(h.Commits), mostListed)]
	return h, err
}

// previousRelease returns the highest tag below a version, whether or not it is an ancestor. For a final version,
// prereleases do not count. A version that has no order goes by the history.
func (c checkout) previousRelease(ctx context.Context, span Span) (string, error) {
	commits, err := c.taggedCommits(ctx, span.Prefix)
	if err != nil {
		return "", err
	}
	released := commits[span.Version]
	ours, isOrdered := Parse(span.Version)
	maps.DeleteFunc(commits, func(tag, commit string) bool {
		theirs, isProper := Parse(tag)
		isMoving := isShortFor(tag, span.Version) && commit == released // as v1.2 follows each v1.2.x
		return !isProper || isMoving || isOrdered && theirs.Compare(ours) >= 0 || IsFinal(span.Version) && !IsFinal(tag)
	})
	if !isOrdered || len(commits) == 0 {
		previous, err := c.lastTag(ctx, "HEAD", commits)
		return previous.name, err
	}
	return slices.MaxFunc(slices.Sorted(maps.Keys(commits)), compareHeights), nil
}

// ModulesOf returns the folder of each Go module that git tracks in a checkout, from its top.
func ModulesOf(ctx context.Context, root string, environ []string) (folders []string, err error) {
	out, err := checkout{dir: root, environ: environ}.output(ctx, "ls-files", "-z", "--", ":(glob)**/go.mod")
	for name := range strings.FieldsFuncSeq(out, func(r rune) bool { return r == 0 }) {
		folders = append(folders, path.Dir(name))
	}
	return folders, err
}

// Edits holds a hash of each tracked file that differs from the commit.
type Edits map[string][sha256.Size]byte

// ReadEdits returns the tracked files that differ from the commit. Outside git, the result is empty.
func ReadEdits(ctx context.Context, dir string, environ []string) (Edits, error) {
	edits := Edits{}
	root, inGit := CheckoutRoot(dir)
	if !inGit {
		return edits, nil
	}
	var out strings.Builder
	repo := checkout{dir: dir, environ: environ}
	err := repo.run(ctx, &out, "status", "--porcelain", "-z", "--no-renames", "--untracked-files=no", editsInSubmodules)
	for entry := range strings.FieldsFuncSeq(out.String(), func(r rune) bool { return r == 0 }) {
		name := entry[len("XY "):]
		content, _ := os.ReadFile(filepath.Join(root, name)) // it may have been deleted
		edits[name] = sha256.Sum256(content)
	}
	return edits, err
}

// Since returns the files that have changed since an earlier call of ReadEdits.
func (e Edits) Since(earlier Edits) (names []string) {
	for _, edits := range []Edits{e, earlier} {
		for name := range edits {
			if e[name] != earlier[name] {
				names = append(names, name)
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
