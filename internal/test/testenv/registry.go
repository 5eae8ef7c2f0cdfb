package testenv

import (
	"errors"
	"net/http"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"
)

// Registry is a registry on loopback. Its methods go through a client that shares no code with Viaduct's.
type Registry struct {
	Host string
	t    testing.TB
}

func (r *Registry) ref(path string) name.Reference {
	return Must(name.ParseReference(r.Host + "/" + path))
}

// Push writes an image or an index, and returns its full reference.
func (r *Registry) Push(path string, content remote.Taggable) string {
	r.t.Helper()
	Check(r.t, remote.Push(r.ref(path), content))
	return r.Host + "/" + path
}

// Get returns what path names, or nil.
func (r *Registry) Get(path string) *remote.Descriptor {
	r.t.Helper()
	desc, err := remote.Get(r.ref(path))
	refusal, refused := errors.AsType[*transport.Error](err)
	if refused && refusal.StatusCode == http.StatusNotFound {
		return nil
	}
	Check(r.t, err)
	return desc
}

// Digest returns the digest that path names, or "".
func (r *Registry) Digest(path string) string {
	r.t.Helper()
	if desc := r.Get(path); desc != nil {
		return desc.Digest.String()
	}
	return ""
}

// Index returns the index that path must name.
func (r *Registry) Index(path string) v1.ImageIndex {
	r.t.Helper()
	index, err := remote.Index(r.ref(path))
	Check(r.t, err)
	return index
}

// Image returns the image of a platform, which path must offer.
func (r *Registry) Image(path, platform string) v1.Image {
	r.t.Helper()
	img, err := remote.Image(r.ref(path), remote.WithPlatform(*Must(v1.ParsePlatform(platform))))
	Check(r.t, err)
	return img
}

// Delete removes a manifest or a blob, as a clean-up job would. kind is "manifests" or "blobs".
func (r *Registry) Delete(repository, kind string, digest v1.Hash) {
	r.t.Helper()
	url := "http://" + r.Host + "/v2/" + repository + "/" + kind + "/" + digest.String()
	resp, err := http.DefaultClient.Do(Must(http.NewRequestWithContext(r.t.Context(), http.MethodDelete, url, nil)))
	Check(r.t, err)
	defer resp.Body.Close()
	Check(r.t, transport.CheckError(resp, http.StatusAccepted))
}
