package registry_test

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/viaduct-build/viaduct/internal/oci/registry"
	"github.com/viaduct-build/viaduct/internal/test/fixture"
	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

var deletingServices = []Deleting{LikeDistribution, LikeGHCR, LikeDockerHub, LikeHarbor, LikeQuay, LikeGitLab}

// deletingRig is a repository in which v1 and latest name one image, and v2 names another.
type deletingRig struct {
	*StandIn
	proxy, api *Proxy
	repo       *registry.Remote
	first      v1.Hash
}

func newDeletingRig(t *testing.T, rules Deleting) deletingRig {
	r := deletingRig{StandIn: NewStandIn(t, rules)}
	r.proxy = NewProxy(t, r.Host)
	r.api = NewProxy(t, strings.TrimPrefix(r.API, "http://"))
	dir := t.TempDir()
	Write(t, dir, Files{"auth.json": Logins(r.proxy.Host, Robot, Password)})
	keychain := registry.NewKeychain(filepath.Join(dir, "auth.json"))
	options := registry.Options{Keychain: keychain, Cache: fixture.Cache(t)}
	api := registry.VendorAPI{Registry: r.proxy.Host, URL: "http://" + r.api.Host}
	switch rules {
	case LikeGHCR:
		options.GitHub = api
	case LikeDockerHub:
		options.DockerHub = api
	}
	r.repo = Must(Must(registry.New(options)).Destination(r.proxy.Host + "/ci/app"))
	r.first = Must(Shell("linux/amd64").Digest())
	r.Push("ci/app:v1", Shell("linux/amd64"))
	r.Push("ci/app:latest", Shell("linux/amd64"))
	r.Push("ci/app:v2", Shell("linux/arm64"))
	return r
}

// left returns the tags, and how many manifests outlast a garbage collection.
func (r deletingRig) left() string {
	r.CollectGarbage()
	var tags []string
	for _, name := range r.Contents() {
		if tag, isTag := strings.CutPrefix(name, "ci/app:"); isTag {
			tags = append(tags, tag)
		}
	}
	return fmt.Sprint(tags, " on ", len(r.Contents())-len(tags))
}

func isUnsupported(t *testing.T, err error) {
	t.Helper()
	Equal(t, fmt.Sprintf("whether %v is a refusal to delete", err), errors.Is(err, errors.ErrUnsupported), true)
}

func TestRemoveTagLeavesTheManifestAndItsOtherTags(t *testing.T) {
	for _, rules := range deletingServices {
		r := newDeletingRig(t, rules)
		Check(t, r.repo.RemoveTag(t.Context(), "latest"))
		Check(t, r.repo.RemoveTag(t.Context(), "latest"))
		Equal(t, string(rules), r.left(), "[v1 v2] on 2")
		Equal(t, "v1", r.Digest("ci/app:v1"), r.first.String())
	}
}

func TestRemoveTagWritesNothingWhereNothingCanBeDeleted(t *testing.T) {
	r := newDeletingRig(t, NoDeletes)
	isUnsupported(t, r.repo.RemoveTag(t.Context(), "latest"))
	Equal(t, "manifests written", len(r.proxy.Requests("^PUT .*/manifests/")), 0)
}

func TestRemoveTagPutsBackATagThatItCannotRemove(t *testing.T) {
	r := newDeletingRig(t, LikeGHCR)
	r.api.Set(Refuse("^DELETE ", http.StatusForbidden, "DENIED"))
	isUnsupported(t, r.repo.RemoveTag(t.Context(), "latest"))
	Equal(t, "latest", r.Digest("ci/app:latest"), r.first.String())
}

func TestRemoveTagLeavesATagThatAnotherRunWrites(t *testing.T) {
	r := newDeletingRig(t, LikeHarbor) // where deleting the tag would take v2 along
	r.proxy.Set(On("^DELETE .*/sha256:", func(w http.ResponseWriter, request *http.Request, next http.Handler) {
		next.ServeHTTP(w, request)
		if r.Digest("ci/app:latest") == "" {
			r.Push("ci/app:latest", Shell("linux/arm64"))
		}
	}))
	Check(t, r.repo.RemoveTag(t.Context(), "latest"))
	Equal(t, "what is left", r.left(), "[latest v1 v2] on 2")
}

func TestEraseTakesAManifestWithItsTags(t *testing.T) {
	for _, rules := range deletingServices {
		r := newDeletingRig(t, rules)
		tags := []string{"latest", "v1", "v2"} // as if v2 had moved on since
		err := r.repo.Erase(t.Context(), r.first, tags)
		awaitsCollection := rules == LikeQuay || rules == LikeGitLab
		Equal(t, fmt.Sprint(rules, ": whether it is refused: ", err), err != nil, awaitsCollection)
		Equal(t, string(rules), r.left(), "[v2] on 1")
		Check(t, r.repo.Erase(t.Context(), r.first, tags))
	}
}

func TestEraseBelievesNoAnswer(t *testing.T) {
	r := newDeletingRig(t, LikeDistribution)
	r.proxy.Set(Refuse("^DELETE ", http.StatusNotFound, "MANIFEST_UNKNOWN"))
	err := r.repo.Erase(t.Context(), r.first, nil)
	isUnsupported(t, err)
	Contains(t, fmt.Sprint(err), "it still serves the manifest")
}

func TestEraseFindsAVersionOnALaterPageOfGitHubsList(t *testing.T) {
	r := newDeletingRig(t, LikeGHCR)
	for n := range 100 {
		filler := Must(registry.Artifact("filler", registry.EmptyJSON, nil, map[string]string{"n": fmt.Sprint(n)}))
		Check(t, r.repo.PutManifest(t.Context(), filler.Digest.String(), filler))
	}
	Check(t, r.repo.Erase(t.Context(), r.first, nil))
	Equal(t, "what is left", r.left(), "[v2] on 1")
}

func TestAVendorsAPICannotRedirectTheLogin(t *testing.T) {
	for _, rules := range []Deleting{LikeGHCR, LikeDockerHub} {
		r := newDeletingRig(t, rules)
		elsewhere := NewProxy(t, strings.TrimPrefix(r.API, "http://"))
		r.api.Set(On(".", func(w http.ResponseWriter, request *http.Request, _ http.Handler) {
			http.Redirect(w, request, "http://"+elsewhere.Host+request.RequestURI, http.StatusTemporaryRedirect)
		}))
		err := r.repo.Erase(t.Context(), r.first, []string{"v1"})
		isUnsupported(t, err)
		Lacks(t, fmt.Sprint(err), Password)
		Equal(t, "requests elsewhere", len(elsewhere.Requests(".")), 0)
	}
}

func TestUncachedDownloadsABlobThatTheCacheHas(t *testing.T) {
	proxy := NewProxy(t, MemoryRegistry(t).Host)
	repo := Must(fixture.Client(t).Destination(proxy.Host + "/app"))
	config := Must(registry.Push(t.Context(), repo, Shell("linux/amd64"))).Config
	via := fixture.Cache(t)
	read := func() error {
		blob, err := registry.Uncached(repo, via).Blob(t.Context(), config).Compressed()
		if err != nil {
			return err
		}
		return blob.Close()
	}
	Check(t, read())
	proxy.Set(On("^GET .*/blobs/", func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		_, _ = io.WriteString(w, strings.Repeat("x", int(config.Size)))
	}))
	Equal(t, "whether the blob is damaged", registry.IsDamaged(read()), true)
}
