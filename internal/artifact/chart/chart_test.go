package chart

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"testing"

	. "github.com/viaduct-build/viaduct/internal/test/testenv"
	"github.com/viaduct-build/viaduct/manifest"
)

func TestSetChangesNothingButTheValue(t *testing.T) {
	for _, c := range []struct{ text, key, want string }{
		{"a: old # why\n\nb: 1\n", "a", "a: \"1\" # why\n\nb: 1\n"},
		{"a:\r\n  b: 'it''s'\r\n", "a.b", "a:\r\n  b: \"1\"\r\n"},
		{"a:\nb: 1\n", "a", "a: 1\nb: 1\n"},
		{"a: # none\n", "a", "a: 1 # none\n"},
		{"a: {é: \"x\\\"\", b: \"\"}\n", "a.b", "a: {é: \"x\\\"\", b: \"1\"}\n"},
		{"a: &x old\nb: *x\n", "a", "a: &x \"1\"\nb: *x\n"},
		{"a: &x old\nb: *x\n", "b", "a: &x old\nb: \"1\"\n"},
		{"a:\n  - b.c: 7\n", `a[0].b\.c`, "a:\n  - b.c: 1\n"},
		{"image: {tag: x}\n", "image.tga", "image.tga: there is no such key; did you mean"},
		{"a: {}\n", "a", "a is a map or a list"},
		{"a: |\n  text\n", "a", "write its value on one line"},
		{"a: one\n  two\n", "a", "write its value on one line"},
	} {
		got, err := set([]byte(c.text), c.key, value{text: "1", isLiteral: true})
		if err != nil {
			Contains(t, err.Error(), c.want)
		} else {
			Equal(t, c.text, string(got), c.want)
		}
	}
	Equal(t, "a template's result", string(Must(set([]byte("a: 7"), "a", value{text: "1"}))), `a: "1"`)
}

func TestVersion(t *testing.T) {
	for release, want := range map[string]string{
		"v1.2.3":            "1.2.3 true",
		"1.2.3-rc.1+abc":    "1.2.3-rc.1+abc true",
		"v1.2.3-4-gabc1234": "1.2.3-4-gabc1234 true",
		"v1.2":              "0.0.0-v1.2 false",
		"dev":               "0.0.0-dev false",
		"0123456":           "0.0.0-g0123456 false",
	} {
		version, isExact := Version(release)
		Equal(t, release, fmt.Sprint(version, " ", isExact), want)
	}
}

func read(files Files) (Source, error) {
	var folder []manifest.File
	for name, content := range files {
		open := func() (io.ReadCloser, error) { return io.NopCloser(strings.NewReader(content)), nil }
		folder = append(folder, manifest.File{Path: "/" + name, Open: open})
	}
	return Read(folder)
}

const minimal = "apiVersion: v2\nname: demo\n"

func TestHelmignore(t *testing.T) {
	source := Must(read(Files{
		chartFile:        "\ufeff" + minimal,
		ignoreFile:       "# comment\r\n*.md\r\nci/\r\n/top\r\n",
		"a/README.md":    "",
		"a/ci":           "",
		"a/top":          "",
		"ci/values.yaml": "",
		"templates/.swp": "",
		"top":            "",
	}))
	Equal(t, "files", fmt.Sprint(slices.Sorted(maps.Keys(source.Files))), "[.helmignore Chart.yaml a/ci a/top]")
}

func TestDependencies(t *testing.T) {
	const locked = "dependencies: [{name: db, version: 1.2.0}]"
	for file, isThere := range map[string]bool{
		"charts/db-1.2.0.tgz":    true,
		"charts/db-1.1.0.tgz":    false,
		"charts/db-ha-1.2.0.tgz": false,
		"charts/any/Chart.yaml":  true,
	} {
		_, err := read(Files{chartFile: minimal + "dependencies: [{name: db}]", "Chart.lock": locked, file: "name: db"})
		Equal(t, "it is missing beside "+file, errors.Is(err, ErrDependency), !isThere)
	}
}
