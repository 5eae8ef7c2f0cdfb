package testenv

import (
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"regexp"
	"sync"
	"testing"
)

// Hook decides what becomes of the nth request, counted from 1. next is the server behind the proxy.
type Hook func(n int, w http.ResponseWriter, r *http.Request, next http.Handler)

// Proxy stands before a server, to count requests and to cause faults.
type Proxy struct {
	Host string

	mu         sync.Mutex
	hook       Hook
	requests   []string
	open, peak int
}

// NewProxy starts a proxy for the server at host.
func NewProxy(t testing.TB, host string) *Proxy { return NewProxyOn(t, "127.0.0.1", host) }

// NewProxyOn is NewProxy on another loopback address.
func NewProxyOn(t testing.TB, ip, host string) *Proxy {
	p := &Proxy{}
	upstream := &http.Transport{MaxIdleConnsPerHost: 100, DisableCompression: true}
	next := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: host})
	next.Transport = upstream
	next.ErrorLog = log.New(io.Discard, "", 0)
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		p.mu.Lock()
		p.requests = append(p.requests, r.Method+" "+r.URL.RequestURI())
		n := len(p.requests)
		hook := p.hook
		p.mu.Unlock()
		if hook == nil {
			next.ServeHTTP(w, r)
		} else {
			hook(n, w, r, next)
		}
	}))
	Check(t, server.Listener.Close())
	server.Listener = Must(new(net.ListenConfig).Listen(t.Context(), "tcp", ip+":0"))
	server.Config.ErrorLog = next.ErrorLog
	server.Config.ConnState = p.count
	server.Start()
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
		upstream.CloseIdleConnections()
	})
	p.Host = server.Listener.Addr().String()
	return p
}

func (p *Proxy) count(_ net.Conn, state http.ConnState) {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch state {
	case http.StateNew:
		p.open++
	case http.StateClosed, http.StateHijacked:
		p.open--
	}
	p.peak = max(p.peak, p.open)
}

// Set forgets the requests so far, and installs a hook, or none for nil.
func (p *Proxy) Set(hook Hook) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.hook = hook
	p.requests = nil
	p.peak = p.open
}

// Requests returns those that match a pattern, each as "METHOD /path?query".
func (p *Proxy) Requests(pattern string) (found []string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	re := regexp.MustCompile(pattern)
	for _, request := range p.requests {
		if re.MatchString(request) {
			found = append(found, request)
		}
	}
	return found
}

// Writes matches the requests that change something.
const Writes = `^(PUT|POST|PATCH|DELETE) `

// PeakConnections returns the most that were open at once.
func (p *Proxy) PeakConnections() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.peak
}

// Reset drops the connection, with no reply.
func Reset(w http.ResponseWriter) {
	conn, _, err := http.NewResponseController(w).Hijack()
	if err == nil {
		_ = conn.(*net.TCPConn).SetLinger(0)
		_ = conn.Close()
	}
}

// LoseReply lets the server act on a request, and then drops the connection.
func LoseReply(w http.ResponseWriter, r *http.Request, next http.Handler) {
	next.ServeHTTP(httptest.NewRecorder(), r)
	Reset(w)
}

// On returns a hook that hands the requests that match a pattern to handle.
func On(pattern string, handle func(w http.ResponseWriter, r *http.Request, next http.Handler)) Hook {
	re := regexp.MustCompile(pattern)
	return func(_ int, w http.ResponseWriter, r *http.Request, next http.Handler) {
		if re.MatchString(r.Method + " " + r.URL.RequestURI()) {
			handle(w, r, next)
		} else {
			next.ServeHTTP(w, r)
		}
	}
}

// Refuse returns a hook that answers the requests that match a pattern with a registry's error.
func Refuse(pattern string, status int, code string) Hook {
	return On(pattern, func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		refuse(w, status, code, "refused")
	})
}
