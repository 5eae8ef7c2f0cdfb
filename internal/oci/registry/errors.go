package registry

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"path"
	"regexp"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"

	"github.com/viaduct-build/viaduct/internal/sys/network"
)

// ErrDenied means that the registry wants other credentials.
var ErrDenied = errors.New("access denied")

// ErrHidden means that the registry accepted the login and still denied access. Some registries answer so for a
// repository that does not exist.
var ErrHidden = fmt.Errorf("%w, or the repository does not exist", ErrDenied)

// ErrImmutable means that the registry lets a tag be written only once.
var ErrImmutable = errors.New("the tag is immutable")

// ErrMediaType means that the registry takes only the media types on a list of its own.
var ErrMediaType = errors.New("the registry does not take this media type")

// How GitLab and Quay say so.
var aboutMediaType = regexp.MustCompile(`(?i)unknown media type|is not one of|Failed validating '(enum|oneOf|anyOf)'`)

// PolicyError is a manifest that the registry has, and that a rule of its own keeps from readers.
type PolicyError struct {
	Answer string
	byTag  bool // so what is hidden is not this run's
}

func (e *PolicyError) Error() string {
	cure := "no tag moves to what cannot be read back; push to a project without that policy"
	if e.WantsSignature() {
		cure = `that is content trust; set "attest.sign", or push to a project without it`
	}
	if e.byTag {
		cure = "make what the tag names meet the policy, or delete the tag; an oci:// store needs a project without it"
	}
	return fmt.Sprintf("a policy of the registry hides it (%s)\n  %s", e.Answer, cure)
}

// WantsSignature reports whether one from cosign would meet the policy. Harbor says so only in words.
func (e *PolicyError) WantsSignature() bool {
	return strings.Contains(strings.ToLower(e.Answer), "cosign")
}

// IsOutOfSight reports whether a manifest is missing, or hidden by a policy.
func IsOutOfSight(err error) bool {
	return errors.Is(err, ErrNotFound) || errors.As(err, new(*PolicyError))
}

type access string

const (
	reading access = "reading"
	writing access = "writing"
)

// explain sorts a registry's refusals into those worth another try, and those
// that the user must act on. For the second kind it says how.
func explain(err error, kind access, repo name.Repository) error {
	var (
		passing     *network.TransientError
		certificate *tls.CertificateVerificationError
		notTLS      tls.RecordHeaderError
		refusal     *transport.Error
		host        = repo.RegistryStr()
	)
	switch {
	case err == nil:
		return nil
	case errors.As(err, &certificate):
		const cure = "for a private CA, name its certificate in SSL_CERT_FILE, or add it to the system's"
		return fmt.Errorf("%w\n  %s", certificate, cure)
	case errors.As(err, &passing):
		return err
	case errors.As(err, &refusal):
		return explainRefusal(refusal, kind, host)
	case errors.As(err, &notTLS), errors.Is(err, http.ErrSchemeMismatch), errors.Is(err, errPlainHTTP):
		return fmt.Errorf("%w\n  if %s speaks plain HTTP, allow that with --insecure-registry %s", err, host, host)
	}
	return err
}

func explainRefusal(e *transport.Error, kind access, host string) error {
	answer := fmt.Sprintf("%d %s", e.StatusCode, http.StatusText(e.StatusCode))
	has := map[transport.ErrorCode]bool{}
	for _, d := range e.Errors {
		answer += ": " + d.Message
		has[d.Code] = true
	}
	lostUpload := has[transport.BlobUploadUnknownErrorCode] || has[transport.BlobUploadInvalidErrorCode]
	immutable := has["TAG_IMMUTABLE"] || has[transport.TagInvalidErrorCode]
	switch {
	case lostUpload, e.StatusCode == http.StatusRequestedRangeNotSatisfiable:
		return &network.TransientError{Err: fmt.Errorf("%s lost the upload (%s)", host, answer)}
	case has[transport.DigestInvalidErrorCode] && has[transport.ManifestBlobUnknownErrorCode]:
		// What distribution answers when it reads a child's link while another request rewrites it.
		return &network.TransientError{Err: fmt.Errorf("%s could not read a part that it holds (%s)", host, answer)}
	case has[transport.ManifestInvalidErrorCode] && aboutMediaType.MatchString(e.Error()):
		return fmt.Errorf("%w (%.300s)", ErrMediaType, e.Error())
	case kind == writing && (immutable || e.StatusCode == http.StatusPreconditionFailed):
		const cure = `release a new version, or take moving tags such as "latest" out of the registry's rule`
		return fmt.Errorf("%w (%s)\n  %s", ErrImmutable, answer, cure)
	case e.StatusCode == http.StatusPreconditionFailed:
		return &PolicyError{Answer: answer, byTag: e.Request != nil && !isDigest(path.Base(e.Request.URL.Path))}
	case e.StatusCode == http.StatusUnauthorized && kind == reading && hasToken(e.Request):
		cure := fmt.Sprintf(`check its name, and log in with "docker login %s" or "podman login %[1]s"`, host)
		return fmt.Errorf("%w (%s)\n  %s", ErrHidden, answer, cure)
	case e.StatusCode == http.StatusUnauthorized:
		cure := fmt.Sprintf(`log in with "docker login %s" or "podman login %[1]s"`, host)
		return fmt.Errorf("%w (%s)\n  %s", ErrDenied, answer, cure)
	case e.StatusCode == http.StatusForbidden:
		cure := "check that the repository exists, and that this account's role or token allows " + kind
		return fmt.Errorf("%w (%s)\n  %s", ErrDenied, answer, cure)
	case e.StatusCode == http.StatusNotFound && kind == reading && asksForContent(e.Request):
		return ErrNotFound
	case has[transport.NameUnknownErrorCode]:
		const cure = "this registry does not create repositories on push; create it first"
		return fmt.Errorf("no such repository (%s)\n  %s", answer, cure)
	}
	return e
}

// asksForContent is false for a request to a token service, whose 404 says nothing about the image.
func asksForContent(r *http.Request) bool {
	return r != nil && strings.HasPrefix(r.URL.Path, "/v2/") && strings.Count(r.URL.Path, "/") > 3
}

func hasToken(r *http.Request) bool {
	return asksForContent(r) && strings.HasPrefix(r.Header.Get("Authorization"), "Bearer ")
}

// lacksHeaders recognises the library's complaint about a HEAD reply without a
// digest, a size or a type. The first of those is optional in the specification.
func lacksHeaders(err error) bool { return strings.Contains(err.Error(), "response did not include") }

// isPolicy recognises a refusal whose reason only a GET gives.
func isPolicy(err error) bool {
	refusal, ok := errors.AsType[*transport.Error](err)
	return ok && refusal.StatusCode == http.StatusPreconditionFailed
}
