package publish

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/viaduct-build/viaduct/internal/forge/gitrepo"
	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/release/gate"
	"github.com/viaduct-build/viaduct/internal/release/staging"
	"github.com/viaduct-build/viaduct/internal/sys/process"
)

// openGitRepo returns a branch of a git repository, in which each of a release's files is a moving name.
func openGitRepo(d record.Destination, a Access) (Destination, error) {
	if d.GitRepo == nil {
		return nil, errors.New("the record does not describe the repository")
	}
	return a.gitRepo(*d.GitRepo), nil
}

func (a Access) gitRepo(g record.GitRepo) *gitRepo {
	repo := &gitRepo{wanted: g, options: a.Options}
	variable, isOwn := a.Own.TokenEnvs[g.URL]
	if !a.FromRecord {
		variable, isOwn = g.TokenEnv, true
	}
	repo.remote = gitrepo.Options{
		URL:      g.URL,
		Branch:   g.ToBranch,
		Token:    strings.TrimSpace(process.Getenv(a.Environ, variable)),
		Environ:  a.Environ,
		Policy:   a.Policy,
		Insecure: a.Insecure,
	}
	switch {
	case !isOwn && g.TokenEnv != "":
		repo.noToken = "only the record names it, so it gets no token; run this beside a build.yaml that names it"
	case variable != "" && repo.remote.Token == "":
		repo.noToken = fmt.Sprintf("the variable %s, which is to hold its token, is empty or not set", variable)
	}
	return repo
}

type gitRepo struct {
	wanted  record.GitRepo
	remote  gitrepo.Options
	noToken string // why it has no token, if it should have one
	options Options

	contents map[string][]byte // by path; set by stage
	leftAny  bool              // a newer release has one of the files
}

// use adds the repository's address to a failure, and what is known of a missing token.
func (d *gitRepo) use(ctx context.Context, work func(*gitrepo.Clone) error) error {
	err := d.remote.Use(ctx, work)
	switch {
	case errors.Is(err, gitrepo.ErrRefused) && d.noToken != "":
		return fmt.Errorf("%s: %w\n  %s", d.wanted.Address(), err, d.noToken)
	case err != nil:
		return fmt.Errorf("%s: %w", d.wanted.Address(), err)
	}
	return nil
}

// probe also decides, since a conflict here can often be seen before the build.
func (d *gitRepo) probe(ctx context.Context, p Probe) error {
	if d.noToken != "" && p.Writes { // git's own credentials may be somebody else's
		return p.judge(ctx, fmt.Errorf("%s: %s", d.wanted.Address(), d.noToken))
	}
	var moves []Move
	err := d.use(ctx, func(clone *gitrepo.Clone) (err error) {
		if p.Writes || p.OnlyLogins {
			err = clone.CheckWrite(ctx)
		}
		if err == nil && p.Refused == nil && !p.OnlyLogins {
			moves, _, err = d.judge(ctx, clone, sketched(p.Spec))
		}
		return err
	})
	return p.judge(ctx, firstConflict(moves, err))
}

func (d *gitRepo) decide(ctx context.Context, p proposal) (moves []Move, err error) {
	err = d.use(ctx, func(clone *gitrepo.Clone) (err error) {
		moves, _, err = d.judge(ctx, clone, p)
		return err
	})
	if errors.Is(err, gitrepo.ErrRefused) && !p.isBuilt() { // the probe has said why
		m := Move{Kind: record.KindGitRepo, Name: d.wanted.Address(), Outcome: Create}
		m.Reason = "nothing about it can be checked from here"
		return []Move{m}, nil
	}
	return moves, err
}

// judge returns what becomes of each file, and the files that must be written.
func (d *gitRepo) judge(
	ctx context.Context, clone *gitrepo.Clone, p proposal,
) (moves []Move, due []record.GitFile, err error) {
	for _, f := range d.wanted.Files {
		judge := d.judgeFile
		if f.IsIndex {
			judge = d.judgeIndex
		}
		m := Move{Kind: "gitFile", Name: d.wanted.Show(f), Outcome: Create, awaitsPage: true}
		m, err = judge(ctx, clone, p, f, m)
		if err != nil {
			return nil, nil, err
		}
		moves = append(moves, m)
		if m.Outcome == Create || m.Outcome == Replace {
			due = append(due, f)
		}
	}
	return moves, due, nil
}

func (d *gitRepo) judgeFile(
	ctx context.Context, clone *gitrepo.Clone, p proposal, f record.GitFile, m Move,
) (Move, error) {
	exists, err := clone.Has(ctx, f.Path)
	if errors.Is(err, gitrepo.ErrRefused) {
		return m.refused(fmt.Errorf("%s: %w", d.wanted.Address(), err)), nil
	}
	if err != nil {
		return m, err
	}
	last := clone.Last(f.Path)
	m.Now = last.Owner.Version
	if exists {
		m.Outcome = Replace
	}
	switch {
	case m.Now == "", m.Now == p.Version && !exists:
		return m, nil
	case m.Now == p.Version:
		return d.judgeOwn(ctx, clone, p, f, m)
	}
	last.Owner.Yanked, err = d.options.Holders.isYanked(ctx, m.Now, "")
	if err != nil {
		return m, err
	}
	decision, err := d.options.rule(m.Name, bid{Release: p.Rank(), branch: f.Branch}, last.Owner)
	if err != nil {
		return m.refused(err), nil
	}
	return m.by(decision), nil
}

// judgeOwn decides about a file that an earlier run of this version has written. What a person has changed in it since
// then stays, unless the run is forced.
func (d *gitRepo) judgeOwn(
	ctx context.Context, clone *gitrepo.Clone, p proposal, f record.GitFile, m Move,
) (Move, error) {
	if !p.isBuilt() {
		m.Reason = ifSameContent
		return m.by(keep), nil
	}
	commit := clone.Last(f.Path).Commit
	if d.options.Force {
		commit = clone.Tip
	}
	content, err := clone.Read(ctx, commit, f.Path)
	if isTextOf(p.Release, f, content) {
		m = m.by(keep)
	}
	return m, err
}

// isTextOf reports whether content is what a release has rendered for a file.
func isTextOf(release *record.Release, f record.GitFile, content []byte) bool {
	ours, _ := release.File(f.Name)
	theirs, _ := staging.WithContent(ours, content)
	return content != nil && theirs.SHA256 == ours.SHA256
}

func (d *gitRepo) stage(ctx context.Context, passed gate.Passed) error {
	d.contents = map[string][]byte{}
	for _, f := range d.wanted.Files {
		content, err := textOf(ctx, passed, f)
		if err != nil {
			return err
		}
		d.contents[f.Path] = content
	}
	return nil
}

func textOf(ctx context.Context, passed gate.Passed, f record.GitFile) ([]byte, error) {
	rendered, _ := passed.Release().File(f.Name)
	content, err := passed.Site().Files(passed.Source()).Read(ctx, rendered)
	if err == nil && content == nil {
		return nil, fmt.Errorf("%s is missing or damaged in %s", passed.Source().FileKey(f.File()), passed.Site().Store)
	}
	return content, err
}

// name looks again at a file that it has left, once the record is complete. If the release that had the file is yanked
// meanwhile, then either that yank finds our record, or this second look finds the yank.
func (d *gitRepo) name(ctx context.Context, passed gate.Passed, now phase) error {
	if now != gitCommits && (now != completed || !d.leftAny) {
		return nil
	}
	return d.use(ctx, func(clone *gitrepo.Clone) error { return d.commit(ctx, clone, passed) })
}

func (d *gitRepo) commit(ctx context.Context, clone *gitrepo.Clone, passed gate.Passed) error {
	ours := passed.Source()
	moves, due, err := d.judge(ctx, clone, built(passed.Release()))
	if err := firstConflict(moves, err); err != nil {
		return err
	}
	for _, m := range moves {
		if m.Outcome == Leave {
			d.leftAny = true
			d.options.Log.Once("left %s alone: it is that of %s, which is newer", m.Name, m.Now)
		}
	}
	if len(due) == 0 {
		return nil
	}
	var changes []gitrepo.Change
	for _, f := range due {
		trailer := gitrepo.Trailer{Path: f.Path, Owner: ours.Rank()}
		change := gitrepo.Change{Trailer: trailer, Content: d.contents[f.Path]}
		if f.IsIndex {
			change.Content, err = mergedIndex(ctx, clone, f, change.Content)
		}
		if err != nil {
			return err
		}
		changes = append(changes, change)
	}
	// A yank writes its note before it looks here, and this run looks for the note again after its last write.
	if err := d.options.Holders.refuseYanked(ctx, ours); err != nil {
		return err
	}
	paths := pathsOf(changes)
	if err := clone.Push(ctx, fmt.Sprintf("Update %s to %s", paths, ours.Version), changes); err != nil {
		return err
	}
	d.options.Log.Info("committed %s to %s", paths, d.wanted.Address())
	return nil
}

func pathsOf(changes []gitrepo.Change) string {
	var paths []string
	for _, change := range changes {
		paths = append(paths, change.Path)
	}
	return strings.Join(paths, ", ")
}

// errOnlyNames says that a destination holds nothing that a release needs in order to be whole.
var errOnlyNames = errors.New("it holds only moving names")

func (*gitRepo) verify(context.Context, *record.Release, gate.Depth) error { return errOnlyNames }

// remove leaves git's history as it is.
func (*gitRepo) remove(context.Context, Removal) ([]string, error) { return nil, nil }
