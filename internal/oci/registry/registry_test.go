package registry

import (
	"errors"
	"fmt"
	"net/http"
	"testing"

	"github.com/viaduct-build/viaduct/internal/test/testenv"
)

// The transport below is a stand-in, so no packet leaves the machine.
func TestPlainHTTPNeedsPermission(t *testing.T) {
	sent := errors.New("sent")
	standIn := roundTripper(func(*http.Request) (*http.Response, error) { return nil, sent })
	guard := newTransport(standIn, []string{"allowed.test:5000"}, nil)
	for url, want := range map[string]error{
		"http://127.0.0.1:5000/v2/":    sent,
		"http://localhost/v2/":         sent,
		"https://other.test/v2/":       sent,
		"http://allowed.test:5000/v2/": sent,
		"http://allowed.test/v2/":      errPlainHTTP,
		"http://192.168.0.1/v2/":       errPlainHTTP,
		"http://127.0.0.1.test/token":  errPlainHTTP,
	} {
		request := testenv.Must(http.NewRequestWithContext(t.Context(), http.MethodGet, url, nil))
		_, err := guard.RoundTrip(request) //nolint:bodyclose // there is no response
		testenv.Equal(t, url, errors.Is(err, want), true)
	}
}

func TestMirrors(t *testing.T) {
	c := &Client{}
	for _, text := range []string{"docker.io=m.test/hub", "gcr.io=m.test/gcr", "gcr.io/distroless/=m.test/d"} {
		c.options.Mirrors = append(c.options.Mirrors, testenv.Must(ParseMirror(text)))
	}
	for repository, want := range map[string]string{
		"debian":                     "m.test/hub/library/debian",
		"docker.io/acme/app":         "m.test/hub/acme/app",
		"gcr.io/distroless/static":   "m.test/d/static",
		"gcr.io/distroless-2/static": "m.test/gcr/distroless-2/static", "gcr.io.test/app": "gcr.io.test/app",
	} {
		testenv.Equal(t, repository, c.mirrored(repository), want)
	}
}

func TestBadReferenceHidesPasswords(t *testing.T) {
	_, err := ParseReference("me:hunter2@example.com/app", "")
	testenv.Contains(t, fmt.Sprint(err), "comes a digest")
	testenv.Lacks(t, fmt.Sprint(err), "hunter2")
}

// roundTripper makes a function a transport.
type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(req *http.Request) (*http.Response, error) { return f(req) }

func TestCheckPlace(t *testing.T) {
	for repository, isPossible := range map[string]bool{
		"docker.io/acme/app":        true,
		"docker.io/acme/charts/app": false,
		"acme/charts/app":           false,
		"ghcr.io/acme":              false,
		"127.0.0.1:5000":            false,
		"127.0.0.1:5000/a/b/c":      true,
	} {
		testenv.Equal(t, repository, CheckPlace(repository) == nil, isPossible)
	}
}
