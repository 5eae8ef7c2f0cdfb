package bucket_test

import (
	"io"
	"math/rand/v2"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/viaduct-build/viaduct/internal/store/bucket"
	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

func open(t *testing.T, location string, transport http.RoundTripper, getenv func(string) string) *bucket.Bucket {
	t.Helper()
	b, err := bucket.Open(t.Context(), Must(url.Parse(location)), &http.Client{Transport: transport}, getenv)
	Check(t, err)
	return b
}

func upload(content string) bucket.Upload {
	return bucket.Upload{Body: strings.NewReader(content), ContentType: "text/plain"}
}

// cutShort returns an upload whose source fails after content.
func cutShort(content string, cause error) bucket.Upload {
	u := upload(content)
	u.Body = io.MultiReader(u.Body, iotest.ErrReader(cause))
	return u
}

func read(t *testing.T, b *bucket.Bucket, key string) (string, error) {
	download, err := b.Get(t.Context(), key)
	if err != nil {
		return "", err
	}
	defer download.Body.Close()
	content, err := io.ReadAll(download.Body)
	return string(content), err
}

// noise returns content in which no two parts are alike.
func noise(size int) string {
	content := make([]byte, size)
	Must(rand.NewChaCha8([32]byte{}).Read(content))
	return string(content)
}
