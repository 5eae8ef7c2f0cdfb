package main

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

func TestWorkThatIsNotDone(t *testing.T) {
	t.Parallel()
	p := newProject(t, `
defaults:
  go: {flags: '{{.Env.FLAGS}}', ldflags: '-X main.version={{.Name}}-{{.Version}}'}
components: [app, api, worker]`)
	spy := t.TempDir()
	Write(t, spy, Files{
		"go":   "#!/bin/sh\necho \"$1\" >> " + spy + "/log\nexec " + Must(exec.LookPath("go")) + " \"$@\"\n",
		"tool": "#!/bin/sh\ncase $1$2 in *link-o) echo link >> " + spy + "/log;; esac\nexec \"$@\"\n",
	})
	p = p.with("PATH="+spy+":"+os.Getenv("PATH"), "FLAGS=")
	steps := func(p *project, args ...string) string {
		Write(t, spy, Files{"log": ""})
		p.run(append([]string{"build"}, args...)...)
		verbs := strings.Fields(marker(spy, "log"))
		verbs = slices.DeleteFunc(verbs, func(verb string) bool { return verb == "env" || verb == "tool" })

		slices.Sort(verbs)
		return strings.Join(verbs, " ")
	}
	Equal(t, "go builds for three programs on two platforms", strings.Count(steps(p), "build"), 2)
	Equal(t, "with nothing changed", steps(p), "")
	Equal(t, "for a new version", steps(p, "--version", "v2"), "build build")
	p.write(Files{"cmd/api/main.go": program("edited")})
	Equal(t, "after an edit", steps(p), "build build")

	// Where go must decide, it finds its last binaries, and links nothing.
	untracked := p.with("FLAGS=-toolexec=" + spy + "/tool")
	Equal(t, "links at first", strings.Count(steps(untracked), "link"), 6)
	Equal(t, "links after that", strings.Count(steps(untracked), "link"), 0)
}
