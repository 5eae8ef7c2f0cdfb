package registry_test

import (
	"errors"
	"testing"

	"github.com/google/go-containerregistry/pkg/v1/partial"
	"github.com/google/go-containerregistry/pkg/v1/static"

	"github.com/viaduct-build/viaduct/internal/oci/registry"
	"github.com/viaduct-build/viaduct/internal/test/fixture"
	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

func TestAnAttachmentIsCopiedToARegistryThatRefusesItsType(t *testing.T) {
	ctx, client := t.Context(), fixture.Client(t)
	from := Must(client.Destination(NewRegistry(t).Host + "/app"))
	picky := Acting(t, NewRegistry(t).Host, GitLabTypes())
	counting := NewProxy(t, picky.Host)
	to := Must(client.Destination(counting.Host + "/app"))
	image := Must(registry.Push(ctx, from, Image("linux/amd64")))
	Check(t, registry.Copy(ctx, from, to, image.Digest))
	attach := func(annotations map[string]string) {
		blob := static.NewLayer([]byte("an SBOM"), "application/spdx+json")
		Check(t, from.PutBlob(ctx, blob))
		descriptor, subject := *Must(partial.Descriptor(blob)), new(image.Descriptor())
		m := Must(registry.Artifact("application/spdx+json", descriptor, subject, annotations))
		Check(t, registry.Attach(ctx, from, m))
	}
	attach(map[string]string{registry.AnnotationAttestation: "spdx-sbom"})
	Check(t, registry.CopyAttachments(ctx, from, to, image.Digest))
	copied := Must(to.Manifest(ctx, Must(to.Referrers(ctx, image.Digest))[0].Digest.String()))
	Equal(t, "its type", copied.Layers[0].MediaType, "text/spdx+json")
	Equal(t, "its content", string(Must(registry.ReadSmall(to.Blob(ctx, copied.Layers[0])))), "an SBOM")

	counting.Set(nil)
	Check(t, registry.CopyAttachments(ctx, from, to, image.Digest))
	Equal(t, "writes of it by a rerun", len(counting.Requests("^PUT .*"+copied.Digest.Hex)), 0)

	attach(nil)
	err := registry.CopyAttachments(ctx, from, to, image.Digest)
	Equal(t, "another tool's is refused", errors.Is(err, registry.ErrMediaType), true)
}

func TestAnAttachmentIsPlainOnlyWhereItMustBe(t *testing.T) {
	const spdx = "application/spdx+json"
	for host, want := range map[string]string{
		NewRegistry(t).Host: spdx,
		Acting(t, NewRegistry(t).Host, GitLabTypes()).Host:  "",
		Acting(t, NewRegistry(t).Host, OldQuayTypes()).Host: "",
	} {
		ctx, repo := t.Context(), Must(fixture.Client(t).Destination(host+"/app"))
		image := Must(registry.Push(ctx, repo, Image("linux/amd64")))
		blob := static.NewLayer([]byte("an SBOM"), spdx)
		Check(t, repo.PutBlob(ctx, blob))
		m := Must(registry.Artifact(spdx, *Must(partial.Descriptor(blob)), new(image.Descriptor()), nil))
		Check(t, registry.Attach(ctx, repo, m))
		attached := Must(repo.Manifest(ctx, Must(repo.Referrers(ctx, image.Digest))[0].Digest.String()))
		Equal(t, "its type", attached.ArtifactType, want)
	}
}
