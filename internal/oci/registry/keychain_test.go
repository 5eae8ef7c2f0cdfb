package registry_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/viaduct-build/viaduct/internal/oci/registry"
	"github.com/viaduct-build/viaduct/internal/sys/progress"
	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

func TestWhichLoginIsSent(t *testing.T) {
	for _, c := range []struct{ key, repository, want string }{
		{"r.test/other/repo", "r.test/public", ""},
		{"r.test/other/repo", "r.test/other/repo2", ""},
		{"r.test/other/repo", "r.test/other/repo", "me"},
		{"r.test/other/", "r.test/other/repo", "me"},
		{"r.test", "r.test/public", "me"},
		{"r.test/v2/", "r.test/public", "me"},
		{"https://r.test/v1/", "r.test/public", "me"},
		{"docker.io/acme", "index.docker.io/acme/app", "me"},
		{"docker.io/acme", "index.docker.io/library/debian", ""},
		{"https://index.docker.io/v1/", "index.docker.io/library/debian", "me"},
	} {
		dir := t.TempDir()
		Write(t, dir, Files{"auth.json": Logins(c.key, "me", Password)})
		host, _, _ := strings.Cut(c.repository, "/")
		found := Must(registry.NewKeychain(filepath.Join(dir, "auth.json")).Find(host, c.repository))
		Equal(t, c.key+" for "+c.repository, found.Username, c.want)
	}
}

func TestAHelperThatIsNotInstalled(t *testing.T) {
	for _, config := range []string{`{"credsStore": "absent"}`, `{"credHelpers": {"r.test": "absent"}}`} {
		dir := t.TempDir()
		Write(t, dir, Files{"docker.json": config, "podman.json": Logins("r.test", "me", Password)})
		var said strings.Builder
		alone := registry.NewKeychain(filepath.Join(dir, "docker.json"))
		alone.Log = progress.New(&said, progress.Options{})
		Equal(t, "the login", Must(alone.Find("r.test", "r.test/base")).Username, "")
		Contains(t, said.String(), "warning", "docker.json names the credential helper docker-credential-absent")

		both := registry.NewKeychain(filepath.Join(dir, "docker.json"), filepath.Join(dir, "podman.json"))
		Equal(t, "the next file's login", Must(both.Find("r.test", "r.test/base")).Username, "me")
	}
}
