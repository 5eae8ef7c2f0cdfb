//go:build integration

package testenv

import (
	"fmt"
	"path/filepath"
	"testing"
)

// NewRegistry starts a registry. With the "integration" tag it is docker-registry.
func NewRegistry(t testing.TB) *Registry { return RealRegistry(t) }

// RealRegistry starts docker-registry, with settings such as REGISTRY_AUTH=htpasswd.
func RealRegistry(t testing.TB, settings ...string) *Registry {
	t.Helper()
	dir := t.TempDir()
	host := FreeAddress(t)
	Write(t, dir, Files{"config.yml": fmt.Sprintf(`version: 0.1
log: {level: error, accesslog: {disabled: true}}
storage: {filesystem: {rootdirectory: %q}, delete: {enabled: true}}
validation: {disabled: true}
http: {addr: %q, secret: test}
`, filepath.Join(dir, "data"), host)})
	cmd := Command(t, "docker-registry", "serve", filepath.Join(dir, "config.yml"))
	cmd.Env = append([]string{"HOME=" + dir}, settings...)
	serve(t, cmd, "tcp", host)
	return &Registry{Host: host, t: t}
}

// Integration says whether the tests run against the real programs.
const Integration = true
