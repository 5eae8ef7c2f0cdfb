//go:build integration

package store_test

import (
	"fmt"
	"net/http"
	"sync"
	"testing"

	"github.com/viaduct-build/viaduct/internal/store"
	"github.com/viaduct-build/viaduct/internal/sys/network"
	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

func TestBuckets(t *testing.T) {
	for name, start := range map[string]func(testing.TB) Bucket{"s3": S3, "gs": GCS, "azblob": Azure} {
		t.Run(name, func(t *testing.T) {
			bucket := start(t)
			contract(t, open(t, bucket.Use(t, bucket.Host, Secret, "releases/ci")))

			missing := open(t, bucket.Use(t, bucket.Host, Secret, "missing"))
			Contains(t, fmt.Sprint(missing.Check(t.Context())), "the bucket does not exist")
			if name != "gs" { // its emulator takes no credentials
				locked := open(t, bucket.Use(t, bucket.Host, "wrong", "releases"))
				Contains(t, fmt.Sprint(locked.Check(t.Context())), "access denied")
			}

			proxy := NewProxy(t, bucket.Host)
			s := open(t, bucket.Use(t, proxy.Host, Secret, "releases/ci"))
			const uncachedText = "text/plain; private, max-age=0, no-transform"
			Equal(t, "a marker's headers", servedWith(t, s, proxy, "marker"), uncachedText)
			Contains(t, servedWith(t, s, proxy, "v1+a/large"), "text/plain;") // which is a copy
			faults(t, bucket.Use(t, proxy.Host, Secret, "releases/ci"), proxy)
		})
	}
}

// servedWith returns the content type and the cache control that a key is served with.
func servedWith(t *testing.T, s store.Store, proxy *Proxy, key string) string {
	served := make(chan http.Header, 1)
	proxy.Set(On("^GET ", func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		next.ServeHTTP(w, r)
		served <- w.Header().Clone()
	}))
	Must(store.Holds(t.Context(), s, key, ""))
	header := <-served
	return header.Get("Content-Type") + "; " + header.Get("Cache-Control")
}

func TestACopyThatFailsWith200IsRetried(t *testing.T) {
	bucket := S3(t)
	s := open(t, bucket.Use(t, Acting(t, bucket.Host, FailingCopies()).Host, Secret, "releases"))
	Check(t, s.Put(t.Context(), "from", text("content")))
	Check(t, s.Copy(t.Context(), "from", "to"))
	Equal(t, "the copy", Must(store.Holds(t.Context(), s, "to", Sum("content"))), true)
}

func TestLookAlikesOfS3(t *testing.T) {
	bucket := S3(t)
	for name, c := range map[string]struct {
		quirk  Hook
		atomic bool
	}{
		"ceph":             {Ceph, true},
		"ignores":          {IgnoringConditions, false},
		"always-412":       {RefusingConditions("If-Match", 412, "PreconditionFailed"), false},
		"no-if-match":      {RefusingConditions("If-Match", 501, "NotImplemented"), false},
		"no-if-none-match": {RefusingConditions("If-None-Match", 501, "NotImplemented"), false},
	} {
		t.Run(name, func(t *testing.T) {
			s := open(t, bucket.Use(t, Acting(t, bucket.Host, c.quirk).Host, Secret, "releases/"+name))
			contract(t, s)
			Equal(t, "it is atomic", s.Atomic(), c.atomic)
		})
	}
}

func TestRunsProbeAtOnce(t *testing.T) {
	bucket := S3(t)
	location := bucket.Use(t, Acting(t, bucket.Host, Ceph).Host, Secret, "releases")
	var runs sync.WaitGroup
	for n := range 16 {
		s := openRetrying(t, location, network.DefaultRetryFor) // a busy SeaweedFS fails its first writes for seconds
		runs.Go(func() {
			Equal(t, "the probe's error", s.Prove(t.Context(), store.Committing), nil)
			key := fmt.Sprint("marker", n)
			Equal(t, "a write", s.Put(t.Context(), key, text("one")), nil)
			_, info, _ := store.ReadAll(t.Context(), s, key)
			Equal(t, "a swap", s.Swap(t.Context(), key, info.Revision, text("two")), nil)
		})
	}
	runs.Wait()
}

func TestARefusedDeleteDoesNotFailAProbe(t *testing.T) {
	bucket := S3(t)
	proxy := Acting(t, bucket.Host, Refuse("^DELETE ", 403, "DENIED"))
	Check(t, open(t, bucket.Use(t, proxy.Host, Secret, "releases")).Prove(t.Context(), store.Committing))
	Equal(t, "deletes", len(proxy.Requests("^DELETE ")), 1)
}
