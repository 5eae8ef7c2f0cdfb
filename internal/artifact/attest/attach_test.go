package attest_test

import (
	"testing"

	"github.com/viaduct-build/viaduct/internal/artifact/attest"
	"github.com/viaduct-build/viaduct/internal/oci/registry"
	"github.com/viaduct-build/viaduct/internal/test/fixture"
	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

func TestTheFirstOfAKindStays(t *testing.T) {
	repo := Must(fixture.Client(t).Repository(NewRegistry(t).Host + "/app"))
	subject := Must(registry.Push(t.Context(), repo, Shell("linux/amd64"))).Descriptor()
	for _, c := range []struct {
		kind          attest.Kind
		content, want string
	}{
		{attest.KindSBOM, `"first"`, `"first"`},
		{attest.KindProvenance, `"other"`, `"other"`},
		{attest.KindSBOM, `"second"`, `"first"`},
	} {
		doc := attest.Document{MediaType: "application/json", Kind: c.kind, Content: []byte(c.content)}
		Equal(t, "what is returned", string(Must(attest.Attach(t.Context(), repo, subject, doc))), c.want)
		Equal(t, "what is attached", string(Must(attest.Attached(t.Context(), repo, subject.Digest, c.kind))), c.want)
	}
	Equal(t, "attachments", len(Must(repo.Referrers(t.Context(), subject.Digest))), 2)
}
