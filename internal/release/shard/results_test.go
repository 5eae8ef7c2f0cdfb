package shard_test

import (
	"fmt"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/release/shard"
	"github.com/viaduct-build/viaduct/internal/test/fixture"
	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

// outcome is what one run has made of a target. Each field stands for a hash, and input is what go.after was given.
type outcome struct{ input, program, bundle, image, derivedFrom, derived string }

func (o outcome) files() []record.File {
	files := []record.File{
		{Name: "bundle", Kind: record.KindBundle, SHA256: o.bundle},
		{Name: "derived", Kind: record.KindResult, Input: o.derivedFrom, SHA256: o.derived},
	}
	if o.input == "" {
		return files
	}
	changed := record.File{Name: record.SourceName(o.input), Kind: record.KindSource, Input: o.input, SHA256: o.program}
	return append(files, changed)
}

func (o outcome) shard() *record.Shard {
	return of("amd64", func(s *record.Shard) {
		b := &s.Built[0]
		b.Files = o.files()
		b.Image = &record.Image{Platform: b.Platform, Digest: v1.Hash{Hex: o.image}}
		b.BuildInfo = map[string]string{o.program: "its modules"}
	})
}

func (o outcome) release() *record.Release {
	app := record.Component{Name: "app", Images: []record.Image{*o.shard().Built[0].Image}}
	return &record.Release{Files: o.files(), Components: []record.Component{app}}
}

func TestResultsCountByTheirInputs(t *testing.T) {
	plain := outcome{bundle: "1", image: "1", derivedFrom: "1", derived: "1"}
	signed := outcome{input: "1", program: "1", bundle: "1", image: "1", derivedFrom: "1", derived: "1"}
	for _, c := range []struct {
		differs string
		first   outcome
		change  func(*outcome)
		isSame  bool
	}{
		{"a derived file", plain, func(o *outcome) { o.derived = "2" }, true},
		{"the input of derive", plain, func(o *outcome) { o.derivedFrom, o.derived = "2", "2" }, false},
		{"an image", plain, func(o *outcome) { o.image = "2" }, false},
		{"all after go.after", signed, func(o *outcome) { *o = outcome{"1", "2", "2", "2", "2", "2"} }, true},
		{"the input of go.after", signed, func(o *outcome) { *o = outcome{"2", "2", "2", "2", "2", "2"} }, false},
		{"a bundle of the same program", signed, func(o *outcome) { o.bundle = "2" }, false},
		{"an image of the same program", signed, func(o *outcome) { o.image = "2" }, false},
	} {
		second := c.first
		c.change(&second)
		_, err := shard.Join(fixture.Spec("v1"), []*record.Shard{c.first.shard(), second.shard(), of("arm64")})
		Equal(t, "shards join if they differ in "+c.differs, err == nil, c.isSame)

		joined := Must(shard.Join(fixture.Spec("v1"), []*record.Shard{second.shard(), of("arm64")}))
		joined.Adopt(c.first.release())
		want := second
		if c.isSame {
			want = c.first
		}
		got := joined.Built[want.shard().Built[0].Target]
		what := "after Adopt, with a difference in " + c.differs
		Equal(t, "the files "+what, fmt.Sprint(got.Files), fmt.Sprint(want.files()))
		Equal(t, "the image "+what, got.Image.Digest.Hex, want.image)
		Equal(t, "the program's build info "+what, joined.BuildInfo()[want.program], "its modules")
	}
}
