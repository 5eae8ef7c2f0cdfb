package registry

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
)

// VendorAPI pairs a registry with the API of its vendor, which deletes what the registry's own protocol cannot.
// The login for that registry is sent to that URL, and to no other.
type VendorAPI struct{ Registry, URL string }

func (o Options) gitHub() VendorAPI {
	return cmp.Or(o.GitHub, VendorAPI{Registry: "ghcr.io", URL: "https://api.github.com"})
}

func (o Options) dockerHub() VendorAPI {
	return cmp.Or(o.DockerHub, VendorAPI{Registry: name.DefaultRegistry, URL: "https://hub.docker.com"})
}

func (api VendorAPI) serves(r *Remote) bool { return api.Registry == r.repo.RegistryStr() }

// vendorCall is one request to a VendorAPI.
type vendorCall struct {
	method, url, token string
	body               []byte
}

// callVendor returns the answer's body, or found as false for a 404. Any other refusal is errors.ErrUnsupported.
func (r *Remote) callVendor(ctx context.Context, call vendorCall) (body []byte, found bool, err error) {
	client := &http.Client{
		Transport: r.client.transport,
		// A redirect would take the token elsewhere.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	err = r.client.options.Policy.Do(ctx, "deleting from "+r.String(), func() error {
		request, err := call.request(ctx)
		if err != nil {
			return err
		}
		response, err := client.Do(request)
		if err != nil {
			return err
		}
		defer response.Body.Close()
		body, err = io.ReadAll(io.LimitReader(response.Body, maxManifest))
		found = response.StatusCode != http.StatusNotFound
		if err == nil && found && response.StatusCode >= http.StatusMultipleChoices {
			return vendorRefusal(response, body)
		}
		return err
	})
	return body, found, err
}

func (call vendorCall) request(ctx context.Context) (*http.Request, error) {
	request, err := http.NewRequestWithContext(ctx, call.method, call.url, bytes.NewReader(call.body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("User-Agent", userAgent)
	request.Header.Set("Accept", "application/json")
	if call.body != nil {
		request.Header.Set("Content-Type", "application/json")
	}
	if call.token != "" {
		request.Header.Set("Authorization", "Bearer "+call.token)
	}
	return request, nil
}

func vendorRefusal(response *http.Response, body []byte) error {
	var said struct{ Message, Detail string }
	_ = json.Unmarshal(body, &said) // the status is enough
	host := response.Request.URL.Host
	answer := fmt.Sprintf("%s answered %s: %.200s", host, response.Status, cmp.Or(said.Message, said.Detail))
	return &deleteRefused{answer: strings.TrimSuffix(answer, ": ")}
}

// login returns the user and the password or token that the keychain has for the repository.
func (r *Remote) login() (user, secret string, err error) {
	auth, err := r.client.options.Keychain.Find(r.repo.RegistryStr(), r.repo.String())
	if err == nil && auth.Password == "" {
		return "", "", &deleteRefused{answer: "there is no login for " + r.repo.RegistryStr()}
	}
	return auth.Username, auth.Password, err
}
