package buildkit

import (
	"fmt"
	"slices"
	"strings"

	"github.com/moby/buildkit/client"
	"github.com/opencontainers/go-digest"

	"github.com/viaduct-build/viaduct/internal/sys/progress"
)

// keptOutput is how many bytes of each step's output are kept, to show if the step fails.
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
	return &watcher{
		log:    log,
		job:    job,
		blank:  blanker(secrets),
		seen:   map[digest.Digest]bool{},
		output: map[digest.Digest][]byte{},
	}
}

// blanker returns a replacer that turns each line of each secret into "***".
func blanker(secrets map[string][]byte) *strings.Replacer {
	var lines []string
	for _, secret := range secrets {
		for line := range strings.Lines(string(secret)) {
			line = strings.TrimSpace(line)
			if len(line) > 3 { // shorter ones, such as a lone brace, would blank out everything
				lines = append(lines, line)
			}
		}
	}
	// Put longer lines first. The first match wins, so a line that is a prefix of another would leave the rest of the
	// longer line visible.
	slices.SortFunc(lines, func(a, b string) int { return len(b) - len(a) })
	var pairs []string
	for _, line := range lines {
		pairs = append(pairs, line, "***")
	}
	return strings.NewReplacer(pairs...)
}

func (w *watcher) say(text string) {
	w.log.Stage(progress.OnWorker, w.job.Platform.String(), w.blank.Replace(text), w.job.Component)
}

func (w *watcher) note(event *client.SolveStatus) {
	for _, step := range event.Vertexes {
		w.noteStep(step)
	}
	for _, line := range event.Logs {
		w.output[line.Vertex] = tail(append(w.output[line.Vertex], line.Data...))
	}
	for _, warning := range event.Warnings {
		w.log.Warn("%s: %s", w.job.Component, w.blank.Replace(string(warning.Short)))
	}
}

func (w *watcher) noteStep(step *client.Vertex) {
	failed := step.Error != "" && !strings.Contains(step.Error, "canceled")
	if failed && !slices.Contains(w.failed, step.Digest) {
		w.failed = append(w.failed, step.Digest)
	}
	plumbing := strings.Contains(step.Name, "[internal]") || strings.HasPrefix(step.Name, "[context ")
	if step.Started == nil || plumbing || w.seen[step.Digest] {
		return
	}
	w.seen[step.Digest] = true
	if step.Cached {
		w.say(step.Name + " (cached)")
	} else {
		w.say(step.Name)
	}
}

// tail cuts long output at the start of a line, so that no half of a secret escapes the blanking.
func tail(output []byte) []byte {
	if len(output) <= 2*keptOutput {
		return output
	}
	output = output[len(output)-keptOutput:]
	return slices.Clone(output[slices.Index(output, '\n')+1:])
}

// stepError has Viaduct's message, and unwraps to BuildKit's error, whose gRPC code the pool needs.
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
		const cure = "give it QEMU, use a native worker, or cross-compile under FROM --platform=$BUILDPLATFORM"
		message += fmt.Sprintf("\n  this worker cannot run %s programs; %s", w.job.Platform, cure)
	}
	return &stepError{message: w.blank.Replace(message), cause: err}
}
