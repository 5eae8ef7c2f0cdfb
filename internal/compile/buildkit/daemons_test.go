//go:build integration

package buildkit

import (
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/viaduct-build/viaduct/internal/compile/worker"
	"github.com/viaduct-build/viaduct/internal/oci/registry"
	"github.com/viaduct-build/viaduct/internal/sys/cache"
	"github.com/viaduct-build/viaduct/internal/sys/progress"
	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

// tripwire is a log that acts on the lines that hold certain texts.
type tripwire struct {
	written strings.Builder
	trips   map[string]func()
}

func (w *tripwire) Write(p []byte) (int, error) {
	for text, trip := range w.trips {
		if strings.Contains(string(p), text) {
			trip()
		}
	}
	return w.written.Write(p)
}

// It is meant for -race: more builds than slots share one pool, and a worker dies under some of them.
func TestBuildsOutliveAWorker(t *testing.T) {
	doomed := BuildKit(t, nil)
	survivor := BuildKit(t, nil)
	base := NewRegistry(t).Push("toolbox:1", Toolbox(t))
	c := Must(cache.Open(t.Context(), t.TempDir()))
	t.Cleanup(c.Close)

	// The first build goes to the first worker. The others start once it is there, and it dies in a step.
	placed := make(chan struct{})
	place := sync.OnceFunc(func() { close(placed) })
	log := &tripwire{trips: map[string]func(){
		"on " + doomed.Address:                    place,
		`RUN ["/bin/busybox", "sleep", "victim"]`: sync.OnceFunc(doomed.Kill),
	}}
	workers := []worker.Daemon{daemon(doomed.Address, amd64), daemon(survivor.Address, amd64)}
	p := NewPool(workers, Options{
		Keychain: registry.NewKeychain(),
		Cache:    c,
		Log:      progress.New(log, progress.Options{}),
		Stall:    time.Minute,
	})
	t.Cleanup(p.Close)

	build := func(name, step string) {
		source := fmt.Sprintf("FROM %s\nCOPY name /name\nRUN [\"/bin/busybox\", %s]\n", base, step)
		d := project(t, source, Files{"name": name})
		img, done, err := p.Build(t.Context(), Job{Component: name, Platform: amd64}, d, Inputs{Date: time.Unix(0, 0)})
		if err != nil {
			t.Errorf("%s: %v", name, err)
			return
		}
		defer done()
		Equal(t, "the image of "+name, Contents(t, img)["name"].Content, name)
	}
	var builds sync.WaitGroup
	builds.Go(func() {
		defer place() // in case it fails sooner
		build("victim", `"sleep", "victim"`)
	})
	<-placed
	for n := range 2 * slots {
		builds.Go(func() { build(fmt.Sprint("app", n), `"stamp", "/arch"`) })
	}
	builds.Wait()

	Contains(t, log.written.String(), "victim linux/amd64: on "+survivor.Address)
	Equal(t, "warnings", strings.Count(log.written.String(), "worker "+doomed.Address+" is lost"), 1)
	Equal(t, "slots still taken", p.members[0].busy+p.members[1].busy, 0)
}
