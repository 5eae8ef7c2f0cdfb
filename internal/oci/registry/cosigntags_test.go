package registry_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/static"

	"github.com/viaduct-build/viaduct/internal/oci/registry"
	"github.com/viaduct-build/viaduct/internal/test/fixture"
	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

func TestACopyKeepsOthersSignatures(t *testing.T) {
	proxy := NewProxy(t, NewRegistry(t).Host)
	subject := Must(Shell("linux/amd64").Digest())
	tag := registry.SignatureTag(subject)
	signedBy := func(name string) registry.Repository {
		repo := Must(fixture.Client(t).Repository(proxy.Host + "/" + name))
		layer := static.NewLayer([]byte("the same payload"), "application/vnd.dev.cosign.simplesigning.v1+json")
		signature := mutate.Addendum{Layer: layer, Annotations: map[string]string{"by": name}}
		image := Must(mutate.Append(empty.Image, signature))
		Check(t, repo.PutManifest(t.Context(), tag, Must(registry.Push(t.Context(), repo, image))))
		return repo
	}
	ci := signedBy("ci")
	prod := signedBy("prod")
	Check(t, registry.CopyAttachments(t.Context(), ci, prod, subject))
	var signers []string
	for _, layer := range Must(prod.Manifest(t.Context(), tag)).Layers {
		signers = append(signers, layer.Annotations["by"])
	}
	Equal(t, "signers", strings.Join(signers, " "), "prod ci")

	proxy.Set(nil)
	Check(t, registry.CopyAttachments(t.Context(), ci, prod, subject))
	Equal(t, "writes of a second copy", fmt.Sprint(proxy.Requests(Writes)), "[]")
}
