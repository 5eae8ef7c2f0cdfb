package buildkit

import (
	"context"
	"strings"

	"github.com/docker/cli/cli/config/types"
	"github.com/moby/buildkit/session"
	"github.com/moby/buildkit/session/auth/authprovider"

	"github.com/viaduct-build/viaduct/internal/oci/registry"
)

// registryAuth answers a worker that asks for a registry's credentials.
func registryAuth(keychain *registry.Keychain) session.Attachable {
	find := func(
		_ context.Context, host string, scopes []string, _ authprovider.ExpireCachedAuthCheck,
	) (types.AuthConfig, error) {
		return keychain.Find(host, repositoryOf(host, scopes))
	}
	return authprovider.NewDockerAuthProvider(authprovider.DockerAuthProviderConfig{AuthConfigProvider: find})
}

// repositoryOf reads a scope such as repository:NAME:pull. Without one, it returns the host.
func repositoryOf(host string, scopes []string) string {
	if len(scopes) == 0 {
		return host
	}
	parts := strings.Split(scopes[0], ":")
	if len(parts) != 3 {
		return host
	}
	return host + "/" + parts[1]
}
