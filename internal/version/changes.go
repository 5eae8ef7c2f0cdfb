package version

import (
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"os"
	"path/filepath"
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

// ReadHistory returns the commits between the previous release and a tagged commit. If the tag is a final version,
// prereleases do not count as the previous release.
func ReadHistory(ctx context.Context, dir, prefix, tag string, environ []string) (h History, err error) {
	const most = 300
	repo := checkout{dir: dir, environ: environ}
	commits, err := repo.taggedCommits(ctx, prefix)
	if err != nil {
		return h, err
	}
	released := commits[tag] // the CI may have named a tag that was not fetched
	maps.DeleteFunc(commits, func(other, commit string) bool {
		_, proper := Parse(other)
		return commit == released || !proper || IsFinal(tag) && !IsFinal(other)
	})
	previous, err := repo.lastTag(ctx, "HEAD", commits)
	if err != nil {
		return h, err
	}
	span := "HEAD"
	if previous.name != "" {
		h.Since = prefix + previous.name
		span = "refs/tags/" + h.Since + "..HEAD"
	} else {
		shallow, _ := repo.output(ctx, "rev-parse", "--is-shallow-repository")
		h.Shallow = shallow == "true"
	}
	out, err := repo.output(ctx, "-c", "log.showSignature=false", "log", "--no-merges", "--encoding=UTF-8",
		"--format=%H %s", fmt.Sprint("--max-count=", most+1), span, "--")
	for line := range strings.Lines(out) {
		hash, subject, _ := strings.Cut(strings.TrimSpace(line), " ")
		h.Commits = append(h.Commits, Commit{Hash: hash[:min(len(hash), shortHash)], Subject: subject})
	}
	h.More = len(h.Commits) > most
	h.Commits = h.Commits[:min(len(h.Commits), most)]
	return h, err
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
