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
	to := Must(client.Destination(Acting(t, NewRegistry(t).Host, GitLabTypes()).Host + "/app"))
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

	attach(nil)
	err := registry.CopyAttachments(ctx, from, to, image.Digest)
	Equal(t, "another tool's is refused", errors.Is(err, registry.ErrMediaType), true)
}
