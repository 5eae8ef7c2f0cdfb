package version_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	. "github.com/viaduct-build/viaduct/internal/test/testenv"
	"github.com/viaduct-build/viaduct/internal/version"
)

// repo is a checkout that a test makes history in.
type repo struct {
	t       *testing.T
	dir     string
	environ []string
}

func newRepo(t *testing.T) repo {
	r := repo{t: t, dir: t.TempDir(), environ: Environ(t)}
	r.git("init -q -b main", "commit -q --allow-empty -m first")
	return r
}

// git runs commands, and returns what the last one prints.
func (r repo) git(commands ...string) (out string) {
	for _, command := range commands {
		cmd := Command(r.t, "git", strings.Fields(command)...)
		cmd.Dir = r.dir
		cmd.Env = r.environ
		out = Output(r.t, cmd)
	}
	return strings.TrimSpace(out)
}

func (r repo) read(prefix string, variables ...string) version.Git {
	return Must(version.ReadGit(r.t.Context(), r.dir, prefix, append(slices.Clip(r.environ), variables...)))
}

func TestWhichVersionACommitHas(t *testing.T) {
	for _, c := range []struct {
		tags, prefix, run string // a tag that starts with "@" is annotated
		want              string
	}{
		{tags: "@v1.6.0-rc.1 v1.6.0", want: "v1.6.0"},
		{tags: "@v1.0.0 v1.1.0", want: "v1.1.0"},
		{tags: "v1.9.0 v1.10.0", want: "v1.10.0"},
		{tags: "@v1 @v1.2 v1.2.3", want: "v1.2.3"},
		{tags: "v1.2 v1.2.3-rc.1", want: "v1.2.3-rc.1"},
		{tags: "v1.2 v1.2-rc.1", want: "v1.2"},
		{tags: "@v1.3.0-nightly.20260101 @20260101 @nightly v1.2.0", want: "v1.2.0"},
		{tags: "v7 v10", want: "v10"},
		{tags: "20260101", want: "20260101"},
		{tags: "1.2.3 v1.2.3", want: "v1.2.3"},
		{tags: "@v2/api/v0.1.0 @3rdparty/v0.1.0 @v9@home v1.0.0", want: "v1.0.0"},
		{tags: "@api/v2/x/v3.0.0 api/v0.1.0 v9.0.0", prefix: "api/", want: "v0.1.0"},
		{tags: "v1.0.0 v1.1.0", run: "GITHUB_REF=refs/tags/v1.0.0", want: "v1.0.0"},
		{tags: "v1.0.0 v1.0.0-rc.1", run: "CI_COMMIT_TAG=v1.0.0-rc.1", want: "v1.0.0-rc.1"},
		{tags: "v1 v1.2.3 v2.0.0", run: "GITHUB_REF=refs/tags/v1", want: "v1.2.3"},
		{tags: "v1.0.0 nightly", run: "GITHUB_REF=refs/tags/nightly", want: "v1.0.0"},
		{tags: "v1.0.0", run: "GITHUB_REF=refs/tags/v9.0.0", want: "v1.0.0"},
		{tags: "a-1.0.0 a-1.1.0", prefix: "a-", run: "GITHUB_REF=refs/tags/a-1.0.0", want: "1.0.0"},
	} {
		r := newRepo(t)
		for tag := range strings.FieldsSeq(c.tags) {
			if name, annotated := strings.CutPrefix(tag, "@"); annotated {
				tag = "-m note " + name
			}
			r.git("tag " + tag)
		}
		g := r.read(c.prefix, c.run)
		Equal(t, c.tags+" "+c.run, g.Describe+" "+g.Tag, c.want+" "+c.want)

		// The run's tag does not name the next commit, which goes by the best.
		best := r.read(c.prefix).Describe
		r.git("commit -q --allow-empty -m next", "tag v0/x")
		g = r.read(c.prefix, c.run)
		Equal(t, "after "+c.tags, g.Describe+" "+g.Tag, best+"-1-g"+g.ShortCommit+" ")
	}
}

func TestATagOfATag(t *testing.T) {
	r := newRepo(t)
	r.git("tag -m note v1.0.0-rc.1", "tag v1.0.0 v1.0.0-rc.1")
	Equal(t, "another name for it", r.read("").Describe, "v1.0.0")
	r.git("-c advice.nestedTag=false tag -m note v1.1.0 v1.0.0-rc.1")
	Equal(t, "a tag on it", r.read("").Describe, "v1.1.0")
}

func TestATagThatWasNotFetched(t *testing.T) {
	r := newRepo(t)
	g := r.read("", "CI_COMMIT_TAG=v1.0.0", "CI_COMMIT_SHA="+r.git("rev-parse HEAD"))
	Equal(t, "the version", g.Describe, "v1.0.0")
	g = r.read("", "CI_COMMIT_TAG=v1.0.0", "CI_COMMIT_SHA="+strings.Repeat("0", len(g.Commit)))
	Equal(t, "that of another commit", g.Describe, g.ShortCommit)
}

func TestCheckoutsThatAreNotInPlainSight(t *testing.T) {
	r := newRepo(t)
	r.git("tag v1.0.0")
	Write(t, r.dir, Files{"service/README": ""})
	checkout := r.dir
	r.dir = filepath.Join(t.TempDir(), "link")
	Check(t, os.Symlink(filepath.Join(checkout, "service"), r.dir))
	Equal(t, "through a symlink", r.read("").Describe, "v1.0.0")
	r.dir = t.TempDir()
	Equal(t, "through GIT_DIR", r.read("", "GIT_DIR="+filepath.Join(checkout, ".git")).Describe, "v1.0.0")
}
