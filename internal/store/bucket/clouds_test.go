package bucket_test

import (
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/viaduct-build/viaduct/internal/store/bucket"
	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

// What one cloud does and its emulator does not.

func TestS3SendsChecksumsToDirectoryBucketsAlone(t *testing.T) {
	for name, want := range map[string]bool{"releases": false, "releases--use1-az4--x-s3": true} {
		isolate(t, slices.Concat(awsKeys, []string{"AWS_S3_DISABLE_EXPRESS_SESSION_AUTH=true"})...)
		b, service := openStandIn(t, "s3://"+name, func(_ http.ResponseWriter, r *http.Request) {
			Must(io.Copy(io.Discard, r.Body)) // the checksum follows the content
		})
		Check(t, b.Put(t.Context(), "key", upload("content")))
		header := strings.ToLower(fmt.Sprint(service.last().Header))
		Equal(t, name+" gets a checksum", strings.Contains(header, "x-amz-checksum"), want)
	}
}

func TestS3CopyFailsAfterItsStatus(t *testing.T) {
	isolate(t, awsKeys...)
	b, service := openStandIn(t, "s3://releases", reply("<Error><Code>InternalError</Code></Error>"))
	Contains(t, fmt.Sprint(b.Copy(t.Context(), "v1+a b", "to")), "InternalError")
	Equal(t, "source", service.last().Header.Get("X-Amz-Copy-Source"), "releases%2Fv1%2Ba%20b")
}

func TestS3DeletesOnlyWhatIsThere(t *testing.T) {
	isolate(t, awsKeys...)
	b, service := openStandIn(t, "s3://releases", http.NotFound)
	Equal(t, "status", b.Refusal(b.Delete(t.Context(), "key")).Status, http.StatusNotFound)
	Equal(t, "the last request", service.last().Method, http.MethodHead)
}

const digits, crcOfDigits = "123456789", "4waSgw==" // the check value of CRC-32C

func TestGCSChecksDownloads(t *testing.T) {
	isolate(t, gcsEmulator...)
	for name, c := range map[string]struct {
		hashes         []string
		stored, served string // encodings
		damaged        bool
	}{
		"whole":               {hashes: []string{"crc32c=" + crcOfDigits + ",md5=AAAA"}},
		"no CRC":              {},
		"damaged":             {hashes: []string{"md5=AAAA, crc32c=AAAAAA=="}, damaged: true},
		"damaged, in a list":  {hashes: []string{"md5=AAAA", "crc32c=AAAAAA=="}, damaged: true},
		"unpacked by GCS":     {hashes: []string{"crc32c=AAAAAA=="}, stored: "gzip"},
		"damaged, and packed": {hashes: []string{"crc32c=AAAAAA=="}, stored: "gzip", served: "gzip", damaged: true},
	} {
		b, _ := openStandIn(t, "gs://releases", func(w http.ResponseWriter, _ *http.Request) {
			w.Header()["X-Goog-Hash"] = c.hashes
			w.Header().Set("X-Goog-Stored-Content-Encoding", c.stored)
			w.Header().Set("Content-Encoding", c.served)
			fmt.Fprint(w, digits)
		})
		_, err := read(t, b, "key")
		Equal(t, name+" fails", err != nil, c.damaged)
	}
}

func TestGCSUploadsCarryTheirCRC(t *testing.T) {
	isolate(t, gcsEmulator...)
	b, service := openStandIn(t, "gs://releases", func(w http.ResponseWriter, r *http.Request) { acceptUpload(w, r) })
	Check(t, b.Put(t.Context(), "key", upload(digits)))
	Contains(t, string(Must(io.ReadAll(service.last().Body))), `"crc32c":"`+crcOfDigits+`"`)

	content := noise(bucket.PartSize + 1)
	Check(t, b.Put(t.Context(), "key", upload(content)))
	sum := crc32.Checksum([]byte(content), crc32.MakeTable(crc32.Castagnoli))
	want := base64.StdEncoding.EncodeToString(binary.BigEndian.AppendUint32(nil, sum))
	Equal(t, "hash", service.last().Header.Get("X-Goog-Hash"), "crc32c="+want)
	Equal(t, "range", service.last().Header.Get("Content-Range"), "bytes 5242880-5242880/5242881")
}

func TestGCSUploadThatStaysOpenFails(t *testing.T) {
	isolate(t, gcsEmulator...)
	b, _ := openStandIn(t, "gs://releases", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-Http-Status-Code-Override", "308")
		acceptUpload(w, r)
	})
	Contains(t, fmt.Sprint(b.Put(t.Context(), "key", upload(noise(bucket.PartSize+1)))), "lost track of the upload")
}

func TestGCSCopiesInSteps(t *testing.T) {
	isolate(t, gcsEmulator...)
	replies := map[string]string{"": `{"rewriteToken": "a"}`, "a": `{"rewriteToken": "b"}`, "b": `{"done": true}`}
	b, service := openStandIn(t, "gs://releases", func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, replies[r.URL.Query().Get("rewriteToken")])
	})
	Check(t, b.Copy(t.Context(), "v1+a/from", "to"))
	const want = "/storage/v1/b/releases/o/v1%2Ba%2Ffrom/rewriteTo/b/releases/o/to?rewriteToken=b"
	Equal(t, "the last request", service.last().URL.RequestURI(), want)
}

func TestAzureWaitsForACopy(t *testing.T) {
	isolate(t, azureSAS...)
	for outcome, want := range map[string]string{"success": "<nil>", "aborted": `the copy ended as "aborted"`} {
		synctest.Test(t, func(t *testing.T) {
			statuses := []string{"pending", "pending", outcome}
			b, _ := openStandIn(t, "azblob://releases", func(w http.ResponseWriter, r *http.Request) {
				w.Header().Set("X-Ms-Copy-Status", statuses[0])
				statuses = statuses[1:]
				if r.Method == http.MethodPut {
					w.WriteHeader(http.StatusAccepted)
				}
			})
			Equal(t, "result", fmt.Sprint(b.Copy(t.Context(), "from", "to")), want)
			Equal(t, "statuses not asked for", len(statuses), 0)
		})
	}
}
