package forge

import (
	"fmt"
	"maps"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/sys/network"
	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

// GitHub's "Rate limits for the REST API" gives both statuses, and the order of these three waits.
func TestARateLimitHoldsBackEveryRequest(t *testing.T) {
	inAnHour := strconv.FormatInt(time.Now().Add(61*time.Minute).Unix(), 10)
	for _, status := range []int{http.StatusForbidden, http.StatusTooManyRequests} {
		for want, header := range map[string]http.Header{
			"wait of 5m0s": {"Retry-After": {"300"}},
			"wait of 1h":   {"X-Ratelimit-Remaining": {"0"}, "X-Ratelimit-Reset": {inAnHour}},
			"wait of 1m0s": {"X-Ratelimit-Remaining": {"9"}, "X-Ratelimit-Reset": {inAnHour}},
		} {
			g := NewGitHub(t)
			g.Proxy.Set(On("", func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
				maps.Copy(w.Header(), header)
				http.Error(w, "You have exceeded a secondary rate limit", status)
			}))
			page := record.Page{Repository: g.URL, Kind: KindGitHub, Tag: "v1"}
			c := Must(New(page, Options{Token: WriteToken, Policy: network.Policy{RetryFor: 10 * time.Second}}))
			Contains(t, fmt.Sprint(c.CheckWrite(t.Context())), want)
			Contains(t, fmt.Sprint(c.CheckTag(t.Context(), commit)), "limits our requests")
			Equal(t, "requests", len(g.Proxy.Requests("")), 1)
		}
	}
}

// A runner's clock may be ahead of GitHub's.
func TestARateLimitThatSeemsOverIsStillWaitedFor(t *testing.T) {
	g := NewGitHub(t)
	g.Proxy.Set(On("", func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		w.Header().Set("X-Ratelimit-Remaining", "0")
		w.Header().Set("X-Ratelimit-Reset", strconv.FormatInt(time.Now().Add(-time.Minute).Unix(), 10))
		w.WriteHeader(http.StatusTooManyRequests)
	}))
	page := record.Page{Repository: g.URL, Kind: KindGitHub, Tag: "v1"}
	c := Must(New(page, Options{Token: WriteToken, Policy: network.Policy{RetryFor: time.Second}}))
	Contains(t, fmt.Sprint(c.CheckWrite(t.Context())), "wait of 1m0s")
}

func TestWritesFollowARenamedRepository(t *testing.T) {
	g, elsewhere := NewGitHub(t), NewGitHub(t)
	movedTo := func(host string) *Client {
		g.Proxy.Set(On("/acme/old", func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
			address := "http://" + host + strings.Replace(r.URL.RequestURI(), "old", "demo", 1)
			http.Redirect(w, r, address, http.StatusMovedPermanently)
		}))
		page := record.Page{Repository: strings.Replace(g.URL, "demo", "old", 1), Kind: KindGitHub, Tag: "v1.0.0"}
		return Must(New(page, Options{Token: WriteToken}))
	}
	c := movedTo(g.Proxy.Host)
	Check(t, c.CheckWrite(t.Context()))
	Must(c.Publish(t.Context(), Must(c.Open(t.Context(), "notes"))))
	Equal(t, "the page is a draft", g.Pages("v1.0.0")[0].Draft, false)

	Contains(t, fmt.Sprint(movedTo(elsewhere.Proxy.Host).CheckWrite(t.Context())), "has moved to", `"forge.url"`)
	Equal(t, "writes to the other host", len(elsewhere.Proxy.Requests("^POST")), 0)
}

func TestWhoseTokenItIs(t *testing.T) {
	for _, c := range []struct {
		kind, repository, variable string
		want                       bool
	}{
		{KindGitHub, "https://github.com/a/b", "", true},
		{KindGitHub, "https://github.com.a.test/a/b", "", false},
		{KindGitLab, "https://gitlab.com/a/b", "", true},
		{KindGitLab, "https://a.test/lab/a/b", "CI_SERVER_URL=https://a.test/lab", true},
		{KindGitLab, "https://a.test/a/b", "GITHUB_SERVER_URL=https://a.test", false},
		{KindGitea, "https://github.com/a/b", "", false},
	} {
		isOwn, _ := IsOwn(record.Page{Kind: c.kind, Repository: c.repository}, []string{c.variable})
		Equal(t, fmt.Sprint(c), isOwn, c.want)
	}
}
