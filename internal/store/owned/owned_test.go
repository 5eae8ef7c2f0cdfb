package owned_test

import (
	"path/filepath"
	"strings"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/viaduct-build/viaduct/internal/oci/registry"
	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/store/owned"
	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

// artifact returns an output folder as a CI artifact has it: without the hidden list.
func artifact(t *testing.T) string {
	dir := t.TempDir()
	layout := registry.NewLayout(filepath.Join(dir, "oci"), nil)
	entry := Must(registry.Push(t.Context(), layout, Shell("linux/amd64"))).Descriptor()
	entry.Annotations = map[string]string{owned.AnnotationOurs: "app"}
	Check(t, layout.SetEntries([]v1.Descriptor{entry}))
	recordOf := func(v string) string {
		return string(record.Encode(&record.Release{
			Schema:  record.ReleaseSchema,
			Source:  record.Source{Version: v, Config: "config"},
			Files:   []record.File{{Name: "tool", SHA256: Sum("tool")}, {Name: "edited", SHA256: Sum("ours")}},
			Markers: []record.Marker{{Name: "latest.txt"}, {Name: "taken.txt"}},
		}))
	}
	Write(t, dir, Files{
		"release.json": recordOf("v2"), "v2/release.json": recordOf("v2"), "v2/tool": "tool", "latest.txt": "v2\n",
		"v1/release.json": recordOf("v1"), "v1/tool": "tool",
		"v2/edited": "mine", "taken.txt": "mine", "ui/index.html": "mine",
	})
	return dir
}

func covered(dir string) string {
	return strings.ReplaceAll(strings.Join(owned.In(dir).Covered(dir), " "), dir+"/", "")
}

func TestARecordAndWhatItNamesAreOurs(t *testing.T) {
	dir := artifact(t)
	Equal(t, "ours", covered(dir), "latest.txt oci release.json v1 v2/release.json v2/tool")
	listed := owned.In(dir).Listed()
	Equal(t, "the last build may be swept", listed[filepath.Join(dir, "v2/tool")], true)
	Equal(t, "another version may be", listed[filepath.Join(dir, "v1/tool")], false)
}

func TestTheList(t *testing.T) {
	dir := t.TempDir()
	Write(t, dir, Files{owned.ListKey: "a\nrelease.json\n../out\nb", "a": "", "b": "", "release.json": "{"})
	Equal(t, "ours after a kill", covered(dir), ".viaduct a release.json")
	Equal(t, "a file outside", owned.In(dir).Listed()[filepath.Join(dir, "../out")], false)

	Check(t, owned.Stamp(dir))
	Write(t, dir, Files{"release.json": "{\n  \"schema\": 1, \"cut"})
	Equal(t, "ours after a change that no record explains", covered(dir), ".viaduct a")
}

func TestANameThatTheUserHasTaken(t *testing.T) {
	dir := artifact(t)
	const list = "release.json\nlatest.txt\nv2/release.json\nv2/tool\nv0/tool\n"
	Write(t, dir, Files{owned.ListKey: list, "v0/tool": "x"})
	Check(t, owned.Stamp(dir))
	has := func(key string) bool { return owned.In(dir).Has(filepath.Join(dir, key)) }
	Equal(t, "a file as we left it", has("v0/tool"), true)

	Write(t, dir, Files{"v2/tool": "signed in place", "latest.txt": "v1", "v0/tool": "the user's"})
	Equal(t, "a changed file that a record names", has("v2/tool"), true)
	Equal(t, "a marker that was set by hand", has("latest.txt"), true)
	Equal(t, "a changed file that no record names", has("v0/tool"), false)

	for _, content := range []string{"notes", "{\n  \"schema\": 1\n}"} {
		Write(t, dir, Files{"release.json": content, "latest.txt": content})
		Equal(t, "release.json with "+content, has("release.json"), false)
		Equal(t, "a marker's name with "+content, has("latest.txt"), false)
	}
}

func TestAShardsArtifactIsAnOutputFolder(t *testing.T) {
	dir := t.TempDir()
	Write(t, dir, Files{"shard.json": `{"schema": 1, "shards": 4}`})
	Equal(t, "with the user's shard.json", owned.IsOutput(dir), false)
	Write(t, dir, Files{"shard.json": `{"schema": 1, "plan": {"config": "c"}}`})
	Equal(t, "with ours", owned.IsOutput(dir), true)
}
