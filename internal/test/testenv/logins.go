package testenv

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// Hiding says until when a repository answers 401 to a token that can only pull.
type Hiding int

// The ways of hiding.
const (
	HideNothing Hiding = iota
	HideUntilPushScope
	HideUntilPushed
)

var repositoryPath = regexp.MustCompile(`^/v2/(.+)/(manifests|blobs|tags|referrers)/`)

func repositoryOf(r *http.Request) string {
	if m := repositoryPath.FindStringSubmatch(r.URL.Path); m != nil {
		return m[1]
	}
	return ""
}

func reads(r *http.Request) bool { return r.Method == http.MethodGet || r.Method == http.MethodHead }

// Tokens asks for a bearer token with the right scope, and hands those out at /token.
func Tokens(hiding Hiding) Hook {
	var exists sync.Map
	grant := func(w http.ResponseWriter, r *http.Request) {
		user, password, _ := r.BasicAuth()
		if password != Password {
			refuse(w, http.StatusUnauthorized, "UNAUTHORIZED", "wrong login")
			return
		}
		granted := url.Values{}
		for _, scope := range r.URL.Query()["scope"] {
			repository, actions, _ := strings.Cut(strings.TrimPrefix(scope, "repository:"), ":")
			granted.Add("pull", repository)
			if strings.Contains(actions, "push") && user == Robot {
				granted.Add("push", repository)
			}
			if slices.Contains(granted["push"], repository) && hiding == HideUntilPushScope {
				exists.Store(repository, true)
			}
		}
		fmt.Fprintf(w, `{"token": "%s&"}`, granted.Encode())
	}
	return func(_ int, w http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.URL.Path == "/token" {
			grant(w, r)
			return
		}
		token, bearer := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer ")
		granted, _ := url.ParseQuery(token) // what is no token grants nothing
		repository := repositoryOf(r)
		_, known := exists.Load(repository)
		mayPull := slices.Contains(granted["pull"], repository) && (known || hiding == HideNothing)
		allowed := slices.Contains(granted["push"], repository) || mayPull && reads(r)
		if !bearer || !allowed {
			w.Header().Set("WWW-Authenticate", `Bearer realm="http://`+r.Host+`/token",service="test"`)
			refuse(w, http.StatusUnauthorized, "UNAUTHORIZED", "not authorized")
			return
		}
		if r.Method == http.MethodPut {
			exists.Store(repository, true)
		}
		next.ServeHTTP(w, r)
	}
}

// BasicLogin asks for the password with each request.
func BasicLogin(_ int, w http.ResponseWriter, r *http.Request, next http.Handler) {
	user, password, _ := r.BasicAuth()
	switch {
	case password != Password:
		w.Header().Set("WWW-Authenticate", `Basic realm="test"`)
		refuse(w, http.StatusUnauthorized, "UNAUTHORIZED", "wrong login")
	case user != Robot && !reads(r):
		refuse(w, http.StatusForbidden, "DENIED", "this account can only pull")
	default:
		next.ServeHTTP(w, r)
	}
}

// Logins returns a Docker config that holds one login.
func Logins(host, user, password string) string {
	auth := base64.StdEncoding.EncodeToString([]byte(user + ":" + password))
	return fmt.Sprintf(`{"auths": {%q: {"auth": %q}}}`, host, auth)
}
