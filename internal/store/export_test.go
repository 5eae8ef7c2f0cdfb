//go:build integration

package store

import (
	"net/url"
	"os"
	"testing"

	"github.com/viaduct-build/viaduct/internal/testenv"
)

// Headers returns what a bucket serves a key with.
func Headers(t *testing.T, location, key string) string {
	b := testenv.Must(openBucket(t.Context(), testenv.Must(url.Parse(location)), Options{Getenv: os.Getenv})).(*bucket)
	attributes := testenv.Must(b.Attributes(t.Context(), b.folder("")+key))
	return attributes.ContentType + "; " + attributes.CacheControl
}
