package publish_test

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/release/publish"
	"github.com/viaduct-build/viaduct/internal/release/staging"
	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

var seeds = flag.Uint64("seeds", 60, "how many histories the model test tries for each kind of store")

// TestModel lets several runs publish at once. It chooses whose call to a registry or the store goes
// next, and kills runs before or after any call. A run that was killed starts again, as its CI job would.
func TestModel(t *testing.T) {
	for _, atomic := range []bool{true, false} {
		var crashes, conflicts int
		for seed := range *seeds {
			synctest.Test(t, func(t *testing.T) {
				m := &model{t: t, world: newWorld(atomic), random: rand.New(rand.NewPCG(seed, 0))}
				defer m.explainFailure(seed)
				m.play()
				crashes += m.crashes
				conflicts += m.conflicts
			})
			if t.Failed() {
				return
			}
		}
		Equal(t, "some runs were killed", crashes > 0, true)
		Equal(t, "some runs met a conflict", conflicts > 0, atomic)
	}
}

type model struct {
	t      *testing.T
	world  *world
	random *rand.Rand

	mu      sync.Mutex
	waiting []*call
	jobs    []*job

	marked             string // the version that the marker named at the last look
	trace              []string
	crashes, conflicts int
}

// job is a CI job, which runs until it has succeeded or met a conflict.
type job struct {
	id               int
	version, content string
	yanks            bool // it yanks the version, and does not release it
	running, killed  bool
	everKilled       bool
	done             bool
	err              error
}

type call struct {
	job  *job
	what string
	fate chan fate
}

type fate int

const (
	succeeds fate = iota
	diesBefore
	diesAfter
)

var errKilled = errors.New("killed")

func (m *model) play() {
	m.release("v1.0.0", "first")
	m.marked = "v1.0.0"
	for id := range 2 + m.random.IntN(3) {
		j := &job{id: id, version: fmt.Sprintf("v1.%d.0", 1+m.random.IntN(3)), content: "same"}
		// Without compare-and-swap, two contents for one version at one moment are a documented limit.
		if m.world.atomic && m.random.IntN(4) == 0 {
			j.content = "other"
		}
		m.jobs = append(m.jobs, j)
	}
	for checked := 0; m.step() && !m.t.Failed(); checked = len(m.world.writes) {
		if len(m.world.writes) > checked {
			m.checkAllOrNothing()
			m.checkMarkerGoesForward()
		}
	}
	m.killAll()
	if !m.t.Failed() {
		m.checkNewestHoldsEveryName()
		m.checkRerunsWriteNothing()
	}
}

// release publishes with nobody else about.
func (m *model) release(version, content string) {
	at := m.world.door().site()
	Must(publish.Run(m.t.Context(), pass(m.t, at, ofItsOwnCommit(version), content), everywhere(at, publish.Options{})))
}

// step starts a job or lets one call through, and then waits until every run is held up again.
func (m *model) step() (more bool) {
	idle := slices.DeleteFunc(slices.Clone(m.jobs), func(j *job) bool { return j.running || j.done })
	if len(idle) == 0 && len(m.waiting) == 0 {
		return false
	}
	if len(m.waiting) == 0 || len(idle) > 0 && m.random.IntN(12) == 0 {
		m.start(idle[m.random.IntN(len(idle))])
	} else {
		m.letThrough(m.next())
	}
	time.Sleep(time.Minute) // on the test's own clock, for any run that is backing off
	synctest.Wait()
	return true
}

// next prefers the job with the lowest number, so that one often overtakes another whole.
func (m *model) next() *call {
	slices.SortFunc(m.waiting, func(a, b *call) int { return cmp.Or(a.job.id-b.job.id, cmp.Compare(a.what, b.what)) })
	i := m.random.IntN(len(m.waiting))
	if m.random.IntN(4) > 0 {
		i = 0
	}
	if m.random.IntN(30) == 0 {
		m.waiting[i].job.id += len(m.jobs) // it stalls
	}
	c := m.waiting[i]
	m.waiting = slices.Delete(m.waiting, i, i+1)
	return c
}

func (m *model) letThrough(c *call) {
	outcome := succeeds
	if c.job.killed {
		outcome = diesBefore
	} else if m.random.IntN(50) == 0 {
		outcome = diesBefore + fate(m.random.IntN(2))
		c.job.killed, c.job.everKilled = true, true
		m.crashes++
	}
	ending := [...]string{"", " (dies before)", " (dies after)"}[outcome]
	m.trace = append(m.trace, fmt.Sprintf("%s %s: %s%s", c.job.version, cmp.Or(c.job.content, "yank"), c.what, ending))
	c.fate <- outcome
}

func (m *model) start(j *job) {
	d := m.world.door()
	work := m.workOf(j, d.site())
	d.enter = func(what string, do func() error) error { return m.hold(j, what, do) }
	j.running, j.killed = true, false
	go func() {
		j.err = work()
		j.running = false
		j.done = !j.killed
	}()
}

func (m *model) workOf(j *job, at staging.Site) func() error {
	if j.yanks {
		return func() error {
			_, err := yankerOf(at).Yank(m.t.Context(), noteOf(j.version))
			return err
		}
	}
	passed := pass(m.t, at, ofItsOwnCommit(j.version), j.content)
	return func() error {
		_, err := publish.Run(m.t.Context(), passed, everywhere(at, publish.Options{}))
		return err
	}
}

func (m *model) hold(j *job, what string, do func() error) error {
	c := &call{job: j, what: what, fate: make(chan fate)}
	m.mu.Lock()
	m.waiting = append(m.waiting, c)
	m.mu.Unlock()
	switch <-c.fate {
	case succeeds:
		return do()
	case diesAfter:
		_ = do() // the reply is lost
	case diesBefore:
	}
	return errKilled
}

func (m *model) killAll() {
	for len(m.waiting) > 0 {
		c := m.next()
		c.fate <- diesBefore
		synctest.Wait()
	}
}

func (m *model) explainFailure(seed uint64) {
	if m.t.Failed() {
		m.t.Logf("seed %d, atomic %v:\n%s", seed, m.world.atomic, strings.Join(m.trace, "\n"))
	}
}

// checkAllOrNothing holds after every call: whatever has a name is of a release that has all that it names.
func (m *model) checkAllOrNothing() {
	for tag, digest := range m.world.tags {
		release := m.world.record(m.world.versionAt(tag))
		isIt := func(t record.Tag) bool { return t.Name == tag && t.Digest == digest }
		if release == nil || !slices.ContainsFunc(release.Tags(), isIt) {
			m.t.Errorf("%s names something that its version's record does not list", tag)
			continue
		}
		plain := release.Clone()
		plain.Files = slices.DeleteFunc(plain.Files, record.File.IsDerived)
		m.checkFilesAreNamed(plain)
		if tag.Tag != release.Version {
			m.checkVersionTags(release)
		}
	}
	release := m.world.record(record.MarkedVersion(m.world.objects["latest.txt"]))
	if release == nil {
		m.t.Error("the marker names no record")
		return
	}
	// A twin's late write can make the record incomplete again for a moment, where there is no compare-and-swap.
	Equal(m.t, "the marked release is complete", release.Complete || !m.world.atomic, true)
	m.checkFilesAreNamed(release)
	m.checkVersionTags(release)
}

func (m *model) checkVersionTags(release *record.Release) {
	for _, tag := range release.Tags() {
		if tag.Tag == release.Version {
			Equal(m.t, tag.String(), m.world.tags[tag.Name], tag.Digest)
		}
	}
}

func (m *model) checkFilesAreNamed(release *record.Release) {
	for _, f := range release.Files {
		Equal(m.t, release.FileKey(f), Sum(m.world.objects[release.FileKey(f)]), f.SHA256)
	}
}

// checkMarkerGoesForward holds after every call where there is compare-and-swap.
func (m *model) checkMarkerGoesForward() {
	now := record.MarkedVersion(m.world.objects["latest.txt"])
	if m.world.atomic && now < m.marked {
		m.t.Errorf("the marker went back from %s to %s", m.marked, now)
	}
	m.marked = now
}

// checkNewestHoldsEveryName holds once every job has ended.
func (m *model) checkNewestHoldsEveryName() {
	newest := "v1.0.0"
	for _, j := range m.jobs {
		newest = max(newest, j.version)
		release := m.world.record(j.version)
		Equal(m.t, j.version+" is complete", release.Complete, true)
		if won := m.world.objects[j.version+"/tool"] == j.content; won {
			Equal(m.t, "the error of a job whose content was released", j.err, nil)
			continue
		}
		m.conflicts++
		Contains(m.t, fmt.Sprint(j.err), "with other content")
		Equal(m.t, "a conflict is found after names have moved", errors.As(j.err, new(*publish.Unfinished)), false)
	}
	Equal(m.t, "the marker", m.world.objects["latest.txt"], newest+"\n")
	for _, tag := range m.world.record(newest).Tags() {
		Equal(m.t, tag.String(), m.world.versionAt(tag.Name), newest)
	}
}

func (m *model) checkRerunsWriteNothing() {
	m.world.writes = nil
	for _, j := range m.jobs {
		if j.err == nil {
			m.release(j.version, j.content)
		}
	}
	Equal(m.t, "writes of the reruns", fmt.Sprint(m.world.writes), "[]")
}
