package assemble_test

import (
	"fmt"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/viaduct-build/viaduct/internal/oci/registry"
	"github.com/viaduct-build/viaduct/internal/oci/verify"
	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/release/assemble"
	"github.com/viaduct-build/viaduct/internal/release/shard"
	"github.com/viaduct-build/viaduct/internal/release/staging"
	"github.com/viaduct-build/viaduct/internal/sys/exitcode"
	"github.com/viaduct-build/viaduct/internal/test/fixture"
	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

// fullSpec has a payload, and an image with a repository of its own.
func fullSpec() record.Spec {
	spec := fixture.Spec("v1")
	spec.Payload = &record.ComponentSpec{Name: "all", Repository: "all", Tags: []string{"v1"}}
	spec.Components[0].Targets[1].ArchTags = []record.Name{{Repository: "app-arm64", Tag: "v1"}}
	return spec
}

func assembled(t *testing.T, at staging.Site, spec record.Spec) *record.Release {
	joined := Must(shard.Join(spec, []*record.Shard{fixture.Shard(t, at, spec, "content")}))
	return Must(assemble.Release(t.Context(), at, spec, joined))
}

// checkPlaced asserts that everything of a release is at a site by its digest, and that nothing has a tag.
func checkPlaced(t *testing.T, at staging.Images, release *record.Release) {
	t.Helper()
	for _, c := range release.Indexes() {
		index := Must(Must(at(c.Repository)).Manifest(t.Context(), c.Digest.String()))
		Equal(t, c.Name+"'s entries", len(index.Manifests), 2)
		for _, subject := range c.Subjects() {
			repo := Must(at(subject.Repository))
			found := Must(registry.DigestOrZero(t.Context(), repo, subject.Digest.String()))
			Equal(t, "what is there", found, subject.Digest)
		}
	}
	for _, tag := range release.Tags() {
		Equal(t, tag.String(), Must(registry.DigestOrZero(t.Context(), Must(at(tag.Repository)), tag.Tag)), v1.Hash{})
	}
}

func TestRelease(t *testing.T) {
	at := fixture.Site(t)
	release := assembled(t, at, fullSpec())
	checkPlaced(t, at.Images, release)
	Equal(t, "complete", release.Complete, false)
	Equal(t, "indexes", len(release.Indexes()), 3)
	arm64 := release.Components[0].Images[1]
	Equal(t, "an image's own tags", fmt.Sprint(arm64.ArchTags), "[example.test/ci/app-arm64:v1]")
}

func TestChecksums(t *testing.T) {
	for newline, ending := range map[bool]string{true: "\n", false: ""} {
		at, spec := fixture.Site(t), fixture.Spec("v1")
		spec.ChecksumNewline = newline
		var listing string
		for _, f := range assembled(t, at, spec).Files {
			listing += f.Name + ": " + string(Must(at.Files(spec.Source).Read(t.Context(), f))) + ";"
		}
		want := fmt.Sprintf("SHA256SUMS: %s  tool\n;tool: content;tool.sha256: %[1]s%s;", Sum("content"), ending)
		Equal(t, "files", listing, want)
	}
}

func TestCopy(t *testing.T) {
	from, to := fixture.Site(t), fixture.Site(t)
	release := assembled(t, from, fullSpec())
	original := assemble.Original{Release: release, Images: from.Images, Files: from.Files(release.Source)}
	moved := Must(assemble.Copy(t.Context(), original, staging.Site{Images: to.Images}, "prod.test", nil))
	checkPlaced(t, to.Images, moved)
	Equal(t, "differences", len(moved.Differences(release)), 0)

	direct := fullSpec()
	direct.Registry = "prod.test"
	Equal(t, "the payload", moved.Payload.Pinned(), assembled(t, fixture.Site(t), direct).Payload.Pinned())
	Equal(t, "it is the old one", moved.Payload.Digest == release.Payload.Digest, false)
}

func TestMembers(t *testing.T) {
	server, client := MemoryRegistry(t), fixture.Client(t)
	inspector := verify.NewInspector(fixture.Cache(t), 0)
	server.Push("amd64:1", Shell("linux/amd64"))
	server.Push("arm64:1", Shell("linux/arm64"))
	server.Push("both:1", Index(Shell("linux/amd64"), Shell("linux/arm64")))
	server.Push("liar:1", Image("linux/arm64", Entry{Name: "bin/sh", Content: ELF("amd64", "")}))
	server.Push("empty:1", Index())
	for second, want := range map[string]string{
		"arm64": "2 <nil>",
		"both":  "are both for linux/amd64",
		"liar":  "it says that it is linux/arm64, but its shell",
		"empty": "it holds no image",
	} {
		sources := []registry.Reference{
			{Repository: server.Host + "/amd64", Tag: "1"},
			{Repository: server.Host + "/" + second, Tag: "1"},
		}
		members, err := assemble.Members(t.Context(), client, inspector, sources)
		Contains(t, fmt.Sprint(len(members), " ", err), want)
		Equal(t, second+" is refused", exitcode.IsRefusal(err), second != "arm64")
	}
}

func TestTargetsMustHoldOneResultOfACommand(t *testing.T) {
	at, spec := fixture.Site(t), fixture.Spec("v1")
	for second, want := range map[string]string{"same": "<nil>", "other": "go.after has given two results"} {
		built := fixture.Shard(t, at, spec, "content")
		for i, content := range []string{"same", second} {
			result := record.File{Name: record.SourceName("input"), Kind: record.KindSource, Input: "input"}
			result.SHA256 = Sum(content)
			built.Built[i].Files = append(built.Built[i].Files, result)
		}
		release, err := assemble.Release(t.Context(), at, spec, Must(shard.Join(spec, []*record.Shard{built})))
		Contains(t, fmt.Sprint(err), want)
		if err == nil {
			Equal(t, "the files", fmt.Sprint(record.Names(release.Files[1:3])), "[sources/input tool]")
		}
	}
}
