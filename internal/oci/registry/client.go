package registry

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/docker/cli/cli/config/types"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"golang.org/x/sync/singleflight"

	"github.com/viaduct-build/viaduct/internal/sys/cache"
	"github.com/viaduct-build/viaduct/internal/sys/network"
	"github.com/viaduct-build/viaduct/internal/sys/parallel"
)

// Options configure a Client.
type Options struct {
	Policy   network.Policy
	Keychain *Keychain
	Cache    *cache.Cache // keeps every blob that is read, so that none is read twice
	Insecure []string     // hosts that may be reached over plain HTTP, beside loopback
	Mirrors  []Mirror
	// GitHub and DockerHub replace the real services, for a stand-in.
	GitHub, DockerHub VendorAPI
}

// Client talks to registries. One serves a whole run.
type Client struct {
	options    Options
	transport  *guard
	puller     *remote.Puller
	pusher     *remote.Pusher
	pushScopes parallel.Memo[string, *pushScope] // by repository
	downloads  singleflight.Group

	packages    parallel.Memo[string, *gitHubPackage] // by repository
	hubSessions parallel.Memo[string, *hubSession]    // by user
}

// New returns a Client.
func New(o Options) (*Client, error) {
	c := &Client{options: o, transport: newTransport(o.Policy.Transport(), o.Insecure, o.Policy.Log)}
	options := libraryOptions(c.transport, o.Keychain)
	var err error
	c.puller, err = remote.NewPuller(options...)
	if err != nil {
		return nil, err
	}
	c.pusher, err = remote.NewPusher(options...)
	return c, err
}

const userAgent = "viaduct"

func libraryOptions(transport http.RoundTripper, keychain *Keychain) []remote.Option {
	return []remote.Option{
		remote.WithTransport(transport),
		remote.WithAuthFromKeychain(keychain),
		remote.WithUserAgent(userAgent),
		remote.WithJobs(network.Connections),
		// The policy retries; the library must not.
		remote.WithRetryBackoff(remote.Backoff{Steps: 1}),
		remote.WithRetryPredicate(func(error) bool { return false }),
		remote.WithRetryStatusCodes(),
	}
}

// Destination returns a repository that the run writes to, and that need not exist yet. It reads with push scope.
func (c *Client) Destination(repository string) (*Remote, error) {
	repo, err := c.Repository(repository)
	if err != nil {
		return nil, err
	}
	repo.pushing = true
	return repo, nil
}

// Repository returns a repository as it is now: no mirror and no remembered
// manifest stands in for it.
func (c *Client) Repository(repository string) (*Remote, error) {
	repo, err := name.NewRepository(repository)
	if err != nil {
		return nil, err
	}
	if c.allowsPlainHTTP(repo) {
		repo, err = name.NewRepository(repository, name.Insecure)
		if err != nil {
			return nil, err
		}
	}
	return &Remote{client: c, repo: repo, display: repository}, nil
}

func (c *Client) allowsPlainHTTP(repo name.Repository) bool {
	return AllowsPlainHTTP(&url.URL{Host: repo.RegistryStr()}, c.options.Insecure)
}

// Access is what another program needs to reach a repository as this client does.
type Access struct {
	Login     types.AuthConfig
	PlainHTTP bool
}

// Access returns the login and the protocol for one repository.
func (c *Client) Access(repository string) (Access, error) {
	repo, err := name.NewRepository(repository)
	if err != nil {
		return Access{}, err
	}
	login, err := c.options.Keychain.Find(repo.RegistryStr(), repo.String())
	return Access{login, c.allowsPlainHTTP(repo)}, err
}

// Open returns the repository that r points into, through any mirror.
func (c *Client) Open(r Reference) (Repository, error) {
	if r.Layout != "" {
		return NewLayout(r.Layout, nil), nil
	}
	return c.Repository(c.mirrored(r.Repository))
}

// Source is like Open, but takes manifests that it has seen before from the cache. A base that is pinned by digest then
// needs no network.
func (c *Client) Source(r Reference) (Repository, error) {
	repo, err := c.Open(r)
	return remembering{repo, c.options.Cache}, err
}

// Tags lists at most limit tags of r's repository, through any mirror, and reports whether there are more.
func (c *Client) Tags(ctx context.Context, r Reference, limit int) (tags []string, more bool, err error) {
	repo, err := c.Repository(c.mirrored(r.Repository))
	if err != nil {
		return nil, false, err
	}
	return repo.Tags(ctx, limit)
}

// Mirror stands in for a registry, or for the repositories under a prefix.
type Mirror struct{ From, To string }

const everyRegistry = "*"

// ParseMirror reads FROM=TO.
func ParseMirror(text string) (Mirror, error) {
	from, to, _ := strings.Cut(text, "=")
	m := Mirror{strings.Trim(from, "/"), strings.Trim(to, "/")}
	for i, prefix := range []string{m.From, m.To} {
		if err := CheckPrefix(prefix); err != nil && (i > 0 || prefix != everyRegistry) {
			return m, fmt.Errorf("a mirror is FROM=TO, such as docker.io=mirror.example.com/hub: %w", err)
		}
	}
	return m, nil
}

// Pinned returns the reference under which another program, such as a BuildKit worker, reads a digest.
func (c *Client) Pinned(r Reference, digest v1.Hash) string {
	repository := strings.Replace(canonical(c.mirrored(r.Repository)), name.DefaultRegistry+"/", "docker.io/", 1)
	return repository + "@" + digest.String()
}

// mirrored applies the mirror with the longest prefix.
func (c *Client) mirrored(repository string) string {
	full, best, result := canonical(repository)+"/", 0, repository
	for _, m := range c.options.Mirrors {
		if _, below, _ := strings.Cut(full, "/"); m.From == everyRegistry {
			if best == 0 && !strings.HasPrefix(full, m.To+"/") {
				result = strings.TrimSuffix(m.To+"/"+below, "/")
			}
			continue
		}
		// The two extra parts keep "docker.io" from gaining the "library" that a short name gets.
		from := strings.TrimSuffix(canonical(m.From+"/a/b"), "a/b")
		if rest, ok := strings.CutPrefix(full, from); ok && len(from) > best {
			best, result = len(from), strings.TrimSuffix(m.To+"/"+rest, "/")
		}
	}
	return result
}

func canonical(repository string) string {
	repo, err := name.NewRepository(repository)
	if err != nil {
		return repository
	}
	return repo.Name()
}
