package cosign

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/viaduct-build/viaduct/internal/sys/cache"
	"github.com/viaduct-build/viaduct/internal/sys/process"
)

// Identity tells our signatures from those of other keys and other workflows.
type Identity struct {
	// ID is stored in everything that we sign.
	ID string
	// Preview is set when signing a preview. A release does not count a preview's statements as its own.
	Preview bool
	// cosign 3.0.0 to 3.0.2 drop the ID. Their bundles are recognized by the key's hash or the certificate's name.
	keyHint string
	name    string
}

func idOf(parts ...string) string { return cache.Key(strings.Join(parts, "\n"))[:32] }

var errNoToken = errors.New(`"attest.sign" has no key, and there is no OIDC token to sign keyless with` + "\n" +
	`  on GitHub Actions, give the job "permissions: {id-token: write}"; elsewhere, set SIGSTORE_ID_TOKEN`)

// Where cosign looks for a token by itself.
const (
	tokenFile   = "/var/run/sigstore/cosign/oidc-token"
	spireSocket = "/tmp/spire-agent/public/api.sock"
	productName = "/sys/class/dmi/id/product_name"
)

func (s Signer) identify(ctx context.Context) (Identity, error) {
	if key := s.setting("key"); key != "" {
		return s.keyIdentity(ctx, "the key "+key, "--key="+key)
	}
	if s.isOn("sk") {
		return s.keyIdentity(ctx, "the security key", "--sk", "--slot="+s.setting("slot"))
	}
	if token := s.setting("identity-token"); token != "" {
		if !filepath.IsAbs(token) {
			return tokenIdentity(cmp.Or(readText(filepath.Join(s.tool.Dir, token)), token))
		}
		return tokenIdentity(readText(token))
	}
	// In some flows only cosign learns the identity. A random ID then matches no earlier signature,
	// so every manifest is signed again and none is left unsigned.
	unknown := Identity{ID: idOf(rand.Text())}
	if flow := s.setting("fulcio-auth-flow"); flow != "" && flow != "device" {
		return unknown, nil
	}
	if s.isOn("oidc-disable-ambient-providers") {
		return Identity{}, errNoToken
	}
	if s.setting("oidc-provider") != "" {
		return unknown, nil
	}
	return s.ambientIdentity(unknown)
}

// ambientIdentity looks for an OIDC token in the places where cosign looks, in the same order.
func (s Signer) ambientIdentity(unknown Identity) (Identity, error) {
	env := func(name string) string { return process.Getenv(s.tool.Environ, name) }
	if env("ACTIONS_ID_TOKEN_REQUEST_URL") != "" && env("ACTIONS_ID_TOKEN_REQUEST_TOKEN") != "" {
		workflow := env("GITHUB_WORKFLOW_REF")
		if workflow == "" {
			return unknown, nil
		}
		// Two jobs of one workflow can call different reusable workflows, whose names go into the certificate.
		return Identity{ID: idOf(env("GITHUB_SERVER_URL"), workflow, env("GITHUB_JOB")), name: workflow}, nil
	}
	if token := cmp.Or(env("SIGSTORE_ID_TOKEN"), readText(tokenFile)); token != "" {
		return tokenIdentity(token)
	}
	_, noSpire := os.Stat(spireSocket)
	hasAgent := env("BUILDKITE_AGENT_ACCESS_TOKEN") != "" || env("SPIFFE_ENDPOINT_SOCKET") != "" || noSpire == nil
	onGoogle := env("GOOGLE_SERVICE_ACCOUNT_NAME") != "" || strings.HasPrefix(readText(productName), "Google")
	if hasAgent || onGoogle {
		return unknown, nil
	}
	return Identity{}, errNoToken
}

// readText returns "" where there is no such file.
func readText(name string) string {
	content, _ := os.ReadFile(name)
	return strings.TrimSpace(string(content))
}

func (s Signer) keyIdentity(ctx context.Context, what string, flags ...string) (Identity, error) {
	public, err := s.tool.run(ctx, nil, append([]string{"public-key"}, flags...)...)
	if err != nil {
		const cure = "check that the key exists and that COSIGN_PASSWORD is its password"
		return Identity{}, fmt.Errorf("%s cannot be used; %s\n%w", what, cure, err)
	}
	identity := Identity{ID: idOf(string(public))}
	if block, _ := pem.Decode(public); block != nil {
		sum := sha256.Sum256(block.Bytes)
		identity.keyHint = base64.StdEncoding.EncodeToString(sum[:])
	}
	return identity, nil
}

// tokenIdentity reads the claims from which Fulcio takes a certificate's name. It leaves verifying the token to Fulcio.
func tokenIdentity(token string) (Identity, error) {
	var claims struct {
		Issuer   string `json:"iss"`
		Workflow string `json:"job_workflow_ref"`
		Pipeline string `json:"ci_config_ref_uri"`
		Email    string `json:"email"`
		Subject  string `json:"sub"`
	}
	_, rest, _ := strings.Cut(token, ".")
	encoded, _, _ := strings.Cut(rest, ".")
	payload, err := base64.RawURLEncoding.DecodeString(encoded)
	if err != nil || json.Unmarshal(payload, &claims) != nil || claims.Issuer == "" {
		return Identity{}, errors.New("the OIDC token for keyless signing is not a JWT, or its file cannot be read")
	}
	name := cmp.Or(claims.Workflow, claims.Pipeline, claims.Email, claims.Subject)
	return Identity{ID: idOf(claims.Issuer, name), name: name}, nil
}

// isNamedIn reports whether a certificate is for this identity. Fulcio puts a host before a workflow's name.
func (id Identity) isNamedIn(der []byte) bool {
	certificate, err := x509.ParseCertificate(der)
	if err != nil || id.name == "" {
		return false
	}
	isOurs := func(u *url.URL) bool {
		return id.name == u.String() || id.name == u.Host+u.Path || "/"+id.name == u.Path
	}
	return slices.Contains(certificate.EmailAddresses, id.name) || slices.ContainsFunc(certificate.URIs, isOurs)
}
