package verify_test

import (
	"errors"
	"fmt"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote"

	"github.com/viaduct-build/viaduct/internal/oci/registry"
	"github.com/viaduct-build/viaduct/internal/oci/verify"
	"github.com/viaduct-build/viaduct/internal/sys/cache"
	"github.com/viaduct-build/viaduct/internal/sys/exitcode"
	. "github.com/viaduct-build/viaduct/internal/test/testenv"
	"github.com/viaduct-build/viaduct/platforms"
)

// served is a registry on loopback, with what it takes to read from it.
type served struct {
	*Registry
	client    *registry.Client
	inspector *verify.Inspector
}

func serve(t *testing.T) served {
	c := newCache(t)
	return served{
		Registry:  MemoryRegistry(t),
		client:    Must(registry.New(registry.Options{Cache: c, Keychain: registry.NewKeychain()})),
		inspector: verify.NewInspector(c, 0),
	}
}

func newCache(t *testing.T) *cache.Cache {
	c := Must(cache.Open(t.Context(), t.TempDir()))
	t.Cleanup(c.Close)
	return c
}

// push writes content as app:1, and returns that repository.
func (s served) push(content remote.Taggable) registry.Repository {
	return Must(s.client.Open(reference(s.Push("app:1", content))))
}

func reference(text string) registry.Reference { return Must(registry.ParseReference(text, "")) }

func platform(text string) platforms.Platform {
	return platforms.FromOCI(*Must(v1.ParsePlatform(text)))
}

// finding tells the kinds of error apart, since callers act on the kind.
func finding(err error) string {
	var mismatch *verify.Mismatch
	switch {
	case err == nil:
		return ""
	case !errors.As(err, &mismatch):
		return "failure: " + err.Error()
	case mismatch.Absent:
		return "absent: " + err.Error()
	}
	return err.Error()
}

func TestOnlyAMismatchIsARefusal(t *testing.T) {
	mismatch := verify.Mismatchf("it is %s code", "amd64")
	for _, test := range []struct {
		err     error
		refusal bool
	}{
		{mismatch, true},
		{fmt.Errorf("app: %w", mismatch), true},
		{errors.New(mismatch.Error()), false},
		{registry.ErrNotFound, false},
		{registry.ErrDenied, false},
	} {
		got := verify.AsRefusal(test.err)
		Equal(t, "refusal for "+test.err.Error(), exitcode.IsRefusal(got), test.refusal)
		Equal(t, "message", got.Error(), test.err.Error())
		Equal(t, "keeps its cause", errors.Is(got, test.err), true)
	}
	Equal(t, "the verdict on no error", verify.AsRefusal(nil), nil)
}
