package publish_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/release/gate"
	"github.com/viaduct-build/viaduct/internal/release/publish"
	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

// Whoever can write to the store chooses the host that a record names.
func TestAReadersTokenGoesOnlyToItsOwnForge(t *testing.T) {
	var authorization atomic.Value
	host := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		authorization.Store(r.Header.Get("Authorization"))
		http.NotFound(w, r)
	}))
	defer host.Close()
	w, at := released(t, true, "v1.0.0")
	release := w.record("v1.0.0").Clone()
	page := &record.Page{Repository: host.URL + "/acme/demo", Kind: "github", Tag: "v1.0.0"}
	release.Destinations = []record.Destination{{Kind: record.KindPage, Address: page.Address(), Page: page}}

	for ownForge, want := range map[string]string{
		"":                 "",
		"http://127.0.0.1": "",
		host.URL + "0":     "",
		host.URL + "/":     "Bearer secret",
	} {
		authorization.Store("no request")
		access := publish.Access{Environ: []string{"GITHUB_TOKEN=secret", "GITHUB_SERVER_URL=" + ownForge}}
		Check(t, publish.Verify(t.Context(), release, at, access, gate.BySize))
		Equal(t, fmt.Sprintf("what is sent from a job on %q", ownForge), fmt.Sprint(authorization.Load()), want)
	}
}
