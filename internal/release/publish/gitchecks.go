package publish

import (
	"bytes"
	"context"
	"errors"
	"strings"

	"github.com/viaduct-build/viaduct/internal/forge/gitrepo"
	"github.com/viaduct-build/viaduct/internal/oci/verify"
	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/release/check"
	"github.com/viaduct-build/viaduct/internal/release/history"
	"github.com/viaduct-build/viaduct/internal/sys/parallel"
	"github.com/viaduct-build/viaduct/internal/version"
)

// checks reads the repository once, for all of its files.
func (d *gitRepo) checks(release *record.Release, _ check.Consumer) (all []check.Check) {
	var once parallel.Memo[string, map[string]error]
	for _, f := range d.wanted.Files {
		run := func(ctx context.Context) error {
			answers, err := once.Get("", func() (map[string]error, error) { return d.answers(ctx, release) })
			return errors.Join(err, answers[f.Path])
		}
		item := check.Item{Place: d.wanted.Address(), Kind: "gitFile", Name: f.Path}
		all = append(all, check.Check{Item: item, Run: run})
	}
	return all
}

func (d *gitRepo) answers(ctx context.Context, release *record.Release) (map[string]error, error) {
	answers := map[string]error{}
	return answers, d.use(ctx, func(clone *gitrepo.Clone) error {
		for _, f := range d.wanted.Files {
			content, err := clone.Read(ctx, clone.Tip, f.Path)
			if err != nil {
				return err
			}
			answers[f.Path] = checkGitFile(release, f, clone.Last(f.Path).Owner, content)
			if f.IsIndex {
				answers[f.Path] = checkIndex(ctx, clone, release, f)
			}
		}
		return nil
	})
}

func checkGitFile(release *record.Release, f record.GitFile, owner version.Release, content []byte) error {
	ours := bid{Release: release.Rank(), branch: f.Branch}
	order := ours.order()(ours.Release, owner)
	switch {
	case isTextOf(release, f, content):
		return nil
	case owner.Version != "" && (order == version.Older || order == version.Tied):
		return check.Note("it has moved on to " + owner.Version)
	case content == nil:
		return verify.Mismatchf("the file is missing")
	case owner.Version == release.Version:
		return verify.Mismatchf("the file has been changed since the release committed it")
	case owner.Version == "":
		return verify.Mismatchf("the file is that of no release")
	}
	return verify.Mismatchf("the file is that of %s", owner.Version)
}

func checkIndex(ctx context.Context, clone *gitrepo.Clone, release *record.Release, f record.GitFile) error {
	index, err := readIndex(ctx, clone, f)
	if err != nil {
		return err
	}
	switch l := listingOf(index, release); {
	case len(l.missing) > 0:
		return verify.Mismatchf("it does not list %s %s", l.missing[0].Name, l.missing[0].Version)
	case len(l.others) > 0:
		return verify.Mismatchf("it lists %s %s with another digest", l.others[0].Name, l.others[0].Version)
	}
	return nil
}

// Committed reads the git repositories of some releases, each once. It returns what they say of each release, by the
// key of its record.
func Committed(ctx context.Context, a Access, releases []history.Stored) (map[string]history.Committed, error) {
	users := map[string][]history.Stored{} // by address
	repos := map[string]record.GitRepo{}
	for _, release := range releases {
		for _, g := range release.AllGitRepos() {
			users[g.Address()] = append(users[g.Address()], release)
			repos[g.Address()] = g
		}
	}
	said := map[string]history.Committed{}
	for address, g := range repos {
		d := a.gitRepo(g)
		err := d.use(ctx, func(clone *gitrepo.Clone) error { return d.findNamed(ctx, clone, users[address], said) })
		if err == nil {
			continue
		}
		for _, release := range users[address] {
			said[release.Key] = history.Committed{Unread: err}
		}
	}
	return said, ctx.Err()
}

// findNamed goes by a file's text too, since a person may have put an earlier release's text back.
func (d *gitRepo) findNamed(
	ctx context.Context, clone *gitrepo.Clone, releases []history.Stored, said map[string]history.Committed,
) error {
	var contents parallel.Memo[string, []byte]
	for _, release := range releases {
		for _, f := range filesIn(release.Release, d.wanted.Address()) {
			content, err := contents.Get(f.Path, func() ([]byte, error) { return clone.Read(ctx, clone.Tip, f.Path) })
			if err != nil {
				return err
			}
			isOwner := content != nil && clone.Last(f.Path).Owner.Version == release.Version
			if isOwner || mentions(content, release.Release) {
				said[release.Key] = history.Committed{NamedBy: d.wanted.Show(f)}
			}
		}
	}
	return nil
}

func filesIn(release *record.Release, address string) (files []record.GitFile) {
	for _, g := range release.AllGitRepos() {
		if g.Address() == address {
			files = append(files, g.Files...)
		}
	}
	return files
}

func mentions(content []byte, release *record.Release) bool {
	for _, c := range release.Signed() {
		if bytes.Contains(content, []byte(c.Digest.Hex)) {
			return true
		}
	}
	return bytes.Contains(content, []byte(strings.TrimPrefix(release.Version, "v")))
}
