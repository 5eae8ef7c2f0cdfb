package cosign

import (
	"context"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"errors"
	"os/exec"
	"slices"
	"strings"

	"golang.org/x/sync/semaphore"

	"github.com/viaduct-build/viaduct/internal/oci/registry"
	"github.com/viaduct-build/viaduct/internal/oci/verify"
	"github.com/viaduct-build/viaduct/internal/record"
)

// Each cosign takes some 100 MB.
const verifiers = 4

// Verifier has cosign judge signatures. Its methods fail with a mismatch if cosign rejects one, and with any other
// error if cosign could not tell.
type Verifier struct {
	tool    Tool
	flags   []string
	running *semaphore.Weighted
}

// Verifier returns a verifier that passes cosign the flags, which name a key or an identity.
func (t Tool) Verifier(flags []string) (*Verifier, error) {
	if _, err := exec.LookPath("cosign"); err != nil {
		return nil, errors.New("checking signatures needs cosign on the PATH; see https://docs.sigstore.dev")
	}
	return &Verifier{tool: t, flags: flags, running: semaphore.NewWeighted(verifiers)}, nil
}

// Signature judges a manifest's signature.
func (v *Verifier) Signature(ctx context.Context, subject record.Subject) error {
	// cosign 3 also takes any signed attestation for a signature.
	isSigned, err := v.tool.IsSigned(ctx, subject)
	if err != nil {
		return err
	}
	if !isSigned {
		return verify.Mismatchf("it is not signed")
	}
	return v.inRegistry(ctx, subject, "verify")
}

// Provenance judges a manifest's signed provenance.
func (v *Verifier) Provenance(ctx context.Context, subject record.Subject) error {
	has, err := v.HasProvenance(ctx, subject)
	if err != nil {
		return err
	}
	if !has {
		return verify.Mismatchf("its provenance is not signed")
	}
	return v.inRegistry(ctx, subject, "verify-attestation", "--type=slsaprovenance1")
}

// HasProvenance reports whether a manifest has provenance that anyone has signed.
func (v *Verifier) HasProvenance(ctx context.Context, subject record.Subject) (bool, error) {
	repo, err := v.home(subject)
	if err != nil {
		return false, err
	}
	found, err := Identity{}.find(ctx, repo, subject.Digest, Provenance)
	return found != Found{}, err
}

func (v *Verifier) home(subject record.Subject) (*registry.Remote, error) {
	return v.tool.Registry.Repository(v.tool.signatureHome(subject.Repository))
}

// File judges the bundle that signs a file.
func (v *Verifier) File(ctx context.Context, content Content, bundle []byte) error {
	return v.withBundle(ctx, content, bundle, "verify-blob")
}

// FileProvenance judges the bundle of signed provenance that has a file among its subjects.
func (v *Verifier) FileProvenance(ctx context.Context, content Content, bundle []byte) error {
	return v.withBundle(ctx, content, bundle, "verify-blob-attestation", "--type=slsaprovenance1")
}

func (v *Verifier) withBundle(ctx context.Context, content Content, bundle []byte, command ...string) error {
	return content.withFile(func(file string) error {
		return withFile(v.withoutOwnKey(bundle), func(bundleFile string) error {
			return v.run(ctx, nil, append(command, "--bundle="+bundleFile), file)
		})
	})
}

// withoutOwnKey takes the signer's key out of a bundle in cosign 2's format. verify-blob-attestation prefers that key
// to the one that it is given, and so accepts anyone's signature (seen in cosign 2.6.0 and 3.0.4).
// A certificate stays if an identity is to be checked.
func (v *Verifier) withoutOwnKey(bundle []byte) []byte {
	var old struct {
		Signature string          `json:"base64Signature"`
		Cert      []byte          `json:"cert,omitempty"`
		LogEntry  json.RawMessage `json:"rekorBundle,omitempty"`
	}
	_ = json.Unmarshal(bundle, &old) // a field that cannot be read is left out, and cosign then rejects the rest
	if old.Signature == "" {
		return bundle
	}
	if slices.ContainsFunc(v.flags, startsWith("--key=")) || !isCertificate(old.Cert) {
		old.Cert = nil
	}
	cleaned, _ := json.Marshal(old) // it was JSON before
	return cleaned
}

func isCertificate(encoded []byte) bool {
	block, _ := pem.Decode(encoded)
	if block == nil || block.Type != "CERTIFICATE" {
		return false
	}
	_, err := x509.ParseCertificate(block.Bytes)
	return err == nil
}

func (v *Verifier) inRegistry(ctx context.Context, subject record.Subject, command ...string) error {
	env, err := Signer{tool: v.tool}.access(subject.Repository)
	if err != nil {
		return err
	}
	return v.run(ctx, env, command, subject.String())
}

func (v *Verifier) run(ctx context.Context, env, command []string, target string) error {
	if err := v.running.Acquire(ctx, 1); err != nil {
		return err
	}
	defer v.running.Release(1)
	// The target comes from a record, and must not be taken for a flag.
	_, err := v.tool.run(ctx, env, slices.Concat(command, v.flags, []string{"--", target})...)
	if err == nil || ctx.Err() != nil {
		return err
	}
	reason := reasonIn(err.Error())
	says := func(words string) bool { return strings.Contains(reason, words) }
	if slices.ContainsFunc(rejections, says) {
		return verify.Mismatchf("cosign rejects it: %s", reason)
	}
	return errors.New("cosign could not judge it: " + reason)
}

// cosign exits 1 both for a bad signature and for a fault, so only its words tell them apart.
var rejections = []string{
	"no matching signatures", "no matching attestations", "no signatures found", "none of the expected identities",
	"none of the attestations matched", "invalid signature", "failed to verify", "could not verify",
	"signature not found in transparency log", "accepted signatures do not match",
}

// reasonIn returns cosign's error without the warnings before it, on one line.
func reasonIn(output string) string {
	if _, last, found := strings.Cut(output, "error during command execution:"); found {
		output = last
	}
	return strings.Join(strings.Fields(output), " ")
}
