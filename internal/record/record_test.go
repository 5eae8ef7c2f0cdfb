package record_test

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/viaduct-build/viaduct/internal/record"
	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

// opens checks that a stored sample loses no field on its way through today's types. Never edit a sample.
func opens[T record.Format](t *testing.T, name string) *T {
	stored := Must(os.ReadFile("../../testdata/" + name))
	decoded := Must(record.Decode[T](stored))
	var before, after any
	Check(t, json.Unmarshal(stored, &before))
	Check(t, json.Unmarshal(record.Encode(decoded), &after))
	checkKept(t, name, before, after)
	return decoded
}

func checkKept(t *testing.T, path string, before, after any) {
	switch before := before.(type) {
	case map[string]any:
		fields, _ := after.(map[string]any)
		for key, value := range before {
			// These become "outputs".
			isMigrated := strings.Contains(path, ".plan.components[") && (key == "files" || key == "bundle")
			isLayerKey := strings.HasSuffix(path, ".layer") && key == "key" // which loses a mark
			if !isMigrated && !isLayerKey {
				checkKept(t, path+"."+key, value, fields[key])
			}
		}
	case []any:
		items, _ := after.([]any)
		Equal(t, path+" has items", len(items), len(before))
		for i := range min(len(items), len(before)) {
			checkKept(t, fmt.Sprint(path, "[", i, "]"), before[i], items[i])
		}
	default:
		Equal(t, path, after, before)
	}
}

func TestSchema1(t *testing.T) {
	release := opens[record.Release](t, "schema1/release.json")
	Equal(t, "a file's key", release.FileKey(release.Files[0]), "v1.2.0/SHA256SUMS")
	shard := opens[record.Shard](t, "schema1/shard.json")
	Equal(t, "targets", fmt.Sprint(shard.Spec.Targets()), "[hello linux/amd64 hello linux/arm64]")
	Equal(t, "pins", len(opens[record.Lock](t, "schema1/build.lock").Bases), 1)
	marker := Must(os.ReadFile("../../testdata/schema1/latest-ci.txt"))
	Equal(t, "the marker", record.MarkedVersion(string(marker)), release.Version)
}

func TestAShardWithBranchesOpens(t *testing.T) {
	spec := opens[record.Shard](t, "schema2/shard.json").Spec
	Equal(t, "its branches", fmt.Sprint(spec.TagBranches, spec.IsOn), "map[edge:main] map[main:true]")
}

func TestAWholeReleaseOpens(t *testing.T) {
	release := opens[record.Release](t, "schema1/whole-release.json")
	Equal(t, "what is left of it without its recipes", len(release.WithoutDerived().Artifacts), 0)
	spec := opens[record.Shard](t, "schema2/whole-shard.json").Spec
	Equal(t, "what its shard and it differ in", len(spec.Misfits(release)), 0)
	Equal(t, "the page", spec.Page.Address(), "https://github.com/acme/operator/releases/tag/v1.0.0")
}

func readsUpTo[T record.Format](t *testing.T, newest int) {
	t.Helper()
	decode := func(schema int) string {
		_, err := record.Decode[T](fmt.Appendf(nil, `{"schema": %d}`, schema))
		return fmt.Sprint(err)
	}
	Contains(t, decode(0), "Viaduct did not write it")
	Equal(t, "the newest schema's error", decode(newest), "<nil>")
	Contains(t, decode(newest+1), fmt.Sprintf("reads up to %d; upgrade", newest))
}

func TestLaterSchemaIsRefused(t *testing.T) {
	readsUpTo[record.Release](t, record.ReleaseSchema)
	readsUpTo[record.Shard](t, record.ShardSchema)
	readsUpTo[record.Lock](t, record.LockSchema)
}

func TestAPreviewsShardOpens(t *testing.T) {
	shard := opens[record.Shard](t, "schema3/shard.json")
	Contains(t, shard.Spec.WhyPreview(), "pull request")
	Equal(t, "its files", fmt.Sprint(shard.Spec.Uncommitted), "[cmd/app/extra.go: not committed]")
	Equal(t, "the targets with variables", len(shard.Variables), 2)
}
