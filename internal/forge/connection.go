package forge

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/sys/network"
)

// connection makes requests to one repository's API. Each is one attempt, since a write may have landed with its reply
// lost.
type connection struct {
	page    record.Page
	options Options
	site    site
	http    *http.Client
	// resumeAt is when the last rate limit ends, in Unix nanoseconds. GitHub may ban a client that goes on before that.
	resumeAt atomic.Int64
}

func connect(page record.Page, o Options, at site) *connection {
	c := &connection{page: page, options: o, site: at}
	c.http = &http.Client{Transport: signing{client: c, inner: o.Policy.Transport()}}
	return c
}

// HasToken reports whether the client has a token. It does not check the token.
func (c *connection) HasToken() bool { return c.options.Token != "" }

// trusts reports whether an address may be sent the token, or a file.
func (c *connection) trusts(u *url.URL) bool {
	return slices.Contains(c.site.Origins(), u.Scheme+"://"+u.Host)
}

// signing adds the token request by request, so that no redirect can take it elsewhere.
type signing struct {
	client *connection
	inner  http.RoundTripper
}

func (s signing) RoundTrip(request *http.Request) (*http.Response, error) {
	if token := s.client.options.Token; token != "" && s.client.trusts(request.URL) {
		request = request.Clone(request.Context())
		request.Header.Set(s.client.site.TokenHeader(token))
	}
	response, err := s.inner.RoundTrip(request)
	if err != nil || request.Method == http.MethodGet {
		return response, err
	}
	return s.followAsItIs(response)
}

// followAsItIs lets a write follow a renamed repository. After a 301 or a 302, Go's client would send a GET instead.
func (s signing) followAsItIs(response *http.Response) (*http.Response, error) {
	to, err := response.Location()
	if err != nil || response.StatusCode/100 != 3 {
		return response, nil //nolint:nilerr // it is no redirect
	}
	if !s.client.trusts(to) {
		response.Body.Close()
		return nil, fmt.Errorf(`the repository has moved to %s://%s; change "forge.url"`, to.Scheme, to.Host)
	}
	response.StatusCode = http.StatusPermanentRedirect
	return response, nil
}

// refusal is a lasting answer that is no success.
type refusal struct {
	status int
	text   string
}

func (r *refusal) Error() string { return r.text }

func hasStatus(err error, statuses ...int) bool {
	r, ok := errors.AsType[*refusal](err)
	return ok && slices.Contains(statuses, r.status)
}

// send returns a response that is a success, and must be closed.
func (c *connection) send(request *http.Request) (*http.Response, error) {
	if wait := time.Until(time.Unix(0, c.resumeAt.Load())); wait > 0 {
		if request.Body != nil {
			request.Body.Close()
		}
		return nil, &network.TransientError{Err: errors.New(request.URL.Host + " limits our requests"), After: wait}
	}
	request.Header.Set("User-Agent", "viaduct")
	response, err := c.http.Do(request)
	if passing, ok := errors.AsType[*network.TransientError](err); ok && passing.Status == http.StatusTooManyRequests {
		c.pause(passing)
	}
	if err != nil || response.StatusCode < http.StatusMultipleChoices {
		return response, err
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(io.LimitReader(response.Body, 400))
	said := strings.Join(strings.Fields(string(body)), " ")
	if c.options.Token != "" {
		said = strings.ReplaceAll(said, c.options.Token, "***")
	}
	text := request.URL.Host + " answered " + response.Status + " " + said
	// GitHub has one status for too many requests and for too few rights.
	wait := network.AskedWait(response.Header)
	if response.StatusCode == http.StatusForbidden && (wait != 0 || strings.Contains(said, "rate limit")) {
		limit := &network.TransientError{Err: errors.New(text), Status: response.StatusCode, After: wait}
		c.pause(limit)
		return nil, limit
	}
	return nil, &refusal{status: response.StatusCode, text: text}
}

// pause holds back every request until a rate limit has ended.
func (c *connection) pause(limit *network.TransientError) {
	limit.After = cmp.Or(max(limit.After, 0), c.site.RateLimitWait()) // our clock may be ahead of the forge's
	c.resumeAt.Store(time.Now().Add(limit.After).UnixNano())
}

// call makes a request below the repository's API. hasNext is for lists.
func call[T, Body any](
	ctx context.Context, c *connection, method, below string, body *Body,
) (answer T, hasNext bool, err error) {
	var content []byte
	if body != nil {
		content, _ = json.Marshal(body) // strings and flags alone
	}
	request, err := http.NewRequestWithContext(ctx, method, c.site.API()+below, bytes.NewReader(content))
	if err != nil {
		return answer, false, err
	}
	request.Header.Set("Content-Type", "application/json")
	return decode[T](c, request)
}

func decode[T any](c *connection, request *http.Request) (answer T, hasNext bool, err error) {
	request.Header.Set("Accept", "application/vnd.github+json, application/json")
	response, err := c.send(request)
	if err != nil {
		return answer, false, err
	}
	defer response.Body.Close()
	content, err := io.ReadAll(io.LimitReader(response.Body, record.MaxSize))
	if err != nil || response.StatusCode == http.StatusNoContent {
		return answer, false, err
	}
	if err := json.Unmarshal(content, &answer); err != nil {
		return answer, false, fmt.Errorf(`%s does not answer as a forge of its "kind" does: %w`, request.URL.Host, err)
	}
	return answer, strings.Contains(response.Header.Get("Link"), `rel="next"`), nil
}

func get[T any](ctx context.Context, c *connection, below string) (T, error) {
	answer, _, err := call[T, changes](ctx, c, http.MethodGet, below, nil)
	return answer, err
}

// list reads at most that many pages.
func list[T any](ctx context.Context, c *connection, below string, pages int) (all []T, err error) {
	below, filter, _ := strings.Cut(below, "?")
	for page := 1; page <= pages; page++ {
		query := fmt.Sprintf("?per_page=100&limit=50&page=%d&%s", page, filter) // Gitea's word is limit
		items, hasNext, err := call[[]T, changes](ctx, c, http.MethodGet, below+strings.TrimSuffix(query, "&"), nil)
		all = append(all, items...)
		if err != nil || !hasNext {
			return all, err
		}
	}
	return all, nil
}

func (c *connection) remove(ctx context.Context, below string) error {
	_, _, err := call[struct{}, changes](ctx, c, http.MethodDelete, below, nil)
	if hasStatus(err, http.StatusNotFound) {
		return nil
	}
	return err
}

// retry runs a step that is safe to start over.
func (c *connection) retry(ctx context.Context, step func() error) error {
	return c.options.Policy.Do(ctx, "the release page", step)
}
