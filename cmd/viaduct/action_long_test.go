//go:build long || integration

package main

import (
	"os"
	"strings"
	"testing"

	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

func TestActionInstalls(t *testing.T) {
	t.Parallel()
	// The real source takes minutes to compile, so a module of its shape stands in.
	p := newProject(t, "components: app")
	p.commit()
	temp := t.TempDir()
	source := p.path("tools/viaduct") // as a repository that keeps a copy of the action has it
	Write(t, source, Files{
		"go.mod":              "module example.com/action\n\ngo 1.24\n",
		"cmd/viaduct/main.go": program("first"),
	})
	Check(t, os.CopyFS(source+"/action", os.DirFS("../../action")))
	j := runSteps(p.with("GOARCH=s390x", "GOFLAGS=-mod=vendor"), source, temp, nil).succeeded(t)
	Contains(t, j.log, "::group::Building Viaduct\n")
	Equal(t, "the log ends with the program's output", strings.HasSuffix(j.log, "first unset\n"), true)
	Contains(t, marker(temp, "path")+marker(temp, "install"), temp+"/viaduct/bin\n", "build=/", "modules=/")

	Write(t, source, Files{"cmd/viaduct/main.go": program("second")})
	j = runSteps(p, source, temp, nil).succeeded(t)
	Equal(t, "a run with the cache restored", j.log, "first unset\n")
	keys := strings.Fields(marker(temp, "download"))
	Equal(t, "other source has the same cache key", keys[0] == keys[1], false)

	j = runSteps(p, source, temp, map[string]string{"@": "other"}).succeeded(t)
	Contains(t, j.log, "second unset\n")

	withoutGo := p.with(pathWith(t, "bash", "mkdir", "find", "sort", "xargs", "git"))
	j = runSteps(withoutGo, source, t.TempDir(), nil).failed(t)
	Contains(t, j.log, "::error::", "actions/setup-go")
}
