//go:build integration

package bucket_test

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/viaduct-build/viaduct/internal/store/bucket"
	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

// The contract of a store is tested in package store. This is what lies below it.
func TestEmulators(t *testing.T) {
	for name, start := range map[string]func(testing.TB) Bucket{"s3": S3, "gs": GCS, "azblob": Azure} {
		t.Run(name, func(t *testing.T) {
			emulator := start(t)
			// Azurite closes idle connections, and a request that meets that is not retried here.
			transport := &http.Transport{DisableKeepAlives: true}
			b := open(t, emulator.Use(t, emulator.Host, Secret, "releases"), transport, os.Getenv)
			// SeaweedFS may fail a write until it has made its volumes, and nothing here retries.
			Eventually(t, func() error { return b.Put(t.Context(), "first", upload(noise(bucket.S3MultipartFrom))) })
			t.Run("pages", func(t *testing.T) { pages(t, b.WithPageSize(2)) })
			t.Run("odd keys", func(t *testing.T) { oddKeys(t, b) })
			t.Run("sizes", func(t *testing.T) { sizes(t, b) })
			t.Run("failed large writes", func(t *testing.T) { failedLargeWrites(t, b) })
		})
	}
}

func pages(t *testing.T, b *bucket.Bucket) {
	want := []string{"pages/a", "pages/b", "pages/d", "pages/e", "pages/f"}
	for _, key := range slices.Concat(want, []string{"pages/c/below"}) {
		Check(t, b.Put(t.Context(), key, upload(key)))
	}
	Equal(t, "keys", fmt.Sprint(Must(b.List(t.Context(), "pages/"))), fmt.Sprint(want))
}

func oddKeys(t *testing.T, b *bucket.Bucket) {
	for i, name := range []string{"a+b c", `100%25?#"`, "line\nbreak", "__0x41__", "ü&=:@"} {
		folder := fmt.Sprintf("odd../%d/", i)
		Check(t, b.Put(t.Context(), "staged/"+name, upload(name)))
		Check(t, b.Copy(t.Context(), "staged/"+name, folder+name))
		Equal(t, "content", Must(read(t, b, folder+name)), name)
		Equal(t, "listed", strings.Join(Must(b.List(t.Context(), folder)), ","), folder+name)
		Check(t, b.Delete(t.Context(), folder+name))
		Equal(t, "left", len(Must(b.List(t.Context(), folder))), 0)
	}
}

func sizes(t *testing.T, b *bucket.Bucket) {
	for _, size := range []int{0, bucket.PartSize, bucket.S3MultipartFrom, 4 * bucket.PartSize, 4*bucket.PartSize + 1} {
		content := noise(size)
		key := fmt.Sprint("sizes/", size)
		Check(t, b.Put(t.Context(), key, upload(content)))
		Equal(t, key, Sum(Must(read(t, b, key))), Sum(content))
	}
}

func failedLargeWrites(t *testing.T, b *bucket.Bucket) {
	content := noise(bucket.S3MultipartFrom + bucket.PartSize)
	Check(t, b.Put(t.Context(), "kept", upload("old")))
	first := Must(b.Get(t.Context(), "kept"))
	Check(t, first.Body.Close())
	Check(t, b.Put(t.Context(), "kept", upload("kept")))

	absent := upload(content)
	absent.IfAbsent = true
	Equal(t, "creating twice conflicts", b.Refusal(b.Put(t.Context(), "kept", absent)).Conflict(), true)

	stale := upload(content)
	stale.IfRevision = first.Revision
	Equal(t, "a stale revision conflicts", b.Refusal(b.Put(t.Context(), "kept", stale)).Conflict(), true)

	for _, cause := range []error{io.ErrUnexpectedEOF, fmt.Errorf("the source: %w", io.EOF)} {
		Contains(t, fmt.Sprint(b.Put(t.Context(), "kept", cutShort(content, cause))), cause.Error())
	}
	Equal(t, "content", Sum(Must(read(t, b, "kept"))), Sum("kept"))
}
