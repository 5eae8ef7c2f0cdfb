package bucket

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/google"
)

// gcs uses the JSON API directly. Google's clients bring from 65 to 300
// packages, and retry the parts of an upload whatever they are told.
type gcs struct {
	client *http.Client
	origin string // the scheme and the host
	bucket string
}

const gcsScope = "https://www.googleapis.com/auth/cloud-platform"

func openGCS(ctx context.Context, u *url.URL, client *http.Client, getenv func(string) string) (cloud, error) {
	if emulator := getenv("STORAGE_EMULATOR_HOST"); emulator != "" { // which takes no credentials
		address, err := url.Parse(withScheme("http", emulator))
		if err != nil {
			return nil, errors.New("STORAGE_EMULATOR_HOST is neither a host nor a URL")
		}
		origin := url.URL{Scheme: address.Scheme, User: address.User, Host: address.Host}
		return gcs{client: client, origin: origin.String(), bucket: u.Host}, nil
	}
	credentials, err := google.FindDefaultCredentials(ctx, gcsScope)
	if err != nil {
		return nil, err
	}
	signed := &http.Client{Transport: &oauth2.Transport{Base: client.Transport, Source: credentials.TokenSource}}
	return gcs{client: signed, origin: gcsOrigin(getenv), bucket: u.Host}, nil
}

// gcsOrigin obeys the variables that Google's clients do.
func gcsOrigin(getenv func(string) string) string {
	universe := cmp.Or(getenv("GOOGLE_CLOUD_UNIVERSE_DOMAIN"), "googleapis.com")
	if strings.EqualFold(getenv("GOOGLE_API_USE_MTLS_ENDPOINT"), "always") {
		return "https://storage.mtls." + universe
	}
	return "https://storage." + universe
}

func (gcs) reserved(c rune) bool { return c == '\n' || c == '\r' }

func (g gcs) objects() string          { return "/b/" + percentEncode(g.bucket) + "/o" }
func (g gcs) object(key string) string { return g.objects() + "/" + percentEncode(key) }

func (g gcs) url(path string, parameters url.Values) string {
	return g.origin + "/storage/v1" + path + "?" + parameters.Encode()
}

// gcsRequest is one request to the API.
type gcsRequest struct {
	method string
	url    string
	header http.Header
	body   io.Reader
}

// send returns a response that reports success, and a *gcsError for any other.
func (g gcs) send(ctx context.Context, r gcsRequest) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, r.method, r.url, r.body)
	if err != nil {
		return nil, err
	}
	if r.header != nil {
		request.Header = r.header
	}
	response, err := g.client.Do(request)
	if err != nil {
		return nil, err
	}
	if response.StatusCode/100 != 2 {
		defer response.Body.Close()
		return nil, readGCSError(response)
	}
	return response, nil
}

// call is send for a request whose reply is all in its header.
func (g gcs) call(ctx context.Context, r gcsRequest) (http.Header, error) {
	response, err := g.send(ctx, r)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	_, err = io.Copy(io.Discard, response.Body) // so that the connection is kept
	return response.Header, err
}

// gcsReply has the fields that are used of a listing's reply, and of a rewrite's.
type gcsReply struct {
	Items         []struct{ Name string }
	Prefixes      []string
	NextPageToken string
	Done          bool
	RewriteToken  string
}

// ask is send for a request whose reply is JSON.
func (g gcs) ask(ctx context.Context, r gcsRequest) (gcsReply, error) {
	response, err := g.send(ctx, r)
	if err != nil {
		return gcsReply{}, err
	}
	defer response.Body.Close()
	content, err := io.ReadAll(response.Body)
	if err != nil {
		return gcsReply{}, err
	}
	var reply gcsReply
	if err := json.Unmarshal(content, &reply); err != nil {
		return gcsReply{}, fmt.Errorf("the reply is not GCS's: %w", err)
	}
	return reply, nil
}

func (g gcs) get(ctx context.Context, key string) (Download, error) {
	address := g.url(g.object(key), url.Values{"alt": {"media"}})
	response, err := g.send(ctx, gcsRequest{method: http.MethodGet, url: address})
	if err != nil {
		return Download{}, err
	}
	modified, _ := http.ParseTime(response.Header.Get("Last-Modified")) // zero if it is not given
	return Download{
		Body:     checkedBody(response),
		Revision: response.Header.Get("X-Goog-Generation"),
		Modified: modified,
		Size:     response.ContentLength,
	}, nil
}

// copy repeats its request, since GCS copies only so much for each.
func (g gcs) copy(ctx context.Context, from, to string) error {
	parameters := url.Values{}
	for {
		reply, err := g.ask(ctx, gcsRequest{
			method: http.MethodPost,
			url:    g.url(g.object(from)+"/rewriteTo"+g.object(to), parameters),
			header: http.Header{"Content-Type": {"application/json"}},
			body:   strings.NewReader("{}"), // with no metadata of its own, the copy gets the source's
		})
		if err != nil || reply.Done {
			return err
		}
		if reply.RewriteToken == "" {
			return errors.New("the copy is unfinished, and GCS gave no token to go on with")
		}
		parameters.Set("rewriteToken", reply.RewriteToken)
	}
}

func (g gcs) delete(ctx context.Context, key string) error {
	_, err := g.call(ctx, gcsRequest{method: http.MethodDelete, url: g.url(g.object(key), nil)})
	return err
}

func (g gcs) list(ctx context.Context, q query) (page, error) {
	parameters := url.Values{
		"prefix":     {q.prefix},
		"delimiter":  {q.delimiter},
		"maxResults": {strconv.Itoa(int(q.limit))},
		"pageToken":  {q.token},
	}
	reply, err := g.ask(ctx, gcsRequest{method: http.MethodGet, url: g.url(g.objects(), parameters)})
	if refused, ok := errors.AsType[*gcsError](err); ok && refused.Status == http.StatusNotFound {
		refused.Code = noSuchBucket // a listing names nothing else that could be missing
	}
	if err != nil {
		return page{}, err
	}
	found := page{folders: reply.Prefixes, next: reply.NextPageToken}
	for _, item := range reply.Items {
		found.keys = append(found.keys, item.Name)
	}
	return found, nil
}

type gcsError struct {
	Refusal
	message string
}

func (e *gcsError) Error() string { return fmt.Sprintf("GCS answered %d: %s", e.Status, e.message) }

func readGCSError(response *http.Response) error {
	content, _ := io.ReadAll(io.LimitReader(response.Body, 4<<10))
	var reply struct{ Error struct{ Message string } }
	_ = json.Unmarshal(content, &reply) // a download's error is plain text
	return &gcsError{
		Refusal: Refusal{Status: response.StatusCode},
		message: cmp.Or(reply.Error.Message, strings.TrimSpace(string(content)), http.StatusText(response.StatusCode)),
	}
}

func (gcs) refusal(err error) Refusal {
	if refused, ok := errors.AsType[*gcsError](err); ok {
		return refused.Refusal
	}
	return Refusal{}
}
