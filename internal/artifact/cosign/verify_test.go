package cosign

import (
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/viaduct-build/viaduct/internal/oci/verify"
	"github.com/viaduct-build/viaduct/internal/test/fixture"
	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

// verifierThatSays runs a stand-in for cosign, which fails if it has a complaint. asked returns its last arguments.
func verifierThatSays(t *testing.T, complaint string) (v *Verifier, asked func() string) {
	dir := t.TempDir()
	Write(t, dir, Files{"cosign": `#!/bin/sh
echo "$@" > asked
echo "$COMPLAINT" >&2
[ -z "$COMPLAINT" ]`})
	t.Setenv("PATH", dir)
	tool := Tool{Dir: dir, Registry: fixture.Client(t), Environ: []string{"COMPLAINT=" + complaint}}
	asked = func() string { return string(Must(os.ReadFile(filepath.Join(dir, "asked")))) }
	return Must(tool.Verifier([]string{"--key=k"})), asked
}

func TestAVerifierTellsARejectionFromAFault(t *testing.T) {
	const start = "error during command execution: "
	for complaint, isRejection := range map[string]bool{
		start + "invalid signature when validating":                 true,
		start + "no matching signatures":                            true,
		start + "loading key: no such file":                         false,
		"WARNING: could not verify the log\n" + start + "timed out": false,
	} {
		v, _ := verifierThatSays(t, complaint)
		err := v.File(t.Context(), Bytes([]byte("sums")), []byte("{}"))
		Equal(t, complaint+": whether it fails", err != nil, true)
		Equal(t, complaint+": whether it is a mismatch", verify.IsMismatch(err), isRejection)
	}
}

func TestAVerifierWantsASignatureWhateverCosignSays(t *testing.T) {
	v, asked := verifierThatSays(t, "")
	unsigned := signed(t, v.tool.Registry, "other", "{}")
	Contains(t, fmt.Sprint(v.Signature(t.Context(), unsigned)), "it is not signed")

	subject := signed(t, v.tool.Registry, "tag "+payloadType, annotated("anyone"))
	Check(t, v.Signature(t.Context(), subject))
	Equal(t, "the arguments", asked(), "verify --key=k -- "+subject.String()+"\n")
	Contains(t, fmt.Sprint(v.Provenance(t.Context(), subject)), "its provenance is not signed")
}

func TestABundleCannotBringItsOwnKey(t *testing.T) {
	block := func(kind string, content []byte) string {
		encoded := pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: content})
		return fmt.Sprintf(`{"base64Signature":"s","cert":%q}`, base64.StdEncoding.EncodeToString(encoded))
	}
	certificate := block("CERTIFICATE", certificateDER("https://example.test/workflow"))
	const bare, identity = `{"base64Signature":"s"}`, "--certificate-identity=me"
	for name, c := range map[string]struct{ flag, bundle, want string }{
		"a key":                           {flag: identity, bundle: block("PUBLIC KEY", []byte("key")), want: bare},
		"a key as a certificate":          {flag: identity, bundle: block("CERTIFICATE", []byte("key")), want: bare},
		"a certificate, against a key":    {flag: "--key=k", bundle: certificate, want: bare},
		"a certificate, for its identity": {flag: identity, bundle: certificate, want: certificate},
		"the newer format":                {flag: "--key=k", bundle: `{"mediaType": "m"}`, want: `{"mediaType": "m"}`},
	} {
		v := Verifier{flags: []string{c.flag}}
		Equal(t, name, string(v.withoutOwnKey([]byte(c.bundle))), c.want)
	}
}
