package config_test

import (
	"fmt"
	"testing"

	"github.com/viaduct-build/viaduct/internal/config"
	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

func TestAScriptThatIsNoTextIsRefused(t *testing.T) {
	t.Parallel()
	const content = "components: [{name: app, outputs: package, package: {scripts: {postinstall: post.sh}}}]"
	for script, want := range map[string]string{
		"#!/bin/sh\necho a\x00b\n":    "post.sh holds a NUL byte",
		"#!/bin/sh\rset -e\recho a\r": "post.sh ends its lines with CR alone",
		"#!/bin/sh\ntr -d '\r'\n":     "<nil>",
	} {
		dir := t.TempDir()
		Write(t, dir, Files{
			"build.yaml":      content,
			"go.mod":          "module example.com/app\n",
			"cmd/app/main.go": "package main\n",
			"post.sh":         script,
		})
		_, err := Must(config.Open(t.Context(), config.Options{File: dir, Environ: Environ(t)})).Plan(t.Context())
		Contains(t, fmt.Sprint(err), want)
	}
}

func TestADescriptionWithANULIsRefused(t *testing.T) {
	t.Parallel()
	_, err := planOneOutput(t, "package", `description: "a\0b"`)
	Contains(t, fmt.Sprint(err), "NUL byte")
}

func TestANameCannotAskForAFormatThatIsNotWritten(t *testing.T) {
	t.Parallel()
	for output, names := range map[string][]string{
		"bundle":  {"app.tar.xz", "app.tar", "app.gz", "app.7z"},
		"archive": {"app.tar.zst", "app.zip"},
	} {
		for _, name := range names {
			_, err := planOneOutput(t, output, "name: "+name)
			Contains(t, fmt.Sprint(err), "Viaduct cannot pack "+name, `"derive"`)
		}
		_, err := planOneOutput(t, output, "name: app.tar.v1.2")
		Check(t, err)
	}
}
