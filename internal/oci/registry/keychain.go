package registry

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"strings"
	"sync"
	"time"

	"github.com/docker/cli/cli/config"
	"github.com/docker/cli/cli/config/configfile"
	"github.com/docker/cli/cli/config/types"
	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"

	"github.com/viaduct-build/viaduct/internal/sys/progress"
)

// Keychain finds credentials in Docker's and podman's files, and through the
// helpers that they name. The library's own reads the first file alone, which
// hides a podman login from anyone who also has Docker.
type Keychain struct {
	Log *progress.Log

	files func() ([]loginFile, error)
	mu    sync.Mutex
	hosts map[string]lookup
}

type loginFile struct {
	*configfile.ConfigFile
	name string
	// podman can log in to a namespace alone. Docker's library would send such a login to its whole host.
	namespaces map[string]types.AuthConfig
}

type lookup struct {
	auth types.AuthConfig
	at   time.Time
}

// Helpers hand out short-lived tokens, and can take a second to do it.
const askAgainAfter = 5 * time.Minute

// NewKeychain searches the given files in order. They need not exist.
func NewKeychain(paths ...string) *Keychain {
	read := func() ([]loginFile, error) { return readLogins(paths) }
	return &Keychain{hosts: map[string]lookup{}, files: sync.OnceValues(read)}
}

func readLogins(paths []string) ([]loginFile, error) {
	files := []loginFile{{ConfigFile: configfile.New("")}} // an empty one, through which DOCKER_AUTH_CONFIG is read
	for _, name := range paths {
		f, err := os.Open(name)
		if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) {
			continue
		}
		if err != nil {
			return nil, err
		}
		file, err := config.LoadFromReader(f)
		_ = f.Close()
		if err != nil {
			// Not wrapped: the parser may quote what it could not read.
			const cure = "mend it, or delete it and log in again"
			return nil, fmt.Errorf("%s is not a valid credentials file; %s", name, cure)
		}
		files = append(files, loginFile{ConfigFile: file, name: name, namespaces: takeNamespaces(file)})
	}
	return files, nil
}

// takeNamespaces leaves the logins for whole hosts, which Docker has also spelt as URLs and with the API's version.
func takeNamespaces(file *configfile.ConfigFile) map[string]types.AuthConfig {
	namespaces := map[string]types.AuthConfig{}
	for key, auth := range file.AuthConfigs {
		host, below, _ := strings.Cut(strings.TrimPrefix(strings.TrimPrefix(key, "https://"), "http://"), "/")
		below = strings.Trim(below, "/")
		if below == "" || below == "v1" || below == "v2" {
			continue
		}
		if isHub(host) {
			host = name.DefaultRegistry
		}
		namespaces[host+"/"+below] = auth
		if !strings.Contains(key, "://") {
			delete(file.AuthConfigs, key)
		}
	}
	return namespaces
}

func isHub(host string) bool {
	return host == name.DefaultRegistry || host == "registry-1.docker.io" || host == "docker.io"
}

// Resolve implements [authn.Keychain].
func (k *Keychain) Resolve(target authn.Resource) (authn.Authenticator, error) {
	auth := authenticator(func() (types.AuthConfig, error) { return k.Find(target.RegistryStr(), target.String()) })
	if found, err := auth(); err != nil || isEmpty(found) {
		return authn.Anonymous, err
	}
	return auth, nil
}

// Find returns the credentials for a repository on a host, or empty ones.
func (k *Keychain) Find(host, repository string) (types.AuthConfig, error) {
	files, err := k.files()
	if err != nil {
		return types.AuthConfig{}, err
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	for scope := repository; len(scope) > len(host); scope = path.Dir(scope) {
		for _, file := range files {
			if auth := file.namespaces[scope]; !isEmpty(auth) {
				return auth, nil
			}
		}
	}
	if known, ok := k.hosts[host]; ok && time.Since(known.at) < askAgainAfter {
		return known.auth, nil
	}
	auth, err := k.findHost(files, host)
	if err != nil {
		return auth, fmt.Errorf("asking the credential helper about %s: %w", host, err)
	}
	k.hosts[host] = lookup{auth, time.Now()}
	return auth, nil
}

func (k *Keychain) findHost(files []loginFile, host string) (types.AuthConfig, error) {
	key := host
	if isHub(host) {
		key = authn.DefaultAuthKey
	}
	for _, file := range files {
		if auth := file.AuthConfigs["docker.io"]; isHub(host) && !isEmpty(auth) { // podman's name for it
			return auth, nil
		}
		if helper := file.missingHelper(key); helper != "" {
			const missing = "%s names the credential helper %s, which is not installed, so it gives no login for %s"
			k.Log.Warn(missing, file.name, helper, host)
			continue
		}
		if auth, err := file.GetAuthConfig(key); err != nil || !isEmpty(auth) {
			return auth, err
		}
	}
	return types.AuthConfig{}, nil
}

// missingHelper returns the program that the file names for a host, if that cannot be found.
func (f loginFile) missingHelper(key string) string {
	helper, own := f.CredentialHelpers[key]
	if !own {
		helper = f.CredentialsStore
	}
	program := "docker-credential-" + helper
	if _, err := exec.LookPath(program); helper == "" || err == nil {
		return ""
	}
	return program
}

func isEmpty(auth types.AuthConfig) bool {
	return auth == types.AuthConfig{ServerAddress: auth.ServerAddress}
}

// authenticator looks credentials up at each use, so that a long run outlives a helper's token.
type authenticator func() (types.AuthConfig, error)

func (find authenticator) Authorization() (*authn.AuthConfig, error) {
	a, err := find()
	return &authn.AuthConfig{
		Username:      a.Username,
		Password:      a.Password,
		Auth:          a.Auth,
		IdentityToken: a.IdentityToken,
		RegistryToken: a.RegistryToken,
	}, err
}
