package testenv

import (
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

// Service is a hosted registry, as a proxy before a plain one can act it. None of them can be run in a test.
type Service struct {
	Name   string
	Quirks func() []Hook // each call starts with no repository
}

// The logins that the services know. Reader's can only pull.
const (
	Robot    = "robot"
	Reader   = "reader"
	Password = "s3cret-passw0rd"
)

// The services.
var (
	// Quay, by its source up to 3.18: endpoints/v2/v2auth.py creates a repository when push scope is asked
	// for, and data/cache/cache_key.py keeps referrers for 60 s and tags for 120 s. No write clears those.
	Quay = Service{Name: "Quay", Quirks: func() []Hook {
		return []Hook{
			Tokens(HideUntilPushScope),
			Cached("^GET .*/referrers/", 3*time.Second),
			Cached("^GET .*/tags/list", time.Hour),
			ReferrersAPI(),
			Immutable(releaseTag, http.StatusConflict, "TAG_IMMUTABLE"),
		}
	}}
	// DockerHub, as its users report it: a repository is 401 to a pull token until something is pushed there.
	DockerHub = Service{Name: "Docker Hub", Quirks: func() []Hook {
		return []Hook{Tokens(HideUntilPushed), noDeletes(), ReferrersAPI()}
	}}
	// GHCR, as its users report it: the referrers endpoint leads to a web page, or answers 429.
	GHCR = Service{Name: "GHCR", Quirks: func() []Hook {
		return []Hook{referrersToAPage(), Tokens(HideNothing), noDeletes()}
	}}
	// Harbor, by src/server/middleware/immutable: an immutable tag is 412, even for the digest that it has.
	Harbor = Service{Name: "Harbor", Quirks: func() []Hook {
		immutable := Immutable(releaseTag, http.StatusPreconditionFailed, "PRECONDITION")
		return []Hook{Tokens(HideNothing), ReferrersAPI(), immutable}
	}}
	// ECR, as its users report it: a push creates no repository, and manifests are limited to 10 a second.
	ECR = Service{Name: "ECR", Quirks: func() []Hook {
		return []Hook{
			BasicLogin,
			onlyCreated(`^/v2/(ci|prod)/(app|api|store)/`),
			limited("^PUT .*/manifests/", 10),
			noDeletes(),
			ReferrersAPI(),
			Immutable(releaseTag, http.StatusBadRequest, "TAG_INVALID"),
		}
	}}
	// GitLabRegistry and OldQuay take only the media types on a list.
	GitLabRegistry = Service{Name: "GitLab", Quirks: func() []Hook {
		return []Hook{Tokens(HideNothing), GitLabTypes()}
	}}
	OldQuay = Service{Name: "Quay 3.10", Quirks: func() []Hook {
		return []Hook{Tokens(HideUntilPushScope), OldQuayTypes()}
	}}
	// ArtifactRegistry, as its users report it: images can only go below a repository that has been created.
	ArtifactRegistry = Service{Name: "Artifact Registry", Quirks: func() []Hook {
		return []Hook{Tokens(HideNothing), onlyCreated(`^/v2/(ci|prod)/`), ReferrersAPI()}
	}}
)

const releaseTag = `^v\d+\.\d+\.\d+$`

// Start returns a proxy that acts the service before a registry.
func (s Service) Start(t testing.TB, before *Registry) *Proxy {
	return Acting(t, before.Host, s.Quirks()...)
}

// Acting returns a proxy for a server that has the given quirks, whatever hook the test sets.
func Acting(t testing.TB, host string, quirks ...Hook) *Proxy {
	server := NewProxy(t, host)
	server.Set(Chain(quirks...))
	return NewProxy(t, server.Host)
}

// Chain returns a hook that passes each request through the given ones, in order.
func Chain(hooks ...Hook) Hook {
	return func(n int, w http.ResponseWriter, r *http.Request, next http.Handler) {
		for _, hook := range slices.Backward(hooks) {
			inner := next
			next = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { hook(n, w, r, inner) })
		}
		next.ServeHTTP(w, r)
	}
}

func noDeletes() Hook {
	return Refuse("^DELETE .*/manifests/", http.StatusMethodNotAllowed, "UNSUPPORTED")
}

func referrersToAPage() Hook {
	return On("^GET (/page|.*/referrers/)", func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
		switch {
		case r.URL.Path == "/page":
			http.Error(w, "<html>Page not found</html>", http.StatusNotFound)
		case strings.HasPrefix(r.URL.Path, "/v2/prod/"):
			w.WriteHeader(http.StatusTooManyRequests)
		default:
			http.Redirect(w, r, "/page", http.StatusSeeOther)
		}
	})
}

func onlyCreated(paths string) Hook {
	created := regexp.MustCompile(paths)
	return On(`^\w+ /v2/.`, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if created.MatchString(r.URL.Path) {
			next.ServeHTTP(w, r)
		} else {
			refuse(w, http.StatusNotFound, "NAME_UNKNOWN", "no such repository")
		}
	})
}

func limited(pattern string, perSecond int) Hook {
	var mu sync.Mutex
	counts := map[int64]int{}
	return On(pattern, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		mu.Lock()
		second := time.Now().Unix()
		counts[second]++
		over := counts[second] > perSecond
		mu.Unlock()
		if over {
			refuse(w, http.StatusTooManyRequests, "TOOMANYREQUESTS", "rate exceeded")
		} else {
			next.ServeHTTP(w, r)
		}
	})
}
