package testenv

import (
	"io"
	"log"
	"net/http/httptest"
	"testing"

	"github.com/google/go-containerregistry/pkg/registry"
)

// MemoryRegistry starts go-containerregistry's registry, which needs nothing installed.
func MemoryRegistry(t testing.TB, options ...registry.Option) *Registry {
	quiet := registry.Logger(log.New(io.Discard, "", 0))
	server := httptest.NewServer(registry.New(append(options, quiet)...))
	t.Cleanup(server.Close)
	return &Registry{Host: server.Listener.Addr().String(), t: t}
}
