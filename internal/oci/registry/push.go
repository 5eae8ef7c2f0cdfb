package registry

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"

	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"
)

// pushScope is a login that may push to one repository. Quay and Docker Hub
// say that a repository does not exist only to such a one, and 401 to any other.
type pushScope struct {
	mu      sync.Mutex
	client  *http.Client
	puller  *remote.Puller
	refused error // the token service's answer, if it gave no such token
}

// logIn returns the repository's pushScope. Only a passing fault is an error.
func (r *Remote) logIn(ctx context.Context) (*pushScope, error) {
	c := r.client
	s, _ := c.pushScopes.Get(r.repo.Name(), func() (*pushScope, error) { return &pushScope{}, nil })
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.puller != nil {
		return s, nil
	}
	auth, err := c.options.Keychain.Resolve(r.repo)
	if err != nil {
		return nil, err
	}
	scopes := []string{r.repo.Scope(transport.PushScope)}
	named := transport.NewUserAgent(c.transport, userAgent)
	signed, err := transport.NewWithContext(ctx, r.repo.Registry, auth, named, scopes)
	if errors.As(err, new(*transport.Error)) { // a login that can only pull may still read
		s.refused = err
		s.puller = c.puller
		return s, nil
	}
	if err != nil {
		return nil, err
	}
	s.client = &http.Client{Transport: signed}
	s.puller, err = remote.NewPuller(libraryOptions(signed, c.options.Keychain)...)
	return s, err
}

// send makes a request that has no body, with push scope. It returns where the answer points to.
func (r *Remote) send(ctx context.Context, method, address string, accepted ...int) (location string, err error) {
	s, err := r.logIn(ctx)
	if err != nil {
		return "", err
	}
	if s.refused != nil {
		return "", s.refused
	}
	request, err := http.NewRequestWithContext(ctx, method, address, nil)
	if err != nil {
		return "", err
	}
	response, err := s.client.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	if next, err := response.Location(); err == nil {
		location = next.String()
	}
	return location, transport.CheckError(response, accepted...)
}

func (r *Remote) address(rest string) string {
	return fmt.Sprintf("%s://%s/v2/%s/%s", r.repo.Scheme(), r.repo.RegistryStr(), r.repo.RepositoryStr(), rest)
}

// CheckPush opens an upload and cancels it, to learn whether we may push.
func (r *Remote) CheckPush(ctx context.Context) error {
	return r.do(ctx, writing, "", func() error {
		upload, err := r.send(ctx, http.MethodPost, r.address("blobs/uploads/"), http.StatusAccepted)
		if err == nil && upload != "" {
			_, _ = r.send(ctx, http.MethodDelete, upload) // a registry that cannot cancel one lets it expire
		}
		return err
	})
}
