package assemble_test

import (
	"fmt"
	"testing"

	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/release/assemble"
	"github.com/viaduct-build/viaduct/internal/release/staging"
	"github.com/viaduct-build/viaduct/internal/test/fixture"
	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

func contentOf(t *testing.T, at staging.Site, release *record.Release, name string) string {
	t.Helper()
	f, listed := release.File(name)
	if !listed {
		t.Fatalf("the release has no file %s", name)
	}
	return string(Must(at.Files(release.Source).Read(t.Context(), f)))
}

func TestAPagesChecksumsUseThePagesNames(t *testing.T) {
	at, spec := fixture.Site(t), fixture.Spec("v1")
	spec.Page = &record.Page{Tag: "v1", DownloadsURL: "https://example.test/v1"}
	spec.Components[0].Targets[0].Outputs[0].PageName = "tool_linux_amd64"
	release := assembled(t, at, spec)

	Equal(t, "the store's list", contentOf(t, at, release, "SHA256SUMS"), Sum("content")+"  tool\n")
	Equal(t, "the page's list", contentOf(t, at, release, "page/SHA256SUMS"), Sum("content")+"  tool_linux_amd64\n")
	Equal(t, "the page's files", fmt.Sprint(record.Names(release.PageFiles())), "[page/SHA256SUMS tool]")
}

func TestACopyEndsItsChecksumsAsTheOriginalDoes(t *testing.T) {
	for newline, ending := range map[bool]string{true: "\n", false: ""} {
		from, to, spec := fixture.Site(t), fixture.Site(t), fixture.Spec("v1")
		tree := record.Tree{"install.yaml": []byte("kind: Namespace\n")}.Encode()
		planned := record.File{Name: record.SourceName(Sum(string(tree))), Kind: record.KindSource}
		source, open := staging.WithContent(planned, tree)
		Check(t, from.Files(spec.Source).Stage(t.Context(), source, open))
		spec.Templates.Assets = []record.AssetSpec{{Name: "install.yaml", Source: source.SHA256}}
		spec.ChecksumNewline = newline
		release := assembled(t, from, spec)

		original := assemble.Original{Release: release, Images: from.Images, Files: from.Files(release.Source)}
		moved := Must(assemble.Copy(t.Context(), original, to, "prod.test", nil))
		want := Sum(contentOf(t, to, moved, "install.yaml")) + ending
		Equal(t, "the asset's checksum", contentOf(t, to, moved, "install.yaml.sha256"), want)
	}
}
