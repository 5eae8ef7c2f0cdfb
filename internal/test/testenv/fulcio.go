package testenv

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"
)

// Token returns an OIDC token for an address, which only the stand-in for Fulcio would believe.
func Token(email string) string {
	encode := func(text string) string { return base64.RawURLEncoding.EncodeToString([]byte(text)) }
	claims := fmt.Sprintf(`{"iss": "https://issuer.test", "sub": %q, "email": %[1]q, "email_verified": true}`, email)
	return encode(`{"alg": "RS256"}`) + "." + encode(claims) + "." + encode("unsigned")
}

// Fulcio starts a stand-in that gives any key a certificate for the address in its Token, and returns its URL.
func Fulcio(t testing.TB) string {
	url, _ := TrustedFulcio(t)
	return url
}

// TrustedFulcio is like Fulcio, and also returns the trusted root with which cosign accepts its certificates.
func TrustedFulcio(t testing.TB) (url, trustedRoot string) {
	key := Must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	root := &x509.Certificate{
		Subject:               pkix.Name{CommonName: "fulcio.test"},
		NotAfter:              time.Now().Add(time.Hour),
		IsCA:                  true,
		BasicConstraintsValid: true,
	}
	issue := func(w io.Writer, template *x509.Certificate, public crypto.PublicKey) {
		der := Must(x509.CreateCertificate(rand.Reader, template, root, public, key))
		_ = pem.Encode(w, &pem.Block{Type: "CERTIFICATE", Bytes: der})
	}
	issuerExtension := []int{1, 3, 6, 1, 4, 1, 57264, 1, 1}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var request struct{ PublicKey struct{ Content []byte } }
		var claims struct{ Email string }
		payload := Must(base64.RawURLEncoding.DecodeString(strings.Split(r.Header.Get("Authorization"), ".")[1]))
		Must(0, errors.Join(json.NewDecoder(r.Body).Decode(&request), json.Unmarshal(payload, &claims)))
		public := request.PublicKey.Content
		if block, _ := pem.Decode(public); block != nil {
			public = block.Bytes
		}
		w.WriteHeader(http.StatusCreated)
		leaf := &x509.Certificate{
			NotAfter:        root.NotAfter,
			EmailAddresses:  []string{claims.Email},
			ExtKeyUsage:     []x509.ExtKeyUsage{x509.ExtKeyUsageCodeSigning},
			ExtraExtensions: []pkix.Extension{{Id: issuerExtension, Value: []byte("https://issuer.test")}},
		}
		issue(w, leaf, Must(x509.ParsePKIXPublicKey(public)))
		issue(w, root, key.Public())
	}))
	t.Cleanup(server.Close)
	rootDER := Must(x509.CreateCertificate(rand.Reader, root, root, key.Public(), key))
	return server.URL, fmt.Sprintf(`{
  "mediaType": "application/vnd.dev.sigstore.trustedroot+json;version=0.1",
  "certificateAuthorities": [
    {"certChain": {"certificates": [{"rawBytes": %q}]}, "validFor": {"start": "2020-01-01T00:00:00Z"}}
  ]
}`, base64.StdEncoding.EncodeToString(rootDER))
}
