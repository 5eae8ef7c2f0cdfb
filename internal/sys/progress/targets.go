package progress

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/vbauerster/mpb/v8"
)

// Stage is how far a target has come.
type Stage string

// The stages, in order.
const (
	Waiting   Stage = "waiting"
	Compiling Stage = "compiling"
	OnWorker  Stage = "building"
	Writing   Stage = "writing"
	Testing   Stage = "testing"
	Done      Stage = "done"
)

// Target is a cell of the grid.
type Target struct{ Component, Platform string }

type state struct {
	stage       Stage
	note        string
	sent, total int64
}

type targets struct {
	components, platforms []string
	states                map[Target]*state
	grid                  *mpb.Progress
}

// heartbeat is the longest silence in a log. Some CI systems cancel a job that prints nothing for too long.
const heartbeat = 30 * time.Second

// Watch shows the targets' progress until end is called: as a grid on a terminal, and otherwise as lines.
func (l *Log) Watch(list []Target) (end func()) {
	if l == nil || l.Quiet {
		return func() {}
	}
	t := &targets{states: map[Target]*state{}}
	for _, target := range list {
		t.states[target] = &state{stage: Waiting}
		if !slices.Contains(t.components, target.Component) {
			t.components = append(t.components, target.Component)
		}
		if !slices.Contains(t.platforms, target.Platform) {
			t.platforms = append(t.platforms, target.Platform)
		}
	}
	endGroup := l.group(fmt.Sprintf("Building %d targets", len(list)))
	show := l.beat
	if l.Live {
		show = l.draw
	}
	stop := show(t)
	l.mu.Lock()
	l.targets = t
	l.spoke = time.Now()
	l.mu.Unlock()
	return func() {
		l.mu.Lock()
		l.targets = nil
		l.mu.Unlock()
		stop()
		endGroup()
	}
}

func (l *Log) beat(t *targets) (stop func()) {
	start := time.Now()
	done, finished := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(finished)
		for tick := time.Tick(heartbeat / 6); ; {
			select {
			case <-done:
				return
			case <-tick:
				l.mu.Lock()
				silent := time.Since(l.spoke) >= heartbeat
				tally := t.tally()
				l.mu.Unlock()
				if silent {
					l.Info("still working after %s: %s", time.Since(start).Round(time.Second), tally)
				}
			}
		}
	}()
	return func() {
		close(done)
		<-finished
	}
}

func (t *targets) tally() string {
	counts := map[Stage]int{}
	for _, s := range t.states {
		counts[s.stage]++
	}
	text := fmt.Sprintf("%d of %d targets done", counts[Done], len(t.states))
	for _, stage := range []Stage{Compiling, OnWorker, Writing, Testing} {
		if counts[stage] > 0 {
			text += fmt.Sprintf(", %d %s", counts[stage], stage)
		}
	}
	return text
}

func (l *Log) update(target Target, change func(*state)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.targets != nil && l.targets.states[target] != nil {
		change(l.targets.states[target])
	}
}

// Stage reports that components have reached a stage on a platform.
func (l *Log) Stage(stage Stage, platform, note string, components ...string) {
	if l == nil {
		return
	}
	for _, component := range components {
		l.update(Target{component, platform}, func(s *state) { s.stage, s.note = stage, note })
	}
	const most = 6
	if len(components) > most {
		components = append(components[:most:most], fmt.Sprintf("and %d more", len(components)-most))
	}
	say := l.Info
	if l.Live && stage != OnWorker { // the grid shows it
		say = l.Detail
	}
	switch names := strings.Join(components, ", "); {
	case stage == Compiling:
		say("compiling %s for %s", names, platform)
	case note != "":
		say("%s %s: %s", names, platform, note)
	}
}

// Sent reports that more of a target's bytes have been written.
func (l *Log) Sent(platform, component string, bytes, total int64) {
	if l == nil {
		return
	}
	l.update(Target{component, platform}, func(s *state) {
		s.sent = min(s.sent+bytes, total)
		s.total = total
	})
}
