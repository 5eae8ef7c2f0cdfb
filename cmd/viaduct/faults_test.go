package main

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

func TestRefusalsFailAtOnce(t *testing.T) {
	t.Parallel()
	r := newFaultRig(t)
	swallow := func(w http.ResponseWriter, _ *http.Request, _ http.Handler) { w.WriteHeader(http.StatusCreated) }
	var indexes atomic.Int32
	swallowFirstIndex := func(w http.ResponseWriter, req *http.Request, next http.Handler) {
		if strings.Contains(req.Header.Get("Content-Type"), "index") && indexes.Add(1) == 1 {
			swallow(w, req, next)
		} else {
			next.ServeHTTP(w, req)
		}
	}
	for says, hook := range map[string]Hook{
		`docker login`:         Refuse(Writes, 401, "UNAUTHORIZED"),
		"role or token allows": Refuse(Writes, 403, "DENIED"),
		"create it first":      Refuse(Writes, 404, "NAME_UNKNOWN"),
		"immutable (412":       Refuse("^PUT .*/manifests/v2", 412, "PRECONDITION"),
		"immutable (409":       Refuse("^PUT .*/manifests/v2", 409, "TAG_IMMUTABLE"),
		"immutable (400":       Refuse("^PUT .*/manifests/v2", 400, "TAG_INVALID"),
		"access denied (403":   Refuse("^HEAD .*/manifests/latest", 403, "DENIED"), // a failed read is not "absent"
		"accepted the tag":     On("^PUT .*/manifests/v2", swallow),

		"does not read back whole:": On("^PUT .*/api/manifests/sha256", swallowFirstIndex),
	} {
		r.trial++
		r.proxy.Set(hook)
		out := r.exits(1, r.push("v2.0.0")...)
		Contains(t, out.stderr, says)
		Lacks(t, out.stderr, "retrying")
		Equal(t, "marker", marker(r.store(), "latest-ci.txt"), "")
		Equal(t, "latest", r.registry.Digest(fmt.Sprintf("t%d/app:latest", r.trial)), "")
	}
}

func TestStallsAndRateLimits(t *testing.T) {
	t.Parallel()
	r := newFaultRig(t)
	var stalled, limited atomic.Bool
	r.proxy.Set(func(_ int, w http.ResponseWriter, req *http.Request, next http.Handler) {
		switch {
		case req.Method == http.MethodPatch && !stalled.Swap(true):
			_, _ = io.Copy(io.Discard, req.Body)
			select {
			case <-req.Context().Done():
			case <-time.After(time.Minute):
			}
		case req.Method == http.MethodPut && !limited.Swap(true):
			w.Header().Set("Retry-After", "1")
			w.WriteHeader(http.StatusTooManyRequests)
		default:
			next.ServeHTTP(w, req)
		}
	})
	out := r.run(r.push("v2.0.0", "--stall-timeout=2s")...)
	Contains(t, out.stderr, "made no progress for 2s; retrying", "429 Too Many Requests; retrying in 1.")
}
