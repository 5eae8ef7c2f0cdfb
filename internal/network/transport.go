// Package network holds the one HTTP transport and the one retry policy, which
// registries and buckets share. The libraries' own retries are switched off, so
// that attempts do not multiply.
package network

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"slices"
	"strconv"
	"time"

	"github.com/viaduct-build/viaduct/internal/progress"
)

// Connections is the most that is open to one host at a time.
const Connections = 32

// Transport returns a transport that drops a stalled connection, and turns
// every passing fault into an error that Do retries.
func (p Policy) Transport() http.RoundTripper {
	dialer := net.Dialer{Timeout: p.Stall}
	return transport{stall: p.Stall, log: p.Log, inner: &http.Transport{
		Proxy: http.ProxyFromEnvironment,
		// With a dialer of our own this is HTTP/1.1, where a request has its
		// connection to itself, so a stalled connection is a stalled request.
		DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
			conn, err := dialer.DialContext(ctx, network, address)
			if err != nil || p.Stall <= 0 {
				return conn, err
			}
			return watchedConn{conn, p.Stall}, nil
		},
		MaxConnsPerHost:     Connections,
		MaxIdleConnsPerHost: Connections,
		IdleConnTimeout:     p.Stall / 2,
		DisableCompression:  true, // bytes must arrive as they were hashed
	}}
}

// watchedConn pushes its deadline back whenever bytes move, either way.
type watchedConn struct {
	net.Conn
	stall time.Duration
}

func (c watchedConn) Read(p []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(c.stall)) // fails only when closed, as Read will
	return c.Conn.Read(p)
}

func (c watchedConn) Write(p []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(c.stall))
	return c.Conn.Write(p)
}

type transport struct {
	inner http.RoundTripper
	stall time.Duration
	log   *progress.Log
}

// 499 is nginx's and 520-524 are Cloudflare's words for a lost upstream.
var passingStatus = []int{408, 429, 499, 500, 502, 503, 504, 520, 521, 522, 523, 524}

func (t transport) RoundTrip(req *http.Request) (*http.Response, error) {
	resp, err := t.inner.RoundTrip(req)
	if err != nil {
		return nil, t.classify(req, err)
	}
	t.log.Detail("%s %s%s: %s", req.Method, req.URL.Host, req.URL.Path, resp.Status) // no query, which may be signed
	if slices.Contains(passingStatus, resp.StatusCode) {
		detail, _ := io.ReadAll(io.LimitReader(resp.Body, 300))
		_ = resp.Body.Close()
		text := fmt.Sprintf("%s answered %s %s", req.URL.Host, resp.Status, bytes.Join(bytes.Fields(detail), []byte(" ")))
		return nil, &Passing{Err: errors.New(string(bytes.TrimSpace([]byte(text)))), after: retryAfter(resp.Header)}
	}
	resp.Body = body{resp.Body, t, req}
	return resp, nil
}

func (t transport) classify(req *http.Request, err error) error {
	var (
		certificate *tls.CertificateVerificationError
		notTLS      tls.RecordHeaderError
		dns         *net.DNSError
		file        *os.PathError // of a request's body
	)
	switch {
	case req.Context().Err() != nil, errors.As(err, &certificate), errors.As(err, &notTLS),
		errors.As(err, &dns) && dns.IsNotFound, errors.As(err, &file) && !errors.Is(err, os.ErrClosed):
		return err
	case errors.Is(err, os.ErrDeadlineExceeded):
		return &Passing{Err: fmt.Errorf("%s made no progress for %s", req.URL.Host, t.stall)}
	}
	return &Passing{Err: err}
}

type body struct {
	io.ReadCloser
	transport transport
	req       *http.Request
}

func (b body) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = b.transport.classify(b.req, err)
	}
	return n, err
}

func retryAfter(h http.Header) time.Duration {
	value := h.Get("Retry-After")
	if seconds, err := strconv.ParseInt(value, 10, 32); err == nil {
		return time.Duration(seconds) * time.Second
	}
	if when, err := http.ParseTime(value); err == nil {
		return time.Until(when)
	}
	return 0
}
