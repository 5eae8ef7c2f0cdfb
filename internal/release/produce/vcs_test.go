package produce

import (
	"path/filepath"
	"testing"

	"github.com/viaduct-build/viaduct/internal/config"
	"github.com/viaduct-build/viaduct/internal/sys/cache"
	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

func TestGoSeesOnlyTheUsersChanges(t *testing.T) {
	for _, c := range []struct {
		files   Files
		isClean bool
	}{
		{files: Files{"cache/blob": "", "dist/.viaduct/lock": "", "packs/go-cache/pack": ""}, isClean: true},
		{files: Files{"old/.viaduct/written": ""}, isClean: true},
		{files: Files{"old/.viaduct/written": "", "old/notes.txt": ""}},
		{files: Files{"dist/index.html": ""}},
		{files: Files{"new.go": "package main\n"}},
	} {
		dir := t.TempDir()
		environ := append(Environ(t), "GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=user.own", "GIT_CONFIG_VALUE_0=kept")
		shell := func(environ []string, script string) string {
			cmd := Command(t, "sh", "-c", script)
			cmd.Dir = dir
			cmd.Env = environ
			return Output(t, cmd)
		}
		Write(t, dir, Files{
			"go.mod":     "module example.com/app\n",
			"main.go":    "package main\n",
			"build.yaml": "goCache: {to: packs}\ncomponents: [{name: app, go: {main: ., flags: -buildvcs=auto}}]",
		})
		shell(environ, "git init -q && git add -A && git commit -q -m first")
		Write(t, dir, c.files)
		project := Must(config.Open(t.Context(), config.Options{File: dir, Environ: environ}))
		own := Must(cache.Open(t.Context(), filepath.Join(dir, "cache")))
		forGo := goEnviron(t.Context(), Must(project.Plan(t.Context())), Options{Cache: own, Environ: environ})
		own.Close()
		if status := shell(forGo, "git status --porcelain"); (status == "") != c.isClean {
			t.Errorf("with %v, go's git says %q", c.files, status)
		}
		Equal(t, "the user's setting", shell(forGo, "git config user.own"), "kept\n")
	}
}
