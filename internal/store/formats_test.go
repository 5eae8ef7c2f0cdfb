package store_test

import (
	"fmt"
	"os"
	"testing"

	"github.com/google/go-containerregistry/pkg/v1/static"

	"github.com/viaduct-build/viaduct/internal/oci/registry"
	"github.com/viaduct-build/viaduct/internal/store"
	"github.com/viaduct-build/viaduct/internal/test/fixture"
	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

func TestEachFormatOfAnObjectInARegistryOpens(t *testing.T) {
	for _, sample := range []string{"schema1/object.json", "schema3/object.json"} {
		client, name := fixture.Client(t), NewRegistry(t).Host+"/store"
		repo := Must(client.Destination(name))
		m := Must(registry.ParseManifest(Must(os.ReadFile("../../testdata/" + sample))))
		Check(t, repo.PutBlob(t.Context(), static.NewLayer([]byte("v1.0.0\n"), "text/plain")))
		Check(t, registry.PutArtifact(t.Context(), repo, "latest-ci.txt", m))

		s := Must(store.Open(t.Context(), "oci://"+name, store.Options{Registry: client, Use: store.Committing}))
		content, info, err := store.ReadAll(t.Context(), s, "latest-ci.txt")
		Check(t, err)
		Equal(t, sample, string(content), "v1.0.0\n")
		Check(t, s.Copy(t.Context(), "latest-ci.txt", "copy.txt"))
		Check(t, s.Swap(t.Context(), "latest-ci.txt", info.Revision, store.Document(store.Text, []byte("v2"))))
	}
}

func TestAnObjectOfALaterFormatIsRefused(t *testing.T) {
	client, name := fixture.Client(t), NewRegistry(t).Host+"/store"
	later := Must(registry.PlainArtifact(registry.PlainConfig(), nil, map[string]string{"build.viaduct.object": "3"}))
	Check(t, registry.PutArtifact(t.Context(), Must(client.Destination(name)), "a", later))
	s := Must(store.Open(t.Context(), "oci://"+name, store.Options{Registry: client}))
	_, _, err := store.ReadAll(t.Context(), s, "a")
	Contains(t, fmt.Sprint(err), `has format "3"; upgrade Viaduct`)
}

func TestObjectsFitRegistriesWithAListOfTypes(t *testing.T) {
	proxy := Acting(t, NewRegistry(t).Host, GitLabTypes(), OldQuayTypes())
	options := store.Options{Registry: fixture.Client(t), Use: store.Committing}
	s := Must(store.Open(t.Context(), "oci://"+proxy.Host+"/store", options))
	for _, kind := range []string{store.Text, store.JSON, store.Binary} {
		Check(t, s.Put(t.Context(), "a", store.Document(kind, []byte(kind))))
		content, _, err := store.ReadAll(t.Context(), s, "a")
		Check(t, err)
		Equal(t, "what is read", string(content), kind)
		Check(t, s.Delete(t.Context(), "a"))
	}
}
