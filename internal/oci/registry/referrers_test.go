package registry_test

import (
	"fmt"
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/google/go-containerregistry/pkg/v1/partial"
	"github.com/google/go-containerregistry/pkg/v1/static"

	"github.com/viaduct-build/viaduct/internal/oci/registry"
	"github.com/viaduct-build/viaduct/internal/test/fixture"
	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

// attach pushes an image, looks at its referrers, and attaches a note to it.
func attach(t *testing.T, repo registry.Repository, note string) (registry.Manifest, error) {
	image := Must(registry.Push(t.Context(), repo, Shell("linux/amd64")))
	Must(repo.Referrers(t.Context(), image.Digest))
	blob := static.NewLayer([]byte(note), "text/plain")
	Check(t, repo.PutBlob(t.Context(), blob))
	m := Must(registry.Artifact("text/plain", *Must(partial.Descriptor(blob)), new(image.Descriptor()), nil))
	return image, registry.Attach(t.Context(), repo, m)
}

func TestAttachmentsAreFoundAtOnce(t *testing.T) {
	page := func(w http.ResponseWriter, _ *http.Request, _ http.Handler) { fmt.Fprint(w, "<html></html>") }
	seeOther := func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
		http.Redirect(w, r, "/page", http.StatusSeeOther)
	}
	for name, quirks := range map[string][]Hook{
		"the API":       {ReferrersAPI()},
		"a cached API":  {Cached("/referrers/", time.Hour), ReferrersAPI()},
		"303 to a page": {On("/referrers/", seeOther), On("/page", page)},
		"a page":        {On("/referrers/", page)},
		"429":           {Refuse("/referrers/", 429, "TOOMANYREQUESTS")},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			proxy := Acting(t, NewRegistry(t).Host, quirks...)
			open := func(repository string) registry.Repository {
				return Must(fixture.Client(t).Repository(proxy.Host + "/" + repository))
			}
			repo := open("app")
			image := Must(attach(t, repo, "first"))
			Must(attach(t, repo, "second"))
			copied := open("copy")
			Check(t, registry.CopyAttachments(t.Context(), repo, copied, image.Digest))
			Equal(t, "what another run finds", len(Must(open("app").Referrers(t.Context(), image.Digest))), 2)
			Equal(t, "in a copy", len(Must(copied.Referrers(t.Context(), image.Digest))), 2)
			Equal(t, "the fallback tag is used", len(proxy.Requests("^PUT .*/sha256-")) > 0, name != "the API")
			Equal(t, "visits to the page", len(proxy.Requests("/page")), 0)
		})
	}
}

func TestOneRateLimitDoesNotHideTheAPI(t *testing.T) {
	proxy := Acting(t, NewRegistry(t).Host, ReferrersAPI())
	image := Must(attach(t, Must(fixture.Client(t).Repository(proxy.Host+"/app")), "note"))
	proxy.Set(func(_ int, w http.ResponseWriter, r *http.Request, next http.Handler) {
		if len(proxy.Requests("/referrers/")) == 1 {
			w.WriteHeader(http.StatusTooManyRequests)
		} else {
			next.ServeHTTP(w, r)
		}
	})
	found := Must(Must(fixture.Client(t).Repository(proxy.Host+"/app")).Referrers(t.Context(), image.Digest))
	Equal(t, "attachments", len(found), 1)
}

func TestTheAPIIsAskedAgainWhenItSays(t *testing.T) {
	t.Parallel()
	proxy := Acting(t, NewRegistry(t).Host, ReferrersAPI())
	image := Must(attach(t, Must(fixture.Client(t).Repository(proxy.Host+"/app")), "note"))
	reopens := sync.OnceValue(func() time.Time { return time.Now().Add(2 * time.Second) })
	proxy.Set(On("/referrers/", func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if time.Until(reopens()) <= 0 {
			next.ServeHTTP(w, r)
			return
		}
		w.Header().Set("Retry-After", "2")
		w.WriteHeader(http.StatusTooManyRequests)
	}))
	found := Must(Must(fixture.Client(t).Repository(proxy.Host+"/app")).Referrers(t.Context(), image.Digest))
	Equal(t, "attachments", len(found), 1)
}

func TestAnAttachmentThatIsSwallowed(t *testing.T) {
	server := NewRegistry(t)
	server.Push("app:v1", Shell("linux/amd64"))
	swallow := func(w http.ResponseWriter, _ *http.Request, _ http.Handler) { w.WriteHeader(http.StatusCreated) }
	proxy := Acting(t, server.Host, On("^PUT .*/manifests/", swallow))
	_, err := attach(t, Must(fixture.Client(t).Repository(proxy.Host+"/app")), "note")
	Contains(t, fmt.Sprint(err), "accepted an attachment")
}
