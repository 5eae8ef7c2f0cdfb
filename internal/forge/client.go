// Package forge reads and writes a release's page on GitHub, Gitea or Forgejo.
package forge

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/viaduct-build/viaduct/internal/oci/registry"
	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/sys/network"
	"github.com/viaduct-build/viaduct/internal/sys/parallel"
)

// GitHub's limits, less room for our own lines and files.
const (
	LongestNotes = 124_000
	MostFiles    = 995
	LargestFile  = 2<<30 - 1
)

// Options say how to reach a forge.
type Options struct {
	Policy   network.Policy
	Token    string
	Insecure []string // hosts that may have the token over plain HTTP
}

// Client serves one page. Its unexported methods make one attempt, since a write may have landed with its reply lost.
type Client struct {
	page    record.Page
	options Options
	http    *http.Client
	driver  driver
	hashes  parallel.Memo[int64, string]
}

// New returns a Client, and reaches nothing yet.
func New(page record.Page, o Options) (*Client, error) {
	u, err := url.Parse(page.Repository)
	if err != nil {
		return nil, err
	}
	k, isKnown := kinds()[page.Kind]
	if !isKnown {
		return nil, errors.New(`"forge.kind" must be github or gitea, unless the host is github.com`)
	}
	d, isRepository := k.locate(u)
	if !isRepository {
		return nil, fmt.Errorf("%s is no repository, such as https://github.com/acme/server", page.Repository)
	}
	if u.Scheme != "https" && o.Token != "" && !registry.AllowsPlainHTTP(u, o.Insecure) {
		const cure = "use https, or allow that with --insecure-registry"
		return nil, fmt.Errorf("the token would go to %s in plain HTTP; %s", u.Host, cure)
	}
	c := &Client{page: page, options: o, driver: d}
	c.http = &http.Client{Transport: signing{client: c, inner: o.Policy.Transport()}}
	return c, nil
}

// trusts reports whether an address may be sent the token, or a file.
func (c *Client) trusts(u *url.URL) bool {
	return slices.Contains(c.driver.Origins(), u.Scheme+"://"+u.Host)
}

// signing adds the token request by request, so that no redirect can take it elsewhere.
type signing struct {
	client *Client
	inner  http.RoundTripper
}

func (s signing) RoundTrip(request *http.Request) (*http.Response, error) {
	if token := s.client.options.Token; token != "" && s.client.trusts(request.URL) {
		request = request.Clone(request.Context())
		request.Header.Set("Authorization", "Bearer "+token)
	}
	return s.inner.RoundTrip(request)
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
func (c *Client) send(request *http.Request) (*http.Response, error) {
	request.Header.Set("User-Agent", "viaduct")
	response, err := c.http.Do(request)
	if err != nil || response.StatusCode < http.StatusMultipleChoices {
		return response, err
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(io.LimitReader(response.Body, 400))
	said := strings.Join(strings.Fields(string(body)), " ")
	if c.options.Token != "" {
		said = strings.ReplaceAll(said, c.options.Token, "***")
	}
	err = &refusal{status: response.StatusCode, text: request.URL.Host + " answered " + response.Status + " " + said}
	if wait, isLimited := rateLimit(response, said); isLimited {
		return nil, &network.TransientError{Err: errors.New(err.Error()), Status: response.StatusCode, After: wait}
	}
	return nil, err
}

// rateLimit tells GitHub's 403 for too many requests from that for too few rights.
func rateLimit(response *http.Response, said string) (wait time.Duration, isLimited bool) {
	if response.StatusCode != http.StatusForbidden {
		return 0, false
	}
	if seconds, err := strconv.Atoi(response.Header.Get("Retry-After")); err == nil {
		return time.Duration(seconds) * time.Second, true
	}
	reset, err := strconv.ParseInt(response.Header.Get("X-Ratelimit-Reset"), 10, 64)
	if err == nil && response.Header.Get("X-Ratelimit-Remaining") == "0" {
		return time.Until(time.Unix(reset, 0)), true
	}
	return time.Minute, strings.Contains(said, "secondary rate limit")
}

// call makes a request below the repository's API. hasNext is for lists.
func call[T any](
	ctx context.Context, c *Client, method, below string, body *changes,
) (answer T, hasNext bool, err error) {
	var content []byte
	if body != nil {
		content, _ = json.Marshal(body) // strings and flags alone
	}
	request, err := http.NewRequestWithContext(ctx, method, c.driver.API()+below, bytes.NewReader(content))
	if err != nil {
		return answer, false, err
	}
	request.Header.Set("Content-Type", "application/json")
	return decode[T](c, request)
}

func decode[T any](c *Client, request *http.Request) (answer T, hasNext bool, err error) {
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

func get[T any](ctx context.Context, c *Client, below string) (T, error) {
	answer, _, err := call[T](ctx, c, http.MethodGet, below, nil)
	return answer, err
}

// list reads at most that many pages.
func list[T any](ctx context.Context, c *Client, below string, pages int) (all []T, err error) {
	for page := 1; page <= pages; page++ {
		query := fmt.Sprintf("?per_page=100&limit=50&page=%d", page) // GitHub's word, and Gitea's
		items, hasNext, err := call[[]T](ctx, c, http.MethodGet, below+query, nil)
		all = append(all, items...)
		if err != nil || !hasNext {
			return all, err
		}
	}
	return all, nil
}

func (c *Client) remove(ctx context.Context, below string) error {
	if _, _, err := call[struct{}](ctx, c, http.MethodDelete, below, nil); !hasStatus(err, http.StatusNotFound) {
		return err
	}
	return nil
}

// retry runs a step that is safe to start over.
func (c *Client) retry(ctx context.Context, step func() error) error {
	return c.options.Policy.Do(ctx, "the release page", step)
}
