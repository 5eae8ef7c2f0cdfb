package cosign

import (
	"cmp"
	"slices"
	"strings"

	"github.com/viaduct-build/viaduct/internal/sys/process"
)

// The variables and flags by which users give cosign a login of their own.
var ownLogin = []string{"COSIGN_REGISTRY_USERNAME=", "COSIGN_REGISTRY_TOKEN=", "--registry-username", "--k8s-keychain"}

// access returns the variables that let cosign reach a repository with Viaduct's login. On its own, cosign reads only
// one credentials file. Variables are safer than flags, which a process list shows.
func (s Signer) access(repository string) (env []string, err error) {
	access, err := s.tool.Registry.Access(repository)
	if err != nil {
		return nil, err
	}
	if access.PlainHTTP {
		env = append(env, "COSIGN_ALLOW_HTTP_REGISTRY=true")
	}
	if hostOf(s.tool.signatureHome(repository)) != hostOf(repository) { // cosign would send the login to both
		return env, nil
	}
	if slices.ContainsFunc(slices.Concat(s.tool.Environ, s.flags), startsWith(ownLogin...)) {
		return env, nil
	}
	switch login := access.Login; {
	case login.RegistryToken != "":
		env = append(env, "COSIGN_REGISTRY_TOKEN="+login.RegistryToken)
	case login.Username != "" && login.Password != "":
		env = append(env, "COSIGN_REGISTRY_USERNAME="+login.Username, "COSIGN_REGISTRY_PASSWORD="+login.Password)
	}
	return env, nil
}

func hostOf(repository string) string {
	host, _, _ := strings.Cut(repository, "/")
	return host
}

// signatureHome returns where cosign keeps the signatures of a repository's images.
func (t Tool) signatureHome(repository string) string {
	return cmp.Or(process.Getenv(t.Environ, "COSIGN_REPOSITORY"), repository)
}

// SignsInPlace reports whether signatures go to their images' own repositories.
func (t Tool) SignsInPlace() bool { return t.signatureHome("") == "" }
