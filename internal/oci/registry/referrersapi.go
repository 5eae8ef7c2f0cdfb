package registry

import (
	"errors"
	"net/http"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/viaduct-build/viaduct/internal/sys/network"
	"github.com/viaduct-build/viaduct/internal/sys/progress"
)

// referrersAPI learns which hosts have that API, and words each way of lacking it as the 404 that the library knows.
type referrersAPI struct {
	inner http.RoundTripper
	log   *progress.Log
	hosts sync.Map // whether each has it
}

var referrersPath = regexp.MustCompile(`^/v2/.+/referrers/sha256:[0-9a-f]+$`)

func (a *referrersAPI) serves(host string) bool {
	has, known := a.hosts.Load(host)
	return known && has.(bool)
}

func (a *referrersAPI) RoundTrip(req *http.Request) (*http.Response, error) {
	host := req.URL.Host
	if has, known := a.hosts.Load(host); known && !has.(bool) {
		return notFound(req), nil
	}
	resp, err := a.ask(req)
	if isTooMany(err) && !a.serves(host) {
		a.log.Once("%s keeps answering 429 for referrers, so attachments go by their fallback tags", host)
		a.hosts.LoadOrStore(host, false)
		return notFound(req), nil
	}
	if err != nil {
		return nil, err
	}
	mediaType, _, _ := strings.Cut(resp.Header.Get("Content-Type"), ";")
	switch resp.StatusCode {
	case http.StatusOK:
		if mediaType == string(types.OCIImageIndex) {
			resp.Header.Set("Content-Type", mediaType) // which the library compares whole
			a.hosts.Store(host, true)
			return resp, nil
		}
	case http.StatusSeeOther, http.StatusMethodNotAllowed, http.StatusNotImplemented: // GHCR's leads to a web page
	default:
		return resp, nil
	}
	return notFound(req), resp.Body.Close()
}

// A registry that lacks the API costs every run two such pauses.
const longestPause = 10 * time.Second

// ask tries a few times, since a 429 may be a rate limit of a registry that does have the API.
func (a *referrersAPI) ask(req *http.Request) (*http.Response, error) {
	for _, pause := range []time.Duration{300 * time.Millisecond, time.Second} {
		resp, err := a.inner.RoundTrip(req)
		if !isTooMany(err) || a.serves(req.URL.Host) {
			return resp, err
		}
		limit, _ := errors.AsType[*network.TransientError](err)
		if err := network.Sleep(req.Context(), max(pause, min(limit.After, longestPause))); err != nil {
			return nil, err
		}
	}
	return a.inner.RoundTrip(req)
}

func isTooMany(err error) bool {
	passing, ok := errors.AsType[*network.TransientError](err)
	return ok && passing.Status == http.StatusTooManyRequests
}

func notFound(req *http.Request) *http.Response {
	return &http.Response{StatusCode: http.StatusNotFound, Header: http.Header{}, Body: http.NoBody, Request: req}
}
