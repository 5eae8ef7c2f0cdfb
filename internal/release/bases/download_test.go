package bases

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/viaduct-build/viaduct/internal/config"
	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

func TestADownloadMustMatchItsHash(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, "served")
	}))
	defer server.Close()
	download := func(content string) error {
		d := config.Download{URL: server.URL, SHA256: Sum(content), Placement: config.Placement{Dst: "/file"}}
		_, err := newSet(t).download(t.Context(), d, foreignFiles{})
		return err
	}
	Check(t, download("served"))
	Contains(t, fmt.Sprint(download("expected")), "has the SHA-256 "+Sum("served"), Sum("expected"))
}
