package shard_test

import (
	"testing"

	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/release/shard"
	"github.com/viaduct-build/viaduct/internal/test/fixture"
	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

func TestShardsAgreeOnSharedFiles(t *testing.T) {
	for what, set := range map[string]func(s *record.Spec, value string){
		"the checksums' name": func(s *record.Spec, name string) { s.Checksums = name },
		"a source archive": func(s *record.Spec, hash string) {
			s.Given = []record.File{{Name: "src.tar.gz", Kind: record.KindSourceArchive, SHA256: hash}}
		},
	} {
		for _, second := range []string{"same", "other"} {
			spec, amd64, arm64 := fixture.Spec("v1"), of("amd64"), of("arm64")
			set(&spec, "same")
			set(&amd64.Spec, "same")
			set(&arm64.Spec, second)
			_, err := shard.Join(spec, []*record.Shard{amd64, arm64})
			Equal(t, "shards join where "+what+" is the "+second, err == nil, second == "same")
		}
	}
}
