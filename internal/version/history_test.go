package version_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	. "github.com/viaduct-build/viaduct/internal/test/testenv"
	"github.com/viaduct-build/viaduct/internal/version"
)

// history is a generated repository, and what we know of each commit without asking git.
type history struct {
	repo
	random  *rand.Rand
	commits []*commit
}

type commit struct {
	hash   string
	onMain bool
	best   string // of its own tags
	rank   version.Release
}

func (h *history) commit(onMain bool, command string) *commit {
	date := fmt.Sprintf("GIT_COMMITTER_DATE=@%d +0000", 1_700_000_000+60*len(h.commits))
	h.environ = append(slices.Clip(h.environ), date)
	c := &commit{hash: h.git(command+fmt.Sprint(" -m ", len(h.commits)), "rev-parse HEAD"), onMain: onMain}
	h.commits = append(h.commits, c)
	return c
}

// tag gives a commit some of the tags, which are listed from the worst to the best, in either kind and any order.
func (h *history) tag(c *commit, worstFirst ...string) {
	chosen := slices.DeleteFunc(worstFirst, func(string) bool { return h.random.IntN(3) == 0 })
	if len(chosen) > 0 {
		c.best = chosen[len(chosen)-1]
	}
	chosen = append(chosen, "v2/api/v9.9."+fmt.Sprint(len(h.commits)), "nightly-"+c.hash)
	for _, i := range h.random.Perm(len(chosen)) {
		kind := []string{"tag ", "tag -a -m x "}[h.random.IntN(2)]
		h.git(kind + chosen[i])
	}
}

func (h *history) grow(minor int) {
	const plain = "commit -q --allow-empty"
	series := fmt.Sprint("v1.", minor)
	h.tag(h.commit(true, plain), series+".0-rc9", series+".0-rc10", series+".0")
	branch := "release-" + series
	h.git("checkout -q -b " + branch)
	h.tag(h.commit(false, plain), series+".1-rc.1", series+".1", series+".2")
	h.git("checkout -q main")
	h.commit(true, plain)
	if h.random.IntN(2) == 0 {
		h.commit(true, "merge -q --no-ff "+branch)
	}
}

func TestGeneratedHistories(t *testing.T) {
	for seed := range uint64(3) {
		h := &history{repo: newRepo(t), random: rand.New(rand.NewPCG(seed, 14))}
		for minor := 8; minor <= 10; minor++ {
			h.grow(minor)
		}
		var main []*commit
		for i, c := range h.commits {
			what := fmt.Sprintf("seed %d, commit %d", seed, i)
			h.git("checkout -q " + c.hash)
			g := h.read("")
			c.rank = version.Release{Version: g.Describe, CommitTime: g.CommitTime}
			Equal(t, what+": its tag", g.Tag, c.best)
			Equal(t, what+": named by its hash", strings.HasSuffix(g.Describe, g.ShortCommit), c.best == "")
			Equal(t, what+": on main", Must(g.IsOn(t.Context(), h.dir, "main", h.environ)), c.onMain)
			if c.onMain {
				main = append(main, c)
			}
		}

		// Runs come in any order, and twice. A name of main's must hold the latest of main's commits so far.
		holder, latest := 0, 0
		for _, run := range slices.Concat(h.random.Perm(len(main)), h.random.Perm(len(main))) {
			if main[run].rank.AgainstOnBranch(main[holder].rank) == version.Newer {
				holder = run
			}
			latest = max(latest, run)
			Equal(t, fmt.Sprintf("seed %d: the holder after a run of commit %d", seed, run), holder, latest)
		}
	}
}
