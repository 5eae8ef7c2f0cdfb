package registry

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"

	"github.com/viaduct-build/viaduct/internal/network"
)

// ErrDenied means that the registry wants other credentials.
var ErrDenied = errors.New("access denied")

type access string

const (
	reading access = "reading"
	writing access = "writing"
)

// explain sorts a registry's refusals into those worth another try, and those
// that the user must act on. For the second kind it says how.
func explain(err error, kind access, repo name.Repository) error {
	var (
		passing     *network.Passing
		certificate *tls.CertificateVerificationError
		notTLS      tls.RecordHeaderError
		refusal     *transport.Error
		host        = repo.RegistryStr()
	)
	switch {
	case err == nil:
		return nil
	case errors.As(err, &certificate):
		return fmt.Errorf("%w\n  for a private CA, name its certificate in SSL_CERT_FILE, or add it to the system's", certificate)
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
	has := func(codes ...transport.ErrorCode) bool {
		return slices.ContainsFunc(e.Errors, func(d transport.Diagnostic) bool { return slices.Contains(codes, d.Code) })
	}
	// A 404 from a token service says nothing about the image.
	fromRegistry := e.Request != nil && strings.HasPrefix(e.Request.URL.Path, "/v2/") && strings.Count(e.Request.URL.Path, "/") > 3
	answer := fmt.Sprintf("%d %s", e.StatusCode, http.StatusText(e.StatusCode))
	for _, d := range e.Errors {
		answer += ": " + d.Message
	}
	switch {
	case has(transport.BlobUploadUnknownErrorCode, transport.BlobUploadInvalidErrorCode), e.StatusCode == http.StatusRequestedRangeNotSatisfiable:
		return &network.Passing{Err: fmt.Errorf("%s lost the upload (%s)", host, answer)}
	case has(transport.DigestInvalidErrorCode) && has(transport.ManifestBlobUnknownErrorCode):
		// What distribution answers when it reads a child's link while another request rewrites it.
		return &network.Passing{Err: fmt.Errorf("%s could not read a part that it holds (%s)", host, answer)}
	case kind == writing && (e.StatusCode == http.StatusPreconditionFailed || has("TAG_IMMUTABLE", transport.TagInvalidErrorCode)):
		return fmt.Errorf("the tag is immutable (%s)\n  release a new version, or take moving tags such as \"latest\" out of the registry's rule", answer)
	case e.StatusCode == http.StatusUnauthorized:
		return fmt.Errorf("%w (%s)\n  log in with \"docker login %s\" or \"podman login %[3]s\"", ErrDenied, answer, host)
	case e.StatusCode == http.StatusForbidden:
		return fmt.Errorf("%w (%s)\n  check that the repository exists, and that this account's role or token allows %s", ErrDenied, answer, kind)
	case e.StatusCode == http.StatusNotFound && kind == reading && fromRegistry:
		return ErrNotFound
	case has(transport.NameUnknownErrorCode):
		return fmt.Errorf("no such repository (%s)\n  this registry does not create repositories on push; create it first", answer)
	}
	return e
}

// lacksHeaders recognises the library's complaint about a HEAD reply without a
// digest, a size or a type. The first of those is optional in the specification.
func lacksHeaders(err error) bool { return strings.Contains(err.Error(), "response did not include") }
