package buildkit

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/moby/buildkit/client"

	"github.com/viaduct-build/viaduct/internal/sys/progress"
	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

func watching(secrets ...string) (*watcher, *strings.Builder) {
	byID := map[string][]byte{}
	for _, secret := range secrets {
		byID[Sum(secret)] = []byte(secret)
	}
	var out strings.Builder
	return newWatcher(progress.New(&out, progress.Options{}), appJob, byID), &out
}

// failAfter returns the message for a step that prints chunks, and then fails.
func failAfter(w *watcher, chunks ...string) string {
	for _, chunk := range chunks {
		w.note(&client.SolveStatus{Logs: []*client.VertexLog{{Vertex: "step", Data: []byte(chunk)}}})
	}
	w.note(&client.SolveStatus{Vertexes: []*client.Vertex{{Digest: "step", Error: "exit code: 1"}}})
	return w.failure(errors.New("failed to solve: exit code: 1")).Error()
}

func TestStepsAreReportedOnceTheyStart(t *testing.T) {
	w, out := watching()
	started := new(time.Now())
	event := &client.SolveStatus{Vertexes: []*client.Vertex{
		{Digest: "1", Name: "[internal] load metadata", Started: started},
		{Digest: "2", Name: "[context alpine] load", Started: started},
		{Digest: "3", Name: "COPY a b", Started: started, Cached: true},
		{Digest: "4", Name: "RUN make", Started: started},
		{Digest: "5", Name: "RUN later"},
	}}
	w.note(event)
	w.note(event)
	Equal(t, "log", out.String(), "app linux/arm64: COPY a b (cached)\napp linux/arm64: RUN make\n")
}

func TestSecretsAreBlankedInOutput(t *testing.T) {
	for name, c := range map[string]struct {
		secrets, chunks []string
		want            string
	}{
		"whole":         {secrets: []string{"hunter2\n"}, chunks: []string{"is hunter2."}, want: "is ***."},
		"in two chunks": {secrets: []string{"hunter2"}, chunks: []string{"is hun", "ter2."}, want: "is ***."},
		"one that starts another": {
			secrets: []string{"hunter\nhunter2", "hunter23"},
			chunks:  []string{"hunter23 hunter2 hunter"},
			want:    "*** *** ***",
		},
		"by the line": {
			secrets: []string{"{\n  first\n  second\n}"},
			chunks:  []string{"{ second\nfirst }"},
			want:    "{ ***\n  *** }",
		},
	} {
		w, _ := watching(c.secrets...)
		Equal(t, name, failAfter(w, c.chunks...), "exit code: 1\n  "+c.want)
	}
}

func TestSecretsAreBlankedEverywhereElse(t *testing.T) {
	w, out := watching("hunter2")
	w.note(&client.SolveStatus{
		Vertexes: []*client.Vertex{{Name: "RUN login hunter2", Started: new(time.Now())}},
		Warnings: []*client.VertexWarning{{Short: []byte("hunter2 is weak")}},
	})
	Contains(t, out.String(), "RUN login ***", "app: *** is weak")

	cause := errors.New("hunter2 was refused")
	Equal(t, "message", w.failure(cause).Error(), "*** was refused")
	Equal(t, "it keeps its cause", errors.Is(w.failure(cause), cause), true)
}

func TestLongOutputIsCutBetweenLines(t *testing.T) {
	w, _ := watching("hunter2")
	filler := strings.Repeat("x", keptOutput-len("ter2\n"))
	message := failAfter(w, strings.Repeat("early\n", keptOutput)+"hunter2\n"+filler)
	Lacks(t, message, "early", "ter2")
	Contains(t, message, filler)
}

func TestFailureShowsTheFailedStepAlone(t *testing.T) {
	w, _ := watching()
	w.note(&client.SolveStatus{
		Vertexes: []*client.Vertex{{Digest: "stopped", Error: "context canceled"}, {Digest: "step", Error: "failed"}},
		Logs:     []*client.VertexLog{{Vertex: "stopped", Data: []byte("unrelated")}},
	})
	message := failAfter(w, "exec /bin/sh: exec format error")
	Lacks(t, message, "unrelated")
	Equal(t, "times shown", strings.Count(message, "exec /bin/sh"), 1)
	Contains(t, message, "this worker cannot run linux/arm64 programs")
}
