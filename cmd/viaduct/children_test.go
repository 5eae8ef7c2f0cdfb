package main

import (
	"testing"

	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

const sleeper = "#!/bin/sh\necho $$ > pid\nexec sleep 300\n"

func TestBeforeDoesNotOutliveAKill(t *testing.T) {
	t.Parallel()
	p := newProject(t, `{components: app, before: [{run: [sh, -c, "./sleeper; true"]}]}`)
	p.write(Files{"sleeper": sleeper})
	cmd := p.command("viaduct", "build")
	Check(t, cmd.Start())
	pid := AwaitProcess(t, p.path("pid"))
	Check(t, cmd.Process.Kill())
	_ = cmd.Wait()
	AwaitEnd(t, pid)
}

func TestABackgroundChildLastsAsLongAsBefore(t *testing.T) {
	t.Parallel()
	p := newProject(t, `
platforms: linux/amd64
components: app
before:
  - run: [sh, -c, "./sleeper > /dev/null 2>&1 & until [ -s pid ]; do sleep 0.01; done"]
  - run: [sh, -c, "kill -0 $(cat pid)"]`)
	p.write(Files{"sleeper": sleeper})
	p.run("build")
	Equal(t, "the child runs", IsRunning(t, AwaitProcess(t, p.path("pid"))), false)
}
