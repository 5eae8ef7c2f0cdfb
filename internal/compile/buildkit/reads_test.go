package buildkit

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/viaduct-build/viaduct/internal/compile/worker"
	. "github.com/viaduct-build/viaduct/internal/test/testenv"
	"github.com/viaduct-build/viaduct/platforms"
)

var (
	amd64 = Must(platforms.Parse("linux/amd64"))
	arm64 = Must(platforms.Parse("linux/arm64"))
)

// readsOf describes each image as LINE:NAME, with the platform that it must offer, if any.
func readsOf(t *testing.T, source string, d worker.Dockerfile) (string, error) {
	dir := t.TempDir()
	Write(t, dir, Files{"Dockerfile": source})
	d.File = filepath.Join(dir, "Dockerfile")
	reads, err := Reads(d, arm64)
	var described []string
	for _, read := range reads {
		text := fmt.Sprintf("%d:%s", read.Line, read.Name)
		if read.Platform.OS != "" {
			text += " " + read.Platform.String()
		}
		described = append(described, text)
	}
	return strings.Join(described, ", "), err
}

func TestReads(t *testing.T) {
	for name, c := range map[string]struct {
		source string
		target string
		args   map[string]string
		want   string
	}{
		"a base":          {source: "FROM alpine:3", want: "1:alpine:3 linux/arm64"},
		"scratch":         {source: "FROM scratch\nCOPY a b"},
		"an unused stage": {source: "FROM one AS unused\nFROM two", want: "2:two linux/arm64"},
		"a target":        {source: "FROM one AS first\nFROM two", target: "FIRST", want: "1:one linux/arm64"},
		"a stage as base": {source: "FROM one AS first\nFROM first", want: "1:one linux/arm64"},
		"its own name":    {source: "FROM alpine AS alpine", want: "1:alpine linux/arm64"},
		"a stage, twice": {
			source: "FROM one AS first\nFROM scratch\nCOPY --from=first a b\nCOPY --from=0 c d",
			want:   "1:one linux/arm64",
		},
		"files from images": {
			source: "FROM scratch\nCOPY --from=one a b\nRUN --mount=from=two,dst=/a --mount=type=cache,dst=/b make",
			want:   "2:one, 3:two",
		},
		"the worker's platform": {source: "FROM --platform=$BUILDPLATFORM golang", want: "1:golang"},
		"a fixed platform":      {source: "FROM --platform=linux/s390x one", want: "1:one linux/s390x"},
		"named for the worker":  {source: "FROM tools-$BUILDARCH"},
		"named for the target":  {source: "FROM base-$TARGETARCH", want: "1:base-arm64 linux/arm64"},
		"arguments": {
			source: "ARG TAG=1\nARG BASE=one:$TAG\nFROM $BASE",
			args:   map[string]string{"TAG": "2"},
			want:   "3:one:2 linux/arm64",
		},
		"an argument that is not declared": {
			source: "FROM one$TAG",
			args:   map[string]string{"TAG": ":2"},
			want:   "1:one linux/arm64",
		},
		"another frontend": {source: "# syntax=example.com/other\nimage: one"},
	} {
		t.Run(name, func(t *testing.T) {
			got, err := readsOf(t, c.source, worker.Dockerfile{Target: c.target, Args: c.args})
			Check(t, err)
			Equal(t, "reads", got, c.want)
		})
	}
}

func TestReadsPlacesMistakes(t *testing.T) {
	for _, c := range []struct {
		source  string
		target  string
		line    int
		message string
	}{
		{source: "FROM one\n\nCOYP a b", line: 3, message: "unknown instruction: COYP"},
		{source: "ARG A=1", line: 1, message: "there is no FROM line"},
		{source: "ARG BASE\nFROM $BASE", line: 2, message: "FROM $BASE is empty"},
		{source: "FROM one AS build", target: "biuld", line: 1, message: `no stage "biuld"; did you mean "build"?`},
	} {
		_, err := readsOf(t, c.source, worker.Dockerfile{Target: c.target})
		mistake, ok := errors.AsType[*worker.DockerfileError](err)
		if !ok {
			t.Fatalf("%q: got %v", c.source, err)
		}
		Equal(t, "line", mistake.Line, c.line)
		Contains(t, mistake.Message, c.message)
	}
}
