package bases

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	specs "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/viaduct-build/viaduct/internal/config"
	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/release/staging"
	"github.com/viaduct-build/viaduct/internal/test/fixture"
	. "github.com/viaduct-build/viaduct/internal/test/testenv"
	"github.com/viaduct-build/viaduct/manifest"
)

func TestPinsInTags(t *testing.T) {
	server := MemoryRegistry(t)
	proxy := NewProxy(t, server.Host)
	old := Shell("linux/arm") // this image's config omits the variant
	base := sourceOf(server.Push("base:1", Listing(Index(), "linux/arm/v6", old)))
	target := targetOn(base, "linux/arm/v6")
	target.PushImage = true
	onlyArchived := targetOn(base, "linux/arm/v6")
	onlyArchived.Component = "archived"
	onlyArchived.PushImage = false
	targets := []config.Target{target, onlyArchived}
	annotations := func(version, commit string) map[string]string {
		return map[string]string{specs.AnnotationVersion: version, specs.AnnotationRevision: commit}
	}
	spec := record.Spec{
		Source:   record.Source{Version: "v1.0.0"},
		Registry: proxy.Host,
		Components: []record.ComponentSpec{
			{
				Name: "app", Repository: "app", Tags: []string{"latest", "v1.0.0"},
				Annotations: annotations("v1.0.0", "a"),
			},
			{Name: "archived", Repository: "archived", Tags: []string{"v1.0.0"}},
			{Name: "unselected", Repository: "unselected", Tags: []string{"v1.0.0"}},
		},
	}
	at := staging.ToRegistry(fixture.Client(t), nil).Images
	find := func() ImagePins { return Must(PinsInTags(t.Context(), at, spec, targets)) }
	Equal(t, "pins before any run", len(find()), 0)
	Equal(t, "requests", fmt.Sprint(proxy.Requests("/manifests/")), "[GET /v2/app/manifests/v1.0.0]")

	img := Must(manifest.Image(manifest.Base{Image: old, Name: base.Name}, target.Platform, manifest.Config{}))
	tag := func(version, commit string) {
		server.Push("app:v1.0.0", mutate.Annotations(Index(img), annotations(version, commit)).(v1.ImageIndex))
	}
	tag("v1.0.0", "b")
	Equal(t, "pins from another commit", len(find()), 0)
	tag("v0.9.0", "a")
	Equal(t, "pins from another version", len(find()), 0)
	tag("v1.0.0", "a")

	// The record may name the base's tag only while the tag still leads to the image.
	oldDigest := Must(old.Digest()).String()
	checkReads := func(want string) {
		t.Helper()
		set := newSet(t)
		Check(t, set.Choose(t.Context(), targets, Pins{Images: find()}))
		Equal(t, "the base", set.Describe(target), base.Name+"@"+oldDigest)
		Equal(t, "what it reads", fmt.Sprint(set.Reads(target)), "["+want+"]")
		Equal(t, "what is pinned", fmt.Sprint(slices.Collect(maps.Keys(set.Digests()))), "["+want+"]")
	}
	checkReads(base.Key())
	for _, moved := range []v1.Image{Shell("linux/arm/v6", Entry{Name: "new"}), Shell("linux/amd64")} {
		server.Push("base:1", Index(moved))
		checkReads(server.Host + "/base@" + oldDigest)
	}
}

func TestAWorkerIgnoresThePinOfAnImage(t *testing.T) {
	server := MemoryRegistry(t)
	old, now := Shell("linux/amd64"), Shell("linux/amd64", Entry{Name: "new"})
	server.Push("base:1", Index(old))
	base := sourceOf(server.Push("base:1", Index(now)))
	plain := targetOn(base, "linux/amd64")
	built := config.Target{Target: plain.Target}
	built.Reads = []config.Read{{Source: base, Platform: built.Platform}}
	pins := ImagePins{{source: base.Key(), platform: plain.Platform}: Must(old.Digest())}

	set := newSet(t)
	Check(t, set.Choose(t.Context(), []config.Target{plain, built}, Pins{Images: pins}))
	Equal(t, "the plain base", set.Describe(plain), base.Name+"@"+Must(old.Digest()).String())
	Equal(t, "the Dockerfile's", Must(set.InheritedLayers(built))[0], Must(now.ConfigFile()).RootFS.DiffIDs[0])
}
