package bucket_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/viaduct-build/viaduct/internal/store/bucket"
	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

func TestListFollowsPages(t *testing.T) {
	for scheme, c := range map[string]struct{ parameter, page string }{
		"s3": {
			parameter: "continuation-token",
			page: `<ListBucketResult><Contents><Key>%s</Key></Contents>
				<NextContinuationToken>%s</NextContinuationToken></ListBucketResult>`,
		},
		"gs": {parameter: "pageToken", page: `{"items": [{"name": %q}], "nextPageToken": %q}`},
		"azblob": {
			parameter: "marker",
			page: `<EnumerationResults><Blobs><Blob><Name>%s</Name></Blob></Blobs>
				<NextMarker>%s</NextMarker></EnumerationResults>`,
		},
	} {
		t.Run(scheme, func(t *testing.T) {
			isolate(t, clouds[scheme]...)
			next := map[string]string{"": "2", "2": "3"}
			b, _ := openStandIn(t, scheme+"://releases", func(w http.ResponseWriter, r *http.Request) {
				token := r.URL.Query().Get(c.parameter)
				fmt.Fprintf(w, c.page, r.URL.Query().Get("prefix")+"key"+token, next[token])
			})
			Equal(t, "keys", fmt.Sprint(Must(b.List(t.Context(), "a../"))), "[a../key a../key2 a../key3]")
		})
	}
}

func TestFailuresAreTriedOnce(t *testing.T) {
	for scheme, settings := range clouds {
		t.Run(scheme, func(t *testing.T) {
			isolate(t, settings...)
			b, service := openStandIn(t, scheme+"://releases", func(w http.ResponseWriter, _ *http.Request) {
				w.WriteHeader(http.StatusServiceUnavailable)
			})
			_, readErr := read(t, b, "key")
			failures := []error{
				readErr,
				b.Check(t.Context(), ""),
				b.Put(t.Context(), "key", upload("content")),
				b.Copy(t.Context(), "key", "other"),
				b.Delete(t.Context(), "key"),
			}
			for _, err := range failures {
				Equal(t, "status", b.Refusal(err).Status, http.StatusServiceUnavailable)
				Lacks(t, fmt.Sprint(err), "secret")
			}
			Equal(t, "requests", len(service.requests), len(failures))
		})
	}
}

// acceptUpload answers every step of any cloud's upload in parts, and returns the size of the part, if it is one.
func acceptUpload(w http.ResponseWriter, r *http.Request) int64 {
	query := r.URL.Query()
	switch {
	case query.Has("uploads"):
		fmt.Fprint(w, "<InitiateMultipartUploadResult><UploadId>1</UploadId></InitiateMultipartUploadResult>")
	case query.Has("uploadId") && r.Method == http.MethodPost:
		fmt.Fprint(w, "<CompleteMultipartUploadResult/>")
	case query.Has("uploadType"):
		w.Header().Set("Location", "http://127.0.0.1:4443/session")
	case strings.HasSuffix(r.Header.Get("Content-Range"), "/*"):
		w.Header().Set("X-Http-Status-Code-Override", "308")
	case query.Has("comp"):
		w.WriteHeader(http.StatusCreated)
	}
	if query.Has("partNumber") || query.Has("blockid") || r.URL.Path == "/session" {
		return r.ContentLength
	}
	return 0
}

// endless is a source that reports how much has been read of it.
type endless struct {
	report func(total int64)
	total  int64
}

func (e *endless) Read(p []byte) (int, error) {
	e.total += int64(len(p))
	e.report(e.total)
	return len(p), nil
}

func TestLargeUploadsAreStreamed(t *testing.T) {
	const size = 10*bucket.PartSize + 1
	for scheme, settings := range clouds {
		t.Run(scheme, func(t *testing.T) {
			isolate(t, settings...)
			var received atomic.Int64
			b, _ := openStandIn(t, scheme+"://releases", func(w http.ResponseWriter, r *http.Request) {
				received.Add(acceptUpload(w, r))
			})
			var held int64
			source := &endless{report: func(total int64) { held = max(held, total-received.Load()) }}
			Check(t, b.Put(t.Context(), "key", bucket.Upload{Body: io.LimitReader(source, size)}))
			Equal(t, "bytes received", received.Load(), size)
			Equal(t, "little is held at once", held <= bucket.S3MultipartFrom, true)
		})
	}
}

func TestBrokenUploadsAreNotFinished(t *testing.T) {
	content := noise(bucket.S3MultipartFrom + bucket.PartSize)
	for scheme, settings := range clouds {
		for _, fault := range []string{"source", "part", "interrupt"} {
			t.Run(scheme+"/"+fault, func(t *testing.T) {
				isolate(t, settings...)
				ctx, interrupt := context.WithCancel(t.Context())
				defer interrupt()
				b, service := openStandIn(t, scheme+"://releases", func(w http.ResponseWriter, r *http.Request) {
					isPart := r.ContentLength == bucket.PartSize
					if isPart && fault == "part" {
						w.WriteHeader(http.StatusBadRequest)
						return
					}
					if isPart && fault == "interrupt" {
						interrupt()
					}
					acceptUpload(w, r)
				})
				u := upload(content)
				if fault == "source" {
					u = cutShort(content, fmt.Errorf("the source: %w", io.EOF))
				}
				Equal(t, "it fails", b.Put(ctx, "key", u) != nil, true)
				if scheme == "s3" {
					Equal(t, "the last request", service.last().Method, http.MethodDelete)
				} else {
					Equal(t, "the last request's size", service.last().ContentLength, bucket.PartSize)
				}
			})
		}
	}
}
