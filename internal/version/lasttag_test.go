package version_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	. "github.com/viaduct-build/viaduct/internal/test/testenv"
	"github.com/viaduct-build/viaduct/internal/version"
)

// withMergedHotfix returns a main that is past a tag, and into which the nearer hotfix v1.0.1 was merged.
func withMergedHotfix(t *testing.T, prefix, mainTag string) repo {
	const commit = "commit -q --allow-empty -m "
	r := newRepo(t)
	r.git("tag "+prefix+"v1.0.0", "checkout -q -b hotfix", commit+"a", commit+"b", commit+"c", "tag "+prefix+"v1.0.1")
	r.git("checkout -q main", commit+"d", "tag -m note "+prefix+mainTag, commit+"e", commit+"f")
	r.git("merge -q --no-ff -m merge hotfix")
	return r
}

func TestAMergedHotfixDoesNotLowerTheVersion(t *testing.T) {
	for _, prefix := range []string{"", "api/"} {
		for _, tag := range []string{"v2.0.0", "v2.0.0-rc.1"} {
			g := withMergedHotfix(t, prefix, tag).read(prefix)
			Equal(t, prefix+tag, g.Describe, tag+"-6-g"+g.ShortCommit)
		}
		r := withMergedHotfix(t, prefix, "v2.0.0")
		r.git("tag " + prefix + "v2.1.0")
		span := version.Span{Prefix: prefix, Version: "v2.1.0"}
		history := Must(version.ReadHistory(t.Context(), r.dir, span, r.environ))
		Equal(t, "the previous release", history.Since, prefix+"v2.0.0")
	}
}

func TestAShallowCloneTakesNoHotfixForItsVersion(t *testing.T) {
	origin := withMergedHotfix(t, "", "v2.0.0")
	for depth, want := range map[int]string{1: "", 2: "", 3: "", 4: "v2.0.0-6-g"} {
		clone := repo{t: t, dir: t.TempDir(), environ: origin.environ}
		clone.git(fmt.Sprintf("clone -q --depth=%d file://%s .", depth, origin.dir))
		g := clone.read("")
		Equal(t, fmt.Sprint("depth ", depth), g.Describe, want+g.ShortCommit)
	}
}

// modelCommit knows its whole history, so that the rule can be applied word for word.
type modelCommit struct {
	history map[int]bool // with the commit itself
	minor   int          // of its tag, or zero
}

// generateGraph imports a history with merges, several roots, tags in any order, and clocks that are often wrong.
// Commit i is the branch c<i>.
func generateGraph(r repo, random *rand.Rand, size, tagEvery int) []modelCommit {
	var stream strings.Builder
	var commits []modelCommit
	minors := random.Perm(size)
	for i := range size {
		c := modelCommit{history: map[int]bool{i: true}}
		date := 1_700_000_000 + i
		if random.IntN(10) == 0 {
			date += random.IntN(2*size) - size
		}
		fmt.Fprintf(&stream, "commit refs/heads/c%d\nmark :%d\n", i, i+1)
		fmt.Fprintf(&stream, "committer T <t@example.com> %d +0000\ndata <<END\n%d\nEND\n", date, i)
		for _, verb := range []string{"from", "merge"}[:1+random.IntN(2)] {
			if i == 0 || random.IntN(size) == 0 {
				break
			}
			reach := []int{3, 3, 3, 10, 10, 60, size}[random.IntN(7)]
			parent := i - 1 - random.IntN(min(i, reach))
			fmt.Fprintf(&stream, "%s :%d\n", verb, parent+1)
			for ancestor := range commits[parent].history {
				c.history[ancestor] = true
			}
		}
		if random.IntN(tagEvery) == 0 {
			c.minor = minors[i] + 1
			fmt.Fprintf(&stream, "reset refs/tags/v1.%d.0\nfrom :%d\n", c.minor, i+1)
		}
		commits = append(commits, c)
	}
	cmd := Command(r.t, "git", "fast-import", "--quiet")
	cmd.Dir = r.dir
	cmd.Env = r.environ
	cmd.Stdin = strings.NewReader(stream.String())
	Output(r.t, cmd)
	return commits
}

func modelVersion(commits []modelCommit, head int, shortCommit string) string {
	var best modelCommit
	for i := range commits[head].history {
		wins := commits[i].minor > best.minor
		for other := range commits[head].history {
			if !wins {
				break
			}
			wins = other == i || commits[other].minor == 0 || !commits[other].history[i]
		}
		if wins {
			best = commits[i]
		}
	}
	distance := len(commits[head].history) - len(best.history)
	switch {
	case best.minor == 0:
		return shortCommit
	case distance == 0:
		return fmt.Sprintf("v1.%d.0", best.minor)
	}
	return fmt.Sprintf("v1.%d.0-%d-g%s", best.minor, distance, shortCommit)
}

func TestVersionsOfGeneratedGraphs(t *testing.T) {
	const size = 1200 // so that a history is longer than what is read at first
	for seed, tagEvery := range []int{3, 20, 200} {
		r := newRepo(t)
		random := rand.New(rand.NewPCG(uint64(seed), 12))
		commits := generateGraph(r, random, size, tagEvery)
		for _, head := range random.Perm(size)[:20] {
			r.git(fmt.Sprint("symbolic-ref HEAD refs/heads/c", head))
			g := r.read("")
			what := fmt.Sprintf("seed %d, commit %d", seed, head)
			Equal(t, what, g.Describe, modelVersion(commits, head, g.ShortCommit))
		}
	}
}
