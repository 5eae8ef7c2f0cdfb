package registry

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"sync"
	"time"
)

// hubSession is a login to Docker Hub's own API, whose tokens last for a few minutes.
type hubSession struct {
	mu    sync.Mutex
	token string
	since time.Time
}

// deleteTagOnHub deletes one tag. Docker Hub's registry deletes no tag, and no manifest while a tag names it.
func (r *Remote) deleteTagOnHub(ctx context.Context, tag string) error {
	user, secret, err := r.login()
	if err != nil {
		return err
	}
	session, _ := r.client.hubSessions.Get(user, func() (*hubSession, error) { return &hubSession{}, nil })
	token, err := session.open(ctx, r, user, secret)
	if err != nil {
		return err
	}
	api := r.client.options.dockerHub().URL
	address := fmt.Sprintf("%s/v2/repositories/%s/tags/%s/", api, r.repo.RepositoryStr(), tag)
	_, _, err = r.callVendor(ctx, vendorCall{method: http.MethodDelete, url: address, token: token})
	return err
}

func (s *hubSession) open(ctx context.Context, r *Remote, user, secret string) (token string, err error) {
	const renewAfter = 4 * time.Minute
	s.mu.Lock()
	defer s.mu.Unlock()
	if time.Since(s.since) < renewAfter {
		return s.token, nil
	}
	login, err := json.Marshal(map[string]string{"username": user, "password": secret})
	if err != nil {
		return "", err
	}
	address := r.client.options.dockerHub().URL + "/v2/users/login"
	body, _, err := r.callVendor(ctx, vendorCall{method: http.MethodPost, url: address, body: login})
	if err != nil {
		return "", err
	}
	var answer struct{ Token string }
	if json.Unmarshal(body, &answer) != nil || answer.Token == "" {
		return "", &deleteRefused{answer: "Docker Hub's API gave no token for this login"}
	}
	s.token = answer.Token
	s.since = time.Now()
	return s.token, nil
}
