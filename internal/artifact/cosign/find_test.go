package cosign

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"net/url"
	"testing"

	"github.com/viaduct-build/viaduct/internal/test/fixture"
	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

func annotated(id string) string { return fmt.Sprintf(`{"optional": {%q: %q}}`, SignerKey, id) }

func bundle(payload, material string) string {
	const form = `{"dsseEnvelope": {"payload": %s}, "verificationMaterial": {%s}}`
	return fmt.Sprintf(form, Must(json.Marshal([]byte(payload))), material)
}

func certificateDER(uri string) []byte {
	public, private, _ := ed25519.GenerateKey(nil)
	template := &x509.Certificate{URIs: []*url.URL{Must(url.Parse(uri))}}
	return Must(x509.CreateCertificate(rand.Reader, template, template, public, private))
}

func certificateFor(uri string) string {
	return fmt.Sprintf(`"certificate": {"rawBytes": %s}`, Must(json.Marshal(certificateDER(uri))))
}

func TestSignatures(t *testing.T) {
	const workflow = "acme/app/.github/workflows/release.yml@refs/heads/main"
	signer := Signer{
		Identity: Identity{ID: "me", keyHint: "mine", name: workflow},
		tool:     Tool{Registry: fixture.Client(t)},
	}
	ours, others := Found{Ours: 1}, Found{Others: 1}
	for what, c := range map[string]struct {
		kind, content string
		want          Found
	}{
		"cosign 2":                {"tag " + payloadType, annotated("me"), ours},
		"cosign 2, another's":     {"tag " + payloadType, annotated("some"), others},
		"cosign 2, as a referrer": {payloadType, annotated("me"), ours},
		"cosign 3":                {bundleType, bundle(annotated("me"), ""), ours},
		"cosign 3, another's":     {bundleType, bundle(annotated("some"), ""), others},
		"an earlier keyless one":  {bundleType, bundle(annotated("keyless"), ""), others},
		"cosign 3.0.0":            {bundleType, bundle("{}", `"publicKey": {"hint": "mine"}`), ours},
		"3.0.0, another key":      {bundleType, bundle("{}", `"publicKey": {"hint": "other"}`), others},
		"keyless 3.0.0":           {bundleType, bundle("{}", certificateFor("https://github.com/"+workflow)), ours},
		"a fork":                  {bundleType, bundle("{}", certificateFor("https://github.com/x"+workflow)), others},
		"an attestation":          {bundleType, bundle(`{"predicateType": "`+string(Provenance)+`"}`, ""), Found{}},
		"an SBOM":                 {"application/vnd.cyclonedx+json", annotated("me"), Found{}},
	} {
		subject := signed(t, signer.tool.Registry, c.kind, c.content)
		Equal(t, what, Must(signer.Signatures(t.Context(), subject)), c.want)
		Equal(t, what+": it is signed", Must(signer.tool.IsSigned(t.Context(), subject)), c.want != Found{})
	}
}

func TestReleaseDoesNotCountAPreviewsProvenance(t *testing.T) {
	const form = `{"predicateType": %q, "predicate": {"buildDefinition": {
		"externalParameters": {"preview": true}, "internalParameters": {%q: "me"}}}}`
	tool := Tool{Registry: fixture.Client(t)}
	subject := signed(t, tool.Registry, bundleType, bundle(fmt.Sprintf(form, Provenance, SignerKey), ""))
	for preview, want := range map[bool]Found{true: {Ours: 1}, false: {Others: 1}} {
		signer := Signer{Identity: Identity{ID: "me", Preview: preview}, tool: tool}
		Equal(t, fmt.Sprint("signing a preview: ", preview), Must(signer.look(t.Context(), subject, Provenance)), want)
	}
}
