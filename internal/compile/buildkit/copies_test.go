package buildkit

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/viaduct-build/viaduct/internal/compile/worker"
	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

func TestCopies(t *testing.T) {
	const all = ".dockerignore Dockerfile a.txt web/b.txt web/c.md"
	for source, want := range map[string]string{
		"FROM scratch\nCOPY . /":                                           "ships " + all,
		"FROM scratch\nCOPY ./web/ /a.txt /":                               "ships web/b.txt web/c.md; ships a.txt",
		"FROM scratch\nADD *.txt https://example.com/a /":                  "ships a.txt",
		"FROM scratch\nCOPY --exclude=*.md web /":                          "ships web/b.txt",
		"FROM scratch\nARG GIVEN\nCOPY $GIVEN/b.txt /":                     "ships web/b.txt",
		"ARG A=a\nFROM scratch\nARG A\nCOPY $A.txt /":                      "ships a.txt",
		"FROM scratch AS a\nENV D=web\nFROM a\nCOPY $D/c.md /":             "ships web/c.md",
		"FROM scratch AS a\nCOPY a.txt /\nFROM a":                          "ships a.txt",
		"FROM scratch AS a\nCOPY a.txt /\nFROM scratch\nCOPY --from=a / /": "reads a.txt",
		"FROM scratch AS unused\nCOPY a.txt /\nFROM scratch":               "",
		"FROM scratch\nRUN --mount=source=web,target=/w true":              "reads web/b.txt web/c.md",
		"FROM scratch\nRUN --mount=type=cache,target=/w true":              "",
		"# syntax=example.com/other\nBUILD it":                             "ships " + all,
	} {
		dir := t.TempDir()
		Write(t, dir, Files{
			"Dockerfile": source, ".dockerignore": "\ufeff# private\r\n**/.env\r\n",
			"a.txt": "", "web/b.txt": "", "web/c.md": "", "web/.env": "", "key": "",
		})
		d := worker.Dockerfile{
			Context: dir,
			File:    filepath.Join(dir, "Dockerfile"),
			Args:    map[string]string{"GIVEN": "web"},
			Hidden:  []string{filepath.Join(dir, "key")},
		}
		var got []string
		for _, c := range Must(Copies(d, arm64)) {
			verb := map[bool]string{true: "ships ", false: "reads "}[c.Ships]
			got = append(got, verb+strings.ReplaceAll(strings.Join(c.Files, " "), dir+"/", ""))
		}
		Equal(t, source, strings.Join(got, "; "), want)
	}
}

func TestADockerfilesOwnIgnoreFileComesFirst(t *testing.T) {
	dir := t.TempDir()
	Write(t, dir, Files{"D": "FROM scratch\nCOPY . /", "D.dockerignore": "*\n!a", ".dockerignore": "a", "a": ""})
	copies := Must(Copies(worker.Dockerfile{Context: dir, File: filepath.Join(dir, "D")}, arm64))
	Equal(t, "the files", fmt.Sprint(copies[0].Files), "["+dir+"/a]")
}
