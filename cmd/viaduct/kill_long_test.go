//go:build long || integration

package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

var tagWrite = regexp.MustCompile(`^PUT .*/manifests/(v2\.0\.0|latest)$`)

func movesTag(req *http.Request) bool { return tagWrite.MatchString(req.Method + " " + req.URL.Path) }

// killThrough kills a run at the first request that is chosen, and returns that request's path.
// The server has acted on the request, but the reply is held back, so the run cannot finish first.
func (p *project) killThrough(proxy *Proxy, args []string, chosen func(int, *http.Request) bool) (path string) {
	p.t.Helper()
	held := make(chan string, 1)
	ended := make(chan struct{})
	var holding atomic.Bool
	proxy.Set(func(n int, w http.ResponseWriter, req *http.Request, next http.Handler) {
		if !chosen(n, req) || holding.Swap(true) {
			next.ServeHTTP(w, req)
			return
		}
		next.ServeHTTP(httptest.NewRecorder(), req)
		held <- req.URL.Path
		<-ended
	})

	cmd := p.command("viaduct", args...)
	Check(p.t, cmd.Start())
	go func() {
		_ = cmd.Wait() // the status tells
		close(ended)
	}()
	select {
	case path = <-held:
		Check(p.t, cmd.Process.Kill())
		<-ended
	case <-ended:
		p.t.Fatalf("the push ended before the chosen request: %s", cmd.ProcessState)
	}

	status := cmd.ProcessState.Sys().(syscall.WaitStatus)
	Equal(p.t, "the signal that ended the push", status.Signal(), syscall.SIGKILL)
	return path
}

func (r *faultRig) killAt(chosen func(n int, req *http.Request) bool) (path string) {
	r.t.Helper()
	path = r.killThrough(r.proxy, r.push("v2.0.0"), chosen)
	Equal(r.t, "marker after a kill at "+path, marker(r.store(), "latest-ci.txt"), "v1.0.0\n")
	return path
}

func TestKillAtRequest(t *testing.T) {
	t.Parallel()
	r := newFaultRig(t)
	want, requests := r.clean()
	for _, point := range shuffled(requests, 9)[:3] {
		r.next()
		// The count of requests varies, so the first tag stands in for a point that might never come.
		r.killAt(func(n int, req *http.Request) bool { return n > point || movesTag(req) })
		r.finish(want)
	}

	// The version's tags move first, and then "latest": kill at the first of each, and at the very last.
	for _, nth := range []int{1, len(components) + 1, 2 * len(components)} {
		r.next()
		var writes atomic.Int32
		path := r.killAt(func(_ int, req *http.Request) bool { return movesTag(req) && int(writes.Add(1)) == nth })
		tag := strings.Replace(strings.TrimPrefix(path, "/v2/"), "/manifests/", ":", 1)
		Contains(t, want, mustDigest(t, r.registry, tag))
		r.finish(want)
	}
}

func TestInterruptStopsChildren(t *testing.T) {
	t.Parallel()
	p := newProject(t, "platforms: linux/amd64\ncomponents: [{name: app, go: {flags: '-toolexec={{.Env.TOOL}}'}}]")
	p.write(Files{"hang.sh": `#!/bin/sh
case $1$2 in *link-o) echo $$ > ` + p.path("pid") + `; exec sleep 600;; esac
exec "$@"
`})
	cmd := p.with("TOOL="+p.path("hang.sh")).command("viaduct", "build")
	Check(t, cmd.Start())
	var pid int
	Eventually(t, func() error {
		_, err := fmt.Sscanln(marker(p.dir, "pid"), &pid)
		return err
	})
	Check(t, cmd.Process.Signal(syscall.SIGINT))
	_ = cmd.Wait()
	Equal(t, "exit code", cmd.ProcessState.ExitCode(), 130)
	Eventually(t, func() error {
		if state := marker("/proc", fmt.Sprint(pid, "/stat")); state != "" && !strings.Contains(state, ") Z ") {
			return fmt.Errorf("the linker still runs: %s", state)
		}
		return nil
	})
	p.with("TOOL=env").run("build")
}
