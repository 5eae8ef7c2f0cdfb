package bucket_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/viaduct-build/viaduct/internal/store/bucket"
	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

// standIn is a transport that answers for any host, inside the process.
type standIn struct {
	answer http.HandlerFunc

	mu       sync.Mutex
	requests []*http.Request
}

func (s *standIn) RoundTrip(r *http.Request) (*http.Response, error) {
	if err := r.Context().Err(); err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.requests = append(s.requests, r)
	recorder := httptest.NewRecorder()
	s.answer(recorder, r)
	response := recorder.Result()
	response.Request = r
	return response, nil
}

func (s *standIn) last() *http.Request { return s.requests[len(s.requests)-1] }

// openStandIn opens a bucket whose requests go to answer.
func openStandIn(t *testing.T, location string, answer http.HandlerFunc) (*bucket.Bucket, *standIn) {
	t.Helper()
	service := &standIn{answer: answer}
	return open(t, location, service, os.Getenv), service
}

func reply(text string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, text) }
}

// isolate leaves the SDKs with the given settings alone, and with no address to look for credentials at.
func isolate(t *testing.T, settings ...string) {
	for _, setting := range os.Environ() {
		name, _, _ := strings.Cut(setting, "=")
		family, _, _ := strings.Cut(name, "_")
		switch family {
		case "AWS", "AZURE", "GOOGLE", "CLOUDSDK", "STORAGE", "IDENTITY", "MSI", "IMDS":
			t.Setenv(name, "")
			Check(t, os.Unsetenv(name))
		}
	}
	noMetadata := httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(noMetadata.Close)
	t.Setenv("GCE_METADATA_HOST", noMetadata.Listener.Addr().String())
	t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	t.Setenv("AWS_CONFIG_FILE", os.DevNull)
	t.Setenv("AWS_SHARED_CREDENTIALS_FILE", os.DevNull)
	t.Setenv("HOME", t.TempDir())
	for _, setting := range settings {
		name, value, _ := strings.Cut(setting, "=")
		t.Setenv(name, value)
	}
}

// The simplest settings for each cloud.
var (
	awsKeys     = []string{"AWS_ACCESS_KEY_ID=from-env", "AWS_SECRET_ACCESS_KEY=secret"}
	gcsEmulator = []string{"STORAGE_EMULATOR_HOST=127.0.0.1:4443"}
	azureSAS    = []string{"AZURE_STORAGE_ACCOUNT=acme", "AZURE_STORAGE_SAS_TOKEN=?sig=secret"}

	clouds = map[string][]string{"s3": awsKeys, "gs": gcsEmulator, "azblob": azureSAS}
)
