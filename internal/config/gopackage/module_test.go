package gopackage

import (
	"path/filepath"
	"testing"

	"github.com/viaduct-build/viaduct/internal/test/testenv"
)

func TestProgramName(t *testing.T) {
	dir := t.TempDir()
	testenv.Write(t, dir, testenv.Files{
		"go.mod":              "module example.com/root/v3",
		"main.go":             "package main",
		"cmd/tool/main.go":    "package main",
		"cmd/tool/v2/main.go": "package main",
	})
	for main, want := range map[string]string{
		".":                   "root",
		"./":                  "root",
		"main.go":             "root",
		"./cmd/tool/":         "tool",
		"./cmd/tool/main.go":  "tool",
		"./cmd/tool/v2":       "tool",
		"example.com/tool/v2": "tool",
		"example.com/api/v1":  "v1",
		"example.com/nats.go": "nats.go",
	} {
		testenv.Equal(t, main, ProgramName(main, filepath.Join(dir, main)), want)
	}
}

func TestSourceURL(t *testing.T) {
	for _, c := range []struct{ module, folder, want string }{
		{"github.com/acme/app/tools/v2", "tools", "https://github.com/acme/app"},
		{"gitlab.com/group/project", ".", "https://gitlab.com/group/project"},
		{"gitlab.com/group/sub/project", ".", "https://gitlab.com/group/sub/project"},
		{"gitlab.com/group/sub/project/v2", ".", "https://gitlab.com/group/sub/project"},
		{"gitlab.com/group/sub/project/v2", "v2", "https://gitlab.com/group/sub/project"},
		{"gitlab.com/group/sub/project/tools/v2", "tools", "https://gitlab.com/group/sub/project"},
		{"gitlab.com/group/sub/project.git/tools", "x", "https://gitlab.com/group/sub/project"},
		{"gitlab.com/group/project", "project", "https://gitlab.com/group/project"},
		{"example.com/app", ".", ""},
	} {
		dir := t.TempDir()
		testenv.Write(t, dir, testenv.Files{c.folder + "/go.mod": "module " + c.module})
		testenv.Equal(t, c.module+" in "+c.folder, SourceURL(dir, filepath.Join(dir, c.folder)), c.want)
	}
}
