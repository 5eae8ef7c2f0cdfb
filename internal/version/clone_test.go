package version_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/viaduct-build/viaduct/internal/test/testenv"
	"github.com/viaduct-build/viaduct/internal/version"
)

func (r repo) commitFile(content string) (commit string) {
	Write(r.t, r.dir, Files{"file": content})
	return r.git("add file", "commit -q -m change", "rev-parse HEAD")
}

func (r repo) isExactly(commit string) bool {
	return Must(version.IsExactly(r.t.Context(), r.dir, commit, r.environ))
}

func TestIsExactly(t *testing.T) {
	r := newRepo(t)
	older, head := r.commitFile("older"), r.commitFile("newer")
	Equal(t, "at the commit", r.isExactly(head), true)
	Equal(t, "at another commit", r.isExactly(older), false)

	r.git("config status.showUntrackedFiles no")
	Write(t, r.dir, Files{"untracked": "text"})
	Equal(t, "with an untracked file", r.isExactly(head), false)

	r.git("clean -q -f")
	Write(t, r.dir, Files{"file": "changed"})
	Equal(t, "with a change", r.isExactly(head), false)
	for _, hiding := range []string{"assume-unchanged", "skip-worktree"} {
		r.git("update-index --" + hiding + " file")
		Equal(t, "with a change under "+hiding, r.isExactly(head), false)
		r.git("update-index --no-" + hiding + " file")
	}
}

func TestCheckOutMakesACommitWithItsSubmodule(t *testing.T) {
	library, r := newRepo(t), newRepo(t)
	library.commitFile("of the library")
	r.git("-c protocol.file.allow=always submodule -q add " + library.dir + " library")
	older, head := r.commitFile("older"), r.commitFile("newer")
	Write(t, r.dir, Files{"file": "changed", "library/file": "changed"})

	clone := repo{t: t, dir: filepath.Join(t.TempDir(), "clone"), environ: r.environ}
	Check(t, version.CheckOut(t.Context(), r.dir, older, clone.dir, r.environ))
	content := func(in repo, name string) string { return string(Must(os.ReadFile(filepath.Join(in.dir, name)))) }
	Equal(t, "the file", content(clone, "file"), "older")
	Equal(t, "the submodule's file", content(clone, "library/file"), "of the library")
	Contains(t, clone.git("ls-files --recurse-submodules"), "library/file")
	Equal(t, "the original's commit", r.git("rev-parse HEAD"), head)
	Equal(t, "the original's file", content(r, "file"), "changed")

	Equal(t, "the clone is the commit", clone.isExactly(older), true)
	clone.git("submodule -q deinit library")
	Equal(t, "the clone is the commit without its submodule", clone.isExactly(older), false)
}

func TestCheckOutTakesOnlyTheHashOfACommitThatIsThere(t *testing.T) {
	r := newRepo(t)
	for commit, want := range map[string]string{
		"main":                  "is not a commit's hash",
		"--help":                "is not a commit's hash",
		strings.Repeat("a", 40): "lacks the commit",
	} {
		Contains(t, fmt.Sprint(version.CheckOut(t.Context(), r.dir, commit, t.TempDir(), r.environ)), want)
	}
}

func TestWithoutCheckout(t *testing.T) {
	environ := []string{"GIT_DIR=a", "HOME=b", "GIT_INDEX_FILE=c", "GIT_WORK_TREE=d", "GIT_SSH=e"}
	Equal(t, "what is left", strings.Join(version.WithoutCheckout(environ), " "), "HOME=b GIT_SSH=e")
	Equal(t, "the argument", environ[0], "GIT_DIR=a")
}

func TestLocate(t *testing.T) {
	r := newRepo(t)
	Write(t, r.dir, Files{"api/build.yaml": "components: {}"})
	want := version.Location{Root: r.git("rev-parse --show-toplevel"), Below: "api/build.yaml"}
	Equal(t, "the location", Must(version.Locate(filepath.Join(r.dir, "api/build.yaml"))), want)
}

func TestAllTags(t *testing.T) {
	r := newRepo(t)
	r.git("tag api/v1.0.0", "tag v2.0.0", "branch api/v3.0.0")
	Equal(t, "the tags", fmt.Sprint(Must(version.AllTags(t.Context(), r.dir, "api/", r.environ))), "[v1.0.0]")
}
