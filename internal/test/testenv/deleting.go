package testenv

import (
	"io"
	"log"
	"maps"
	"net/http"
	"net/http/httptest"
	"path"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
)

// Deleting names the rules by which a service deletes.
type Deleting string

// The rules.
const (
	// LikeDistribution deletes a manifest with its tags, and does not protect an index's children.
	LikeDistribution Deleting = "distribution"
	// NoDeletes is distribution as it comes, with deleting turned off.
	NoDeletes Deleting = "no deletes"
	// LikeGHCR deletes nothing. GitHub's API deletes a manifest with its tags.
	LikeGHCR Deleting = "GHCR"
	// LikeDockerHub wants the scope "delete", and refuses while a tag or an index names a manifest.
	// Its own API deletes tags.
	LikeDockerHub Deleting = "Docker Hub"
	// LikeHarbor deletes a manifest with its tags, accessories and unshared children, even when asked for one tag.
	LikeHarbor Deleting = "Harbor"
	// LikeQuay deletes a tag, and a manifest by removing its tags. It answers 404 for a manifest that has none.
	LikeQuay Deleting = "Quay"
	// LikeGitLab deletes only tags.
	LikeGitLab Deleting = "GitLab"
)

// StandIn is a registry in memory that deletes as a service does.
type StandIn struct {
	*Registry
	API string // the URL of the vendor's API, which is another server

	rules Deleting
	inner http.Handler

	mu        sync.Mutex
	manifests map[string]*standInManifest // by repository@digest
	tags      map[string]string           // from repository:tag to repository@digest
	pushes    int
}

type standInManifest struct {
	id       int
	children []string
	subject  string
}

// NewStandIn starts one. Only its vendor's API asks for a login, which is Robot's.
func NewStandIn(t testing.TB, rules Deleting) *StandIn {
	s := &StandIn{
		rules:     rules,
		inner:     registry.New(registry.Logger(log.New(io.Discard, "", 0))),
		manifests: map[string]*standInManifest{},
		tags:      map[string]string{},
	}
	server := httptest.NewServer(http.HandlerFunc(s.serve))
	api := httptest.NewServer(s.vendorAPI())
	t.Cleanup(server.Close)
	t.Cleanup(api.Close)
	s.Registry = &Registry{Host: server.Listener.Addr().String(), t: t}
	s.API = api.URL
	return s
}

// Contents returns every repository@digest and every repository:tag that the registry holds, in order.
func (s *StandIn) Contents() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	all := slices.AppendSeq(slices.Collect(maps.Keys(s.manifests)), maps.Keys(s.tags))
	slices.Sort(all)
	return all
}

// CollectGarbage deletes the manifests that no tag leads to, as Quay and GitLab do in time.
func (s *StandIn) CollectGarbage() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for before := -1; before != len(s.manifests); {
		before = len(s.manifests)
		for name, m := range s.manifests {
			if !s.isNamed(name) && s.manifests[m.subject] == nil {
				s.dropManifest(name)
			}
		}
	}
}

func (s *StandIn) serve(w http.ResponseWriter, r *http.Request) {
	if s.rules == LikeDockerHub && !hubAdmits(w, r) {
		return
	}
	if reads(r) || !strings.Contains(r.URL.Path, "/manifests/") {
		s.inner.ServeHTTP(w, r)
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if r.Method == http.MethodDelete {
		if status := s.delete(repositoryOf(r), path.Base(r.URL.Path)); status != http.StatusAccepted {
			refuse(w, status, "UNSUPPORTED", "refused")
			return
		}
		w.WriteHeader(http.StatusAccepted)
		return
	}
	s.put(w, r)
}

func (s *StandIn) put(w http.ResponseWriter, r *http.Request) {
	raw, _ := io.ReadAll(r.Body) // the registry refuses a manifest that is cut short
	r.Body = io.NopCloser(strings.NewReader(string(raw)))
	answer := httptest.NewRecorder()
	s.inner.ServeHTTP(answer, r)
	if answer.Code == http.StatusCreated {
		s.remember(repositoryOf(r), path.Base(r.URL.Path), string(raw))
	}
	maps.Copy(w.Header(), answer.Header())
	w.WriteHeader(answer.Code)
	_, _ = w.Write(answer.Body.Bytes())
}

func (s *StandIn) remember(repository, ref, raw string) {
	name := repository + "@sha256:" + Sum(raw)
	if !strings.Contains(ref, ":") {
		s.tags[repository+":"+ref] = name
	}
	index, err := v1.ParseIndexManifest(strings.NewReader(raw))
	if err != nil || s.manifests[name] != nil {
		return
	}
	s.pushes++
	m := &standInManifest{id: s.pushes}
	for _, child := range index.Manifests {
		m.children = append(m.children, repository+"@"+child.Digest.String())
	}
	if index.Subject != nil {
		m.subject = repository + "@" + index.Subject.Digest.String()
	}
	s.manifests[name] = m
}

// delete returns the status of the answer.
func (s *StandIn) delete(repository, ref string) int {
	isTag := !strings.Contains(ref, ":")
	name := repository + "@" + ref
	if isTag {
		name = s.tags[repository+":"+ref]
	}
	switch {
	case s.rules == NoDeletes, s.rules == LikeGHCR, s.rules == LikeGitLab && !isTag:
		return http.StatusMethodNotAllowed
	case isTag && (s.rules == LikeDistribution || s.rules == LikeDockerHub):
		return http.StatusBadRequest
	case s.manifests[name] == nil, s.rules == LikeQuay && len(s.tagsOn(name)) == 0:
		return http.StatusNotFound
	case s.rules == LikeDockerHub && s.isNamed(name):
		return http.StatusForbidden
	case s.rules == LikeHarbor && s.hasParent(name):
		return http.StatusPreconditionFailed
	case s.rules == LikeHarbor:
		s.dropFamily(name)
	case isTag:
		s.dropTag(repository + ":" + ref)
	case s.rules == LikeQuay:
		s.dropTagsOn(name)
	default:
		s.dropManifest(name)
	}
	return http.StatusAccepted
}

func (s *StandIn) tagsOn(name string) (tags []string) {
	for tag, named := range s.tags {
		if named == name {
			tags = append(tags, tag)
		}
	}
	return tags
}

func (s *StandIn) hasParent(name string) bool {
	for _, m := range s.manifests {
		if slices.Contains(m.children, name) {
			return true
		}
	}
	return false
}

func (s *StandIn) isNamed(name string) bool { return len(s.tagsOn(name)) > 0 || s.hasParent(name) }

func (s *StandIn) dropFamily(name string) {
	children := s.manifests[name].children
	s.dropManifest(name)
	for other, m := range s.manifests {
		if m.subject == name || slices.Contains(children, other) && !s.isNamed(other) {
			s.dropFamily(other)
		}
	}
}

func (s *StandIn) dropManifest(name string) {
	s.dropTagsOn(name)
	delete(s.manifests, name)
	s.dropInside(strings.Replace(name, "@", "/manifests/", 1))
}

func (s *StandIn) dropTagsOn(name string) {
	for _, tag := range s.tagsOn(name) {
		s.dropTag(tag)
	}
}

func (s *StandIn) dropTag(tag string) {
	delete(s.tags, tag)
	s.dropInside(strings.Replace(tag, ":", "/manifests/", 1))
}

func (s *StandIn) dropInside(rest string) {
	request := httptest.NewRequestWithContext(s.t.Context(), http.MethodDelete, "/v2/"+rest, nil)
	s.inner.ServeHTTP(httptest.NewRecorder(), request)
}
