package config_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/viaduct-build/viaduct/internal/config"
	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

// notesWith returns the notes of a history in which each commit is named after the file that it adds.
func notesWith(t *testing.T, keys string) string {
	const content = `
components: [{name: app, platforms: linux/amd64, outputs: binary}]
forge: {url: "https://github.com/acme/app", notes: {%s}}`
	dir := t.TempDir()
	git := func(args ...string) {
		cmd := Command(t, "git", append([]string{"-C", dir, "-c", "user.name=T", "-c", "user.email=t@x"}, args...)...)
		cmd.Env = Environ(t)
		Output(t, cmd)
	}
	git("init", "-q")
	commit := func(subject string, files Files) {
		Write(t, dir, files)
		git("add", ".")
		git("commit", "-q", "-m", subject)
	}
	commit("start", Files{
		"build.yaml":      fmt.Sprintf(content, keys),
		"go.mod":          "module example.com/app\n",
		"cmd/app/main.go": "package main\n",
	})
	git("tag", "v1.0.0")
	for _, name := range []string{"api/a.go", "api/v2/b.go", "cli/c.txt", "top.txt"} {
		commit(name, Files{name: name})
	}
	git("tag", "v1.1.0")
	options := config.Options{File: dir, Environ: Environ(t), ShowNotes: true}
	plan, err := Must(config.Open(t.Context(), options)).Plan(t.Context())
	if err != nil {
		return err.Error()
	}
	var subjects []string
	for line := range strings.Lines(plan.Notes) {
		if words := strings.Fields(line); len(words) == 3 && words[0] == "-" {
			subjects = append(subjects, words[2])
		}
	}
	return strings.Join(subjects, " ")
}

func TestTheNotesPathsAreGlobsLikeAnyOther(t *testing.T) {
	t.Parallel()
	for pattern, want := range map[string]string{
		"api":         "api/v2/b.go api/a.go",
		"api/**/*.go": "api/v2/b.go api/a.go",
		"{api,cli}":   "cli/c.txt api/v2/b.go api/a.go",
		"./a*":        "api/v2/b.go api/a.go",
		"*.txt":       "top.txt",
	} {
		Equal(t, pattern, notesWith(t, fmt.Sprintf("paths: [%q]", pattern)), want)
	}
	Contains(t, notesWith(t, `paths: ["apl/**"]`), "apl/** matches no file")
}

func TestAnEmptyPatternDoesNotEmptyTheNotes(t *testing.T) {
	t.Parallel()
	Contains(t, notesWith(t, `exclude: [""]`), "is empty")
}
