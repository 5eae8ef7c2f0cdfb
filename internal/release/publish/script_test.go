package publish_test

import (
	"fmt"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/release/publish"
	"github.com/viaduct-build/viaduct/internal/release/staging"
	"github.com/viaduct-build/viaduct/internal/test/fixture"
	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

// script plays one race in a fixed order. Only one run moves at a time, and the test says how far.
type script struct {
	*world
	t *testing.T
}

// play starts from a world in which v1.0.0 is released.
func play(t *testing.T, atomic bool, story func(script)) {
	synctest.Test(t, func(t *testing.T) {
		s := script{world: newWorld(atomic), t: t}
		s.release("v1.0.0").succeeds()
		story(s)
	})
}

// scripted is a run that stops where it is told.
type scripted struct {
	t     *testing.T
	start func()
	ended chan error

	mu      sync.Mutex
	stopAt  string // the start of a call's description; empty for none
	stopped bool
	dead    bool
	resume  chan struct{}
}

// newRun prepares work that goes through the given door, and does not start it.
func (s script) newRun(d *door, work func() error) *scripted {
	r := &scripted{t: s.t, ended: make(chan error, 1), resume: make(chan struct{})}
	r.start = sync.OnceFunc(func() {
		d.enter = r.enter
		go func() { r.ended <- work() }()
	})
	return r
}

// release prepares the release of one component, so that a tag is one name.
func (s script) release(version string) *scripted { return s.releaseOf(version, "content") }

func (s script) releaseOf(version, content string) *scripted {
	spec := ofItsOwnCommit(version)
	spec.Components = spec.Components[:1]
	d := s.door()
	passed := pass(s.t, d.site(), spec, content)
	return s.newRun(d, func() error {
		_, err := publish.Run(s.t.Context(), passed, everywhere(d.site(), publish.Options{}))
		return err
	})
}

func ofItsOwnCommit(version string) record.Spec {
	spec := fixture.Spec(version)
	spec.Commit = Sum(version)[:40]
	return spec
}

func yankerOf(at staging.Site) publish.Yanker {
	return publish.Yanker{At: at, Destinations: everywhere(at, publish.Options{}).Destinations}
}

func noteOf(version string) record.Yank {
	return record.Yank{Schema: record.NoteSchema, Version: version, Reason: "bad"}
}

func (s script) yank(version string) *scripted {
	d := s.door()
	return s.newRun(d, func() error {
		_, err := yankerOf(d.site()).Yank(s.t.Context(), noteOf(version))
		return err
	})
}

// moveBack moves the tag and the marker as a person would.
func (s script) moveBack(version string) {
	s.tags[latestTag] = s.tags[record.Name{Repository: latestTag.Repository, Tag: version}]
	s.objects["latest.txt"] = version + "\n"
}

func (r *scripted) enter(what string, call func() error) error {
	r.mu.Lock()
	stops := r.stopAt != "" && strings.HasPrefix(what, r.stopAt)
	r.stopped = r.stopped || stops
	resume := r.resume
	r.mu.Unlock()
	if stops {
		<-resume
	}
	r.mu.Lock()
	dead := r.dead
	r.mu.Unlock()
	if dead {
		return errKilled
	}
	return call()
}

func (r *scripted) advance(stopAt string) {
	r.mu.Lock()
	r.stopAt = stopAt
	r.stopped = false
	close(r.resume)
	r.resume = make(chan struct{})
	r.mu.Unlock()
	r.start()
	time.Sleep(time.Hour) // on the test's own clock, for a run that is backing off
	synctest.Wait()
}

// until lets the run go on until it is about to make a call.
func (r *scripted) until(call string) *scripted {
	r.t.Helper()
	r.advance(call)
	if !r.stopped {
		r.t.Fatalf("the run ended without the call %q: %v", call, <-r.ended)
	}
	return r
}

func (r *scripted) end() error {
	r.advance("")
	return <-r.ended
}

func (r *scripted) succeeds() {
	r.t.Helper()
	Check(r.t, r.end())
}

func (r *scripted) dies() {
	r.t.Helper()
	r.mu.Lock()
	r.dead = true
	r.mu.Unlock()
	Contains(r.t, fmt.Sprint(r.end()), "killed")
}

// The calls that the scripts stop at.
const (
	putTag      = "put example.test/ci/app:latest"
	listTags    = "list .claims/tags"
	putMarker   = "put latest.txt"
	swapMarker  = "swap latest.txt"
	listMarkers = "list .claims/markers"
)

var latestTag = record.Name{Repository: "example.test/ci/app", Tag: "latest"}

func (s script) tagNames(version string) {
	s.t.Helper()
	Equal(s.t, "the tag", s.versionAt(latestTag), version)
}

func (s script) markerNames(version string) {
	s.t.Helper()
	Equal(s.t, "the marker", record.MarkedVersion(s.objects["latest.txt"]), version)
}
