package produce

import (
	"bytes"
	"compress/gzip"
	"errors"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/test/fixture"
	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

func TestAnotherProgramIsAnotherInput(t *testing.T) {
	inputFor := func(hex string) string { return inputOf(record.Source{}, "derive", v1.Hash{Hex: hex}) }
	Equal(t, "two programs are one input", inputFor("a") == inputFor("b"), false)
}

// gzip stores the date of its input.
const packed = `{name: app, outputs: binary, derive: [{of: binary, name: app.gz, run: [gzip, -c, "{{.File}}"]}]}`

func TestACommandsFileHasTheCommitsDate(t *testing.T) {
	work, at := Must(prepared(t, packed, nil)), fixture.Site(t)
	work.plan.Release.CommitTime = fixture.Spec("v1").CommitTime
	made := Must(work.Run(t.Context(), at, Earlier{})).Built[0].Files[1]
	content := Must(at.Files(work.plan.Release.Source).Read(t.Context(), made))
	date := Must(gzip.NewReader(bytes.NewReader(content))).ModTime
	Equal(t, "its date", date.UTC(), work.plan.Release.CommitTime)
}

func TestARebuildRunsNoCommand(t *testing.T) {
	work := Must(prepared(t, packed, nil))
	withoutResults := fixture.Site(t).Files(work.plan.Release.Source)
	_, err := work.Run(t.Context(), fixture.Site(t), Earlier{Original: &withoutResults})
	Equal(t, "it stops at the command", errors.Is(err, ErrOtherInput), true)
}
