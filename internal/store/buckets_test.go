//go:build integration

package store_test

import (
	"fmt"
	"testing"

	"github.com/viaduct-build/viaduct/internal/store"
	. "github.com/viaduct-build/viaduct/internal/testenv"
)

func TestBuckets(t *testing.T) {
	for name, start := range map[string]func(*testing.T) Bucket{"s3": S3, "gs": GCS, "azblob": Azure} {
		t.Run(name, func(t *testing.T) {
			bucket := start(t)
			location := bucket.Use(t, bucket.Host, Secret, "releases/ci")
			contract(t, open(t, location))
			Equal(t, "a marker's headers", store.Headers(t, location, "marker"), "text/plain; private, max-age=0, no-transform")
			Contains(t, fmt.Sprint(open(t, bucket.Use(t, bucket.Host, Secret, "missing")).Check(t.Context())), "the bucket does not exist")
			if name != "gs" { // its emulator takes no credentials
				Contains(t, fmt.Sprint(open(t, bucket.Use(t, bucket.Host, "wrong", "releases")).Check(t.Context())), "access denied")
			}
			proxy := NewProxy(t, bucket.Host)
			faults(t, open(t, bucket.Use(t, proxy.Host, Secret, "releases/ci")), proxy)
		})
	}
}
