package shard_test

import (
	"fmt"
	"testing"

	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/release/shard"
	"github.com/viaduct-build/viaduct/internal/sys/exitcode"
	"github.com/viaduct-build/viaduct/internal/test/fixture"
	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

func fileOf(name, content string) record.File {
	return record.File{Name: name, Kind: record.KindAsset, SHA256: Sum(content)}
}

func TestTwoShardsOfOneTargetMustHaveTheSameFiles(t *testing.T) {
	built := func(files ...record.File) *record.Shard {
		return of("amd64", func(s *record.Shard) { s.Built[0].Files = files })
	}
	join := func(files ...record.File) error {
		first := built(fileOf("a", "1"), fileOf("b", "2"))
		_, err := shard.Join(fixture.Spec("v1"), []*record.Shard{first, built(files...), of("arm64")})
		return err
	}
	Check(t, join(fileOf("b", "2"), fileOf("a", "1")))
	for what, err := range map[string]error{
		"other content":  join(fileOf("a", "1"), fileOf("b", "3")),
		"another name":   join(fileOf("a", "1"), fileOf("c", "2")),
		"a missing file": join(fileOf("a", "1")),
		"an extra file":  join(fileOf("a", "1"), fileOf("b", "2"), fileOf("c", "3")),
	} {
		Equal(t, what, fmt.Sprint(err), "two shards built app linux/amd64, with different results")
		Equal(t, what+" is a refusal", exitcode.IsRefusal(err), true)
	}
}

func TestShardsMustHaveTheSameAssets(t *testing.T) {
	join := func(assets ...record.File) error {
		first := of("amd64", func(s *record.Shard) { s.Spec.Given = []record.File{fileOf("a", "1")} })
		second := of("arm64", func(s *record.Shard) { s.Spec.Given = assets })
		_, err := shard.Join(fixture.Spec("v1"), []*record.Shard{first, second})
		return err
	}
	Check(t, join(fileOf("a", "1")))
	Contains(t, fmt.Sprint(join(fileOf("a", "2"))), "it differs in the asset a")
	Contains(t, fmt.Sprint(join()), "it differs in the asset a")
	Contains(t, fmt.Sprint(join(fileOf("a", "1"), fileOf("b", "2"))), "it has more assets")
}

func TestAReleaseNeedsTheVariablesOfEveryKey(t *testing.T) {
	unexpanded := func(s *record.Shard) { s.Spec.Unexpanded = []string{"extraRegistries"} }
	specFor := func(want shard.Wanted) error {
		_, err := shard.Set{Shards: []*record.Shard{of("amd64", unexpanded)}}.SpecFor(want)
		return err
	}
	Contains(t, fmt.Sprint(specFor(shard.Wanted{})), `without the variables that "extraRegistries" uses`)
	Check(t, specFor(shard.Wanted{PullRequest: true}))
	Check(t, specFor(shard.Wanted{ExtraRegistries: []string{"other.test/ci"}}))
}

func TestShardsMustHaveTheSameArtifacts(t *testing.T) {
	with := func(arch, source string) *record.Shard {
		artifacts := []record.ArtifactSpec{{Name: "manifests", Source: source}}
		return of(arch, func(s *record.Shard) { s.Spec.Templates.Artifacts = artifacts })
	}
	first := with("amd64", "1")
	_, err := shard.Join(first.Spec, []*record.Shard{first, with("arm64", "2")})
	Contains(t, fmt.Sprint(err), "the artifact manifests")
}

func TestAShardsChartNeedsAVersion(t *testing.T) {
	local := of("amd64", func(s *record.Shard) {
		s.Spec.Version = "dev"
		s.Spec.Templates.Charts = []record.ChartSpec{{Name: "demo", Version: "0.0.0-dev"}}
	})
	_, err := shard.Set{Shards: []*record.Shard{local}}.SpecFor(shard.Wanted{})
	Contains(t, fmt.Sprint(err), "a chart needs a version")
}
