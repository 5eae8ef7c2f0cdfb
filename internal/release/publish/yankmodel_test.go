package publish_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"testing/synctest"

	"github.com/viaduct-build/viaduct/internal/record"
	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

// TestModelWithYanks lets yanks race with releases, reruns and each other, and kills any of them at any call.
func TestModelWithYanks(t *testing.T) {
	for _, atomic := range []bool{true, false} {
		crashes := 0
		for seed := range *seeds {
			synctest.Test(t, func(t *testing.T) {
				m := &model{t: t, world: newWorld(atomic), random: rand.New(rand.NewPCG(seed, 1))}
				defer m.explainFailure(seed)
				m.playWithYanks()
				crashes += m.crashes
			})
			if t.Failed() {
				return
			}
		}
		Equal(t, "some runs were killed", crashes > 0, true)
	}
}

func (m *model) playWithYanks() {
	stored := []string{"v1.0.0", "v1.2.0", "v1.4.0"}[m.random.IntN(3):]
	for _, v := range stored {
		m.release(v, "same")
	}
	m.jobs = []*job{{version: "v1.4.0", yanks: true}}
	for range 1 + m.random.IntN(3) {
		// A hotfix, a rerun, or a newer release.
		j := &job{version: fmt.Sprintf("v1.%d.0", 3+m.random.IntN(3)), content: "same"}
		if m.random.IntN(3) == 0 {
			j = &job{version: stored[m.random.IntN(len(stored))], yanks: true}
		}
		m.jobs = append(m.jobs, j)
	}
	for i, id := range m.random.Perm(len(m.jobs)) {
		m.jobs[i].id = id
	}
	for m.step() {
		if len(m.trace) > 20_000 {
			m.t.Error("the runs never end")
			m.killAll()
			return
		}
	}
	m.repeatYanksOfRunsThatDied()
	m.checkNewestStandingHoldsEveryName(stored)
}

func (m *model) isYanked(version string) bool {
	return slices.ContainsFunc(m.jobs, func(j *job) bool { return j.yanks && j.version == version })
}

// repeatYanksOfRunsThatDied does what the manual asks for. A run of a yanked release can write a name after the
// yank has looked, and die before it takes that back. Its rerun is refused, so only another yank can.
func (m *model) repeatYanksOfRunsThatDied() {
	for _, j := range m.jobs {
		if !j.yanks && j.everKilled && m.isYanked(j.version) {
			Must(yankerOf(m.world.door().site()).Yank(m.t.Context(), noteOf(j.version)))
		}
	}
}

func (m *model) checkNewestStandingHoldsEveryName(stored []string) {
	standing := slices.Clone(stored)
	for _, j := range m.jobs {
		switch {
		case j.yanks || !m.isYanked(j.version):
			Equal(m.t, "the error of "+j.version, j.err, nil)
		case j.err != nil:
			Contains(m.t, j.err.Error(), "was yanked")
		}
		standing = append(standing, j.version)
	}
	standing = slices.DeleteFunc(standing, m.isYanked)
	newest := slices.Max(append(standing, ""))
	Equal(m.t, "the marker", record.MarkedVersion(m.world.objects["latest.txt"]), newest)
	for _, repository := range []string{"example.test/ci/app", "example.test/ci/api"} {
		tag := record.Name{Repository: repository, Tag: "latest"}
		Equal(m.t, tag.String(), m.world.versionAt(tag), newest)
	}
}
