package testenv

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

// Cached gives the first answer to a request again for a while, whatever has been written since.
func Cached(pattern string, keep time.Duration) Hook {
	type answer struct {
		*httptest.ResponseRecorder
		at time.Time
	}
	var mu sync.Mutex
	answers := map[string]answer{}
	return On(pattern, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		mu.Lock()
		defer mu.Unlock()
		a := answers[r.URL.Path]
		if time.Since(a.at) > keep {
			a = answer{ResponseRecorder: httptest.NewRecorder(), at: time.Now()}
			next.ServeHTTP(a, r)
			answers[r.URL.Path] = a
		}
		maps.Copy(w.Header(), a.Header())
		w.WriteHeader(a.Code)
		_, _ = w.Write(a.Body.Bytes())
	})
}

// pushedManifest returns the manifest that a request writes, if it is such a request. The request can still be sent.
func pushedManifest(r *http.Request) (m v1.Manifest, desc v1.Descriptor, ok bool) {
	if r.Method != http.MethodPut || !strings.Contains(r.URL.Path, "/manifests/") {
		return m, desc, false
	}
	raw, err := io.ReadAll(r.Body)
	r.Body = io.NopCloser(bytes.NewReader(raw))
	if err != nil || json.Unmarshal(raw, &m) != nil {
		return m, desc, false
	}
	return m, v1.Descriptor{
		MediaType:    m.MediaType,
		Digest:       v1.Hash{Algorithm: "sha256", Hex: Sum(string(raw))},
		Size:         int64(len(raw)),
		ArtifactType: cmp.Or(m.ArtifactType, string(m.Config.MediaType)),
		Annotations:  m.Annotations,
	}, true
}

// ReferrersAPI gives a registry that endpoint.
func ReferrersAPI() Hook {
	var mu sync.Mutex
	lists := map[string]map[v1.Hash]v1.Descriptor{} // by the path that serves each
	return func(_ int, w http.ResponseWriter, r *http.Request, next http.Handler) {
		if strings.Contains(r.URL.Path, "/referrers/") {
			mu.Lock()
			defer mu.Unlock()
			index := v1.IndexManifest{SchemaVersion: 2, MediaType: types.OCIImageIndex}
			index.Manifests = slices.AppendSeq([]v1.Descriptor{}, maps.Values(lists[r.URL.Path]))
			w.Header().Set("Content-Type", string(types.OCIImageIndex))
			_ = json.NewEncoder(w).Encode(index)
			return
		}
		if m, desc, ok := pushedManifest(r); ok && m.Subject != nil {
			list := "/v2/" + repositoryOf(r) + "/referrers/" + m.Subject.Digest.String()
			mu.Lock()
			if lists[list] == nil {
				lists[list] = map[v1.Hash]v1.Descriptor{}
			}
			lists[list][desc.Digest] = desc
			mu.Unlock()
		}
		next.ServeHTTP(w, r)
	}
}

// Immutable refuses a second write to any tag that matches a pattern.
func Immutable(tags string, status int, code string) Hook {
	pattern := regexp.MustCompile(tags)
	var written sync.Map
	return On("^PUT .*/manifests/[^:]+$", func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if _, again := written.LoadOrStore(r.URL.Path, true); again && pattern.MatchString(path.Base(r.URL.Path)) {
			refuse(w, status, code, "the tag is immutable")
		} else {
			next.ServeHTTP(w, r)
		}
	})
}

// ContentTrust is Harbor's policy, by src/server/middleware/contenttrust and util.SkipPolicyChecking.
// A manifest with no signature is 412 to all but cosign. The signatures themselves can be read.
func ContentTrust() Hook {
	var open sync.Map // by digest
	return On("/manifests/", func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if m, desc, ok := pushedManifest(r); ok && m.Subject != nil && strings.Contains(m.ArtifactType, "sigstore") {
			open.Store(m.Subject.Digest.String(), true)
			open.Store(desc.Digest.String(), true)
		}
		if !reads(r) || strings.Contains(r.UserAgent(), "cosign") {
			next.ServeHTTP(w, r)
			return
		}
		answer := httptest.NewRecorder()
		next.ServeHTTP(answer, r)
		_, signed := open.Load(answer.Header().Get("Docker-Content-Digest"))
		if signed || answer.Code != http.StatusOK {
			next.ServeHTTP(w, r)
			return
		}
		refuse(w, http.StatusPreconditionFailed, "PROJECTPOLICYVIOLATION", "The image is not signed by cosign.")
	})
}

func refuse(w http.ResponseWriter, status int, code, message string) {
	http.Error(w, fmt.Sprintf(`{"errors":[{"code":%q,"message":%q}]}`, code, message), status)
}
