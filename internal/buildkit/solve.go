package buildkit

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/moby/buildkit/client"
	"github.com/moby/buildkit/session"
	"github.com/moby/buildkit/session/secrets/secretsprovider"
	"github.com/opencontainers/go-digest"
	"github.com/tonistiigi/fsutil"
	"golang.org/x/sync/errgroup"

	"github.com/viaduct-build/viaduct/internal/progress"
	"github.com/viaduct-build/viaduct/platforms"
)

// Job says which target a build is for.
type Job struct {
	Component string
	Platform  platforms.Platform
}

// solve runs one build on a worker, and turns its events into ours.
func (p *Pool) solve(ctx context.Context, job Job, secrets map[string][]byte,
	run func(ctx context.Context, m *member, attached []session.Attachable, events chan *client.SolveStatus) error,
) error {
	return p.do(ctx, job.Platform, func(ctx context.Context, m *member) error {
		w := newWatcher(p.log, job, secrets)
		w.say("on " + m.Address)
		events := make(chan *client.SolveStatus)
		var group errgroup.Group
		group.Go(func() error {
			return run(ctx, m, []session.Attachable{p.auth, secretsprovider.FromMap(secrets)}, events)
		})
		for event := range events {
			w.note(event)
		}
		if err := group.Wait(); err != nil {
			return w.failure(err)
		}
		return nil
	})
}

// What is kept of each step's output, for when it fails.
const keptOutput = 16 << 10

// watcher reports a build's steps as they start, with its secrets blanked out.
type watcher struct {
	log    *progress.Log
	job    Job
	blank  *strings.Replacer
	seen   map[digest.Digest]bool
	output map[digest.Digest][]byte
	failed []digest.Digest
}

func newWatcher(log *progress.Log, job Job, secrets map[string][]byte) *watcher {
	var pairs []string
	for _, secret := range secrets {
		for line := range strings.Lines(string(secret)) {
			if line = strings.TrimSpace(line); len(line) > 3 { // shorter ones, such as a lone brace, would blank out everything
				pairs = append(pairs, line, "***")
			}
		}
	}
	return &watcher{log: log, job: job, blank: strings.NewReplacer(pairs...), seen: map[digest.Digest]bool{}, output: map[digest.Digest][]byte{}}
}

func (w *watcher) say(text string) {
	w.log.Stage(progress.OnWorker, w.job.Platform.String(), w.blank.Replace(text), w.job.Component)
}

func (w *watcher) note(event *client.SolveStatus) {
	for _, step := range event.Vertexes {
		if step.Error != "" && !strings.Contains(step.Error, "canceled") && !slices.Contains(w.failed, step.Digest) {
			w.failed = append(w.failed, step.Digest)
		}
		if step.Started != nil && !w.seen[step.Digest] && !strings.Contains(step.Name, "[internal]") && !strings.HasPrefix(step.Name, "[context ") {
			w.seen[step.Digest] = true
			if step.Cached {
				w.say(step.Name + " (cached)")
			} else {
				w.say(step.Name)
			}
		}
	}
	for _, line := range event.Logs {
		output := append(w.output[line.Vertex], line.Data...) //nolint:gocritic // stored below
		if len(output) > 2*keptOutput {
			// From the start of a line, so that no half of a secret escapes the blanking.
			output = output[len(output)-keptOutput:]
			output = slices.Clone(output[slices.Index(output, '\n')+1:])
		}
		w.output[line.Vertex] = output
	}
	for _, warning := range event.Warnings {
		w.log.Warn("%s: %s", w.job.Component, w.blank.Replace(string(warning.Short)))
	}
}

// stepError reads as our message, and unwraps to BuildKit's error, whose code the pool needs.
type stepError struct {
	message string
	cause   error
}

func (e *stepError) Error() string { return e.message }
func (e *stepError) Unwrap() error { return e.cause }

func (w *watcher) failure(err error) error {
	message := strings.TrimPrefix(err.Error(), "failed to solve: ")
	for _, step := range w.failed {
		if output := strings.TrimSpace(string(w.output[step])); output != "" {
			message += "\n  " + strings.ReplaceAll(output, "\n", "\n  ")
		}
	}
	if strings.Contains(message, "exec format error") {
		message += fmt.Sprintf("\n  this worker cannot run %s programs; give it QEMU, use a native worker, or cross-compile under FROM --platform=$BUILDPLATFORM", w.job.Platform)
	}
	return &stepError{w.blank.Replace(message), err}
}

// folder offers dir to a worker, less the given paths.
func folder(dir string, without ...string) (fsutil.FS, error) {
	files, err := fsutil.NewFS(dir)
	if err != nil {
		return nil, err
	}
	var patterns []string
	for _, name := range without {
		if rel, err := filepath.Rel(dir, name); err == nil && filepath.IsLocal(rel) && rel != "." {
			patterns = append(patterns, strings.NewReplacer("*", `\*`, "?", `\?`, "[", `\[`).Replace(filepath.ToSlash(rel)))
		}
	}
	if len(patterns) == 0 {
		return files, nil
	}
	return fsutil.NewFilterFS(files, &fsutil.FilterOpt{ExcludePatterns: patterns})
}
