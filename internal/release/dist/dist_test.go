package dist

import (
	"io/fs"
	"os"
	"strings"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	specs "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/viaduct-build/viaduct/internal/oci/registry"
	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/store"
	"github.com/viaduct-build/viaduct/internal/store/owned"
	"github.com/viaduct-build/viaduct/internal/sys/disk"
	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

// built describes a local release whose one image and one file have the given content.
func built(v, content string) *record.Release {
	return &record.Release{
		Schema:     record.ReleaseSchema,
		Source:     record.Source{Version: v},
		Components: []record.Component{{Name: "app", Digest: v1.Hash{Algorithm: "sha256", Hex: Sum(content)}}},
		Files:      []record.File{{Name: "tool", SHA256: Sum(content)}},
		Markers:    []record.Marker{{Name: "latest.txt"}},
	}
}

// after returns the folder as the next run finds it, once one has written the given keys.
func after(t *testing.T, keys ...string) *Folder {
	dir := t.TempDir()
	earlier := Must(Open(t.Context(), dir, nil))
	for _, key := range keys {
		Check(t, earlier.Store.Put(t.Context(), key, store.Record(built("v1", "old"))))
	}
	earlier.Close()
	d := Must(Open(t.Context(), dir, nil))
	t.Cleanup(d.Close)
	return d
}

func visible(d *Folder) string {
	var found []string
	Must(0, fs.WalkDir(os.DirFS(d.dir), ".", func(file string, e fs.DirEntry, err error) error {
		if file == ".viaduct" {
			return fs.SkipDir
		}
		if empty := e.IsDir() && len(Must(os.ReadDir(d.Store.Path(file)))) == 0; empty || !e.IsDir() {
			found = append(found, file)
		}
		return err
	}))
	return strings.Join(found, " ")
}

func TestRetire(t *testing.T) {
	part := func(r *record.Release) { r.Markers = nil }
	pushed := func(r *record.Release) { r.Pushed = true }
	other := func(r *record.Release) { r.Components, r.Files = nil, []record.File{{Name: "other"}} }
	type edits = []func(*record.Release)
	for _, c := range []struct {
		what    string
		next    *record.Release
		edits   edits
		retires bool
	}{
		{"the same again", built("v1", "old"), nil, false},
		{"another version", built("v2", "new"), nil, true},
		{"another version, pushed", built("v2", "new"), edits{pushed}, false},
		{"this version anew, pushed", built("v1", "new"), edits{pushed}, true},
		{"a part that replaces an image", built("v2", "new"), edits{part}, true},
		{"a part that replaces a file", built("v1", "new"), edits{part, pushed}, true},
		{"a part beside it", built("v1", "new"), edits{part, other}, false},
	} {
		for _, edit := range c.edits {
			edit(c.next)
		}
		d := after(t, MarkedKey, "latest.txt", "v1/release.json", "v1/tool")
		Check(t, d.Retire(t.Context(), c.next))
		want := "latest.txt v1/release.json v1/tool"
		if c.retires {
			want = "v1/tool"
		}
		Equal(t, c.what, visible(d), want)
	}
}

func TestSweepsDeleteOnlyWhatWeWrote(t *testing.T) {
	release, documents := built("v2", "new"), []string{"attestations/new"}
	for want, sweep := range map[string]func(*Folder) error{
		"attestations/mine attestations/new v2/tool": func(d *Folder) error {
			return d.SweepAllBut(t.Context(), release, documents)
		},
		"attestations/mine attestations/new attestations/old v1/tool v2/tool": func(d *Folder) error {
			return d.SweepUnused(t.Context(), release, documents)
		},
		"attestations/mine attestations/new oci/blobs/sha256/x v1/.staged/x v1/tool v2/tool": func(d *Folder) error {
			return d.SweepDocuments(t.Context(), nil, documents)
		},
	} {
		d := after(t, "attestations/old", "attestations/new",
			"oci/blobs/sha256/x", "v1/.staged/x", "v1/tool", "v2/tool")
		Write(t, d.dir, Files{"attestations/mine": "", "v2/" + disk.TempPrefix + "1": ""})
		Check(t, sweep(d))
		Equal(t, "what is left", visible(d), want)
	}
}

func TestTheUsersImagesStayListed(t *testing.T) {
	d := after(t)
	ours := Must(registry.Push(t.Context(), d.Layout, Shell("linux/amd64"))).Descriptor()
	ours.Annotations = map[string]string{specs.AnnotationRefName: "gone", owned.AnnotationOurs: "gone"}
	renamed := Must(registry.Push(t.Context(), d.Layout, Shell("linux/arm64"))).Descriptor()
	renamed.Annotations = map[string]string{specs.AnnotationRefName: "mine", owned.AnnotationOurs: "gone"}
	Check(t, d.Layout.SetEntries([]v1.Descriptor{ours, renamed}))

	Check(t, d.SweepAllBut(t.Context(), built("v2", "new"), nil))
	Equal(t, "the one image", Must(d.Layout.Digest(t.Context(), "")), renamed.Digest)
	Lacks(t, visible(d), ours.Digest.Hex)
}
