package registry

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"

	"github.com/viaduct-build/viaduct/internal/sys/network"
	"github.com/viaduct-build/viaduct/internal/sys/progress"
)

// guard sits under the library, which would speak plain HTTP to any private
// address, and would greet a registry again for each of its repositories.
type guard struct {
	inner     http.RoundTripper
	insecure  []string
	greetings sync.Map // by URL
	referrers *referrersAPI
}

type greeting struct {
	sync.Mutex
	done bool
	resp *http.Response
	body []byte
	err  error
}

var errPlainHTTP = errors.New("plain HTTP is not allowed")

func newTransport(inner http.RoundTripper, insecure []string, log *progress.Log) *guard {
	return &guard{inner: inner, insecure: insecure, referrers: &referrersAPI{inner: inner, log: log}}
}

func (g *guard) RoundTrip(req *http.Request) (*http.Response, error) {
	if req.URL.Scheme == "http" && !AllowsPlainHTTP(req.URL, g.insecure) {
		if req.Body != nil {
			_ = req.Body.Close()
		}
		return nil, fmt.Errorf("%w to %s", errPlainHTTP, req.URL.Host)
	}
	if req.Method == http.MethodGet && referrersPath.MatchString(req.URL.Path) {
		return g.referrers.RoundTrip(req)
	}
	if req.Method != http.MethodGet || req.URL.Path != "/v2/" {
		return g.inner.RoundTrip(req)
	}
	entry, _ := g.greetings.LoadOrStore(req.URL.String(), &greeting{})
	return entry.(*greeting).answer(g.inner, req)
}

func (g *greeting) answer(inner http.RoundTripper, req *http.Request) (*http.Response, error) {
	g.Lock()
	defer g.Unlock()
	if !g.done {
		g.resp, g.err = inner.RoundTrip(req)
		if g.err == nil {
			g.body, g.err = io.ReadAll(io.LimitReader(g.resp.Body, 4<<10))
			_ = g.resp.Body.Close()
		}
		var passing *network.TransientError
		g.done = g.err == nil || req.Context().Err() == nil && !errors.As(g.err, &passing)
	}
	if g.err != nil {
		return nil, g.err
	}
	resp := *g.resp
	resp.Request, resp.Body = req, io.NopCloser(bytes.NewReader(g.body))
	return &resp, nil
}

// AllowsPlainHTTP reports whether u's host is loopback, or one that the user has listed.
func AllowsPlainHTTP(u *url.URL, insecure []string) bool {
	host := u.Hostname()
	loopback := host == "localhost" || strings.HasSuffix(host, ".localhost") || net.ParseIP(host).IsLoopback()
	return loopback || slices.Contains(insecure, u.Host)
}
