package registry_test

import (
	"errors"
	"fmt"
	"path/filepath"
	"testing"

	"github.com/viaduct-build/viaduct/internal/oci/registry"
	"github.com/viaduct-build/viaduct/internal/test/fixture"
	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

func clientOf(t *testing.T, host, user, password string) *registry.Client {
	dir := t.TempDir()
	Write(t, dir, Files{"auth.json": Logins(host, user, password)})
	keychain := registry.NewKeychain(filepath.Join(dir, "auth.json"))
	return Must(registry.New(registry.Options{Keychain: keychain, Cache: fixture.Cache(t)}))
}

func TestARepositoryThatDoesNotExistYet(t *testing.T) {
	for _, service := range []Service{Quay, DockerHub} {
		proxy := service.Start(t, NewRegistry(t))
		name := proxy.Host + "/ci/app"
		robot := clientOf(t, proxy.Host, Robot, Password)

		_, err := Must(robot.Repository(name)).Digest(t.Context(), "v1")
		Equal(t, service.Name+": hidden from a reader", errors.Is(err, registry.ErrHidden), true)
		Equal(t, "a reader's tokens with push scope", len(proxy.Requests("push")), 0)

		_, err = Must(robot.Destination(name)).Digest(t.Context(), "v1")
		Equal(t, service.Name+": absent to a writer", errors.Is(err, registry.ErrNotFound), true)

		_, err = Must(clientOf(t, proxy.Host, Robot, "wrong").Destination(name)).Digest(t.Context(), "v1")
		Equal(t, "a wrong password is denied", errors.Is(err, registry.ErrDenied), true)
		Equal(t, "it passes for a missing repository", errors.Is(err, registry.ErrHidden), false)
	}
}

func TestADestinationCanBeReadWithoutPushScope(t *testing.T) {
	server := NewRegistry(t)
	server.Push("app:v1", Shell("linux/amd64"))
	proxy := Acting(t, server.Host, Refuse("^GET /token.*push", 403, "DENIED"), Tokens(HideNothing))
	repo := Must(clientOf(t, proxy.Host, Reader, Password).Destination(proxy.Host + "/app"))
	Equal(t, "the tag", Must(repo.Digest(t.Context(), "v1")).String(), server.Digest("app:v1"))
	Contains(t, fmt.Sprint(repo.CheckPush(t.Context())), "access denied (403")
}

func TestCheckPushCancelsItsUpload(t *testing.T) {
	proxy := NewProxy(t, NewRegistry(t).Host)
	Check(t, Must(fixture.Client(t).Destination(proxy.Host+"/app")).CheckPush(t.Context()))
	Equal(t, "uploads opened", len(proxy.Requests("^POST .*/uploads/")), 1)
	Equal(t, "uploads cancelled", len(proxy.Requests("^DELETE .*/uploads/.")), 1)
}

func TestUntag(t *testing.T) {
	server := NewRegistry(t)
	proxy := NewProxy(t, server.Host)
	repo := Must(fixture.Client(t).Destination(proxy.Host + "/app"))
	server.Push("app:v1", Shell("linux/amd64"))

	proxy.Set(Refuse("^DELETE ", 405, "UNSUPPORTED"))
	Equal(t, "where it cannot", errors.Is(repo.Untag(t.Context(), "v1"), errors.ErrUnsupported), true)
	proxy.Set(nil)
	for range 2 {
		Check(t, repo.Untag(t.Context(), "v1"))
	}
	Equal(t, "the tag", server.Digest("app:v1"), "")
}
