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
	server := httptest.NewServer(registry.New(append(options, registry.Logger(log.New(io.Discard, "", 0)))...))
	t.Cleanup(server.Close)
	return &Registry{server.Listener.Addr().String(), t}
}
