//go:build integration

package ospackage

import (
	"io/fs"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/viaduct-build/viaduct/internal/test/testenv"
	"github.com/viaduct-build/viaduct/manifest"
)

func written(t *testing.T, p Package) string {
	var out strings.Builder
	Check(t, p.Write(&out))
	dir := t.TempDir()
	Write(t, dir, Files{"package": out.String()})
	return filepath.Join(dir, "package")
}

func TestAnRPMsScriptRunsAsItsFirstLineSays(t *testing.T) {
	for script, want := range map[string]string{
		"#!/bin/sh -e\necho \"it's $1\"\nfalse\necho went on\n":          "it's 2\nfailed",
		"#!/usr/bin/env bash\nwords=(a b)\ncat <(echo ${words[1]} $1)\n": "b 2",
	} {
		p := sample(RPM, "v1.0.0")
		p.Scripts.PostInstall = []byte(script)
		query := Command(t, "rpm", "--dbpath", t.TempDir(), "-qp", "--queryformat", "%{POSTIN}", written(t, p))
		run := Command(t, "sh", "-c", `sh -c "$1" script 2 || echo failed`, "sh", Output(t, query))
		Equal(t, script, strings.TrimSpace(Output(t, run)), want)
	}
}

func TestADebHasNoDocumentsBelowALink(t *testing.T) {
	p := sample(Deb, "v1.0.0")
	link := manifest.File{Path: "/usr/share/doc/ctl", Mode: fs.ModeSymlink | 0o777, Link: "ctl-common"}
	p.Files = append(p.Files, File{File: link})
	Lacks(t, Output(t, Command(t, "dpkg-deb", "--contents", written(t, p))), "/usr/share/doc/ctl/")
}
