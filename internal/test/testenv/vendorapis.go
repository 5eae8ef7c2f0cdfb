package testenv

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
)

// GitHubUser is the one owner of packages that is a user. Any other is an organisation.
const GitHubUser = "octocat"

const hubToken = "hub-session"

// vendorAPI serves the parts of GitHub's and Docker Hub's APIs that delete.
func (s *StandIn) vendorAPI() http.Handler {
	const versions = "/{kind}/{owner}/packages/container/{package}/versions"
	gitHub, hub := http.NewServeMux(), http.NewServeMux()
	gitHub.HandleFunc("GET "+versions, s.withPackage(s.listVersions))
	gitHub.HandleFunc("DELETE "+versions+"/{id}", s.withPackage(s.deleteVersion))
	hub.HandleFunc("POST /v2/users/login", logInToHub)
	hub.HandleFunc("DELETE /v2/repositories/{rest...}", s.deleteHubTag)
	if s.rules == LikeDockerHub {
		return hub
	}
	return gitHub
}

type packageVersion struct {
	ID   int    `json:"id"`
	Name string `json:"name"`
}

type packageHandler = func(w http.ResponseWriter, r *http.Request, repository string, newestFirst []packageVersion)

func (s *StandIn) withPackage(handle packageHandler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		defer s.mu.Unlock()
		repository := r.PathValue("owner") + "/" + r.PathValue("package")
		var versions []packageVersion
		for name, m := range s.manifests {
			if digest, found := strings.CutPrefix(name, repository+"@"); found {
				versions = append(versions, packageVersion{ID: m.id, Name: digest})
			}
		}
		slices.SortFunc(versions, func(a, b packageVersion) int { return b.ID - a.ID })
		isUser := r.PathValue("owner") == GitHubUser
		switch {
		case r.Header.Get("Authorization") != "Bearer "+Password:
			http.Error(w, `{"message": "Bad credentials"}`, http.StatusUnauthorized)
		case len(versions) == 0, isUser != (r.PathValue("kind") == "users"):
			http.Error(w, `{"message": "Package not found."}`, http.StatusNotFound)
		default:
			handle(w, r, repository, versions)
		}
	}
}

func (*StandIn) listVersions(w http.ResponseWriter, r *http.Request, _ string, versions []packageVersion) {
	size, _ := strconv.Atoi(r.FormValue("per_page"))
	page, _ := strconv.Atoi(r.FormValue("page"))
	size = min(size, 100)
	start := min(max(page-1, 0)*size, len(versions))
	_ = json.NewEncoder(w).Encode(versions[start:min(start+size, len(versions))])
}

func (s *StandIn) deleteVersion(w http.ResponseWriter, r *http.Request, repository string, versions []packageVersion) {
	i := slices.IndexFunc(versions, func(v packageVersion) bool { return strconv.Itoa(v.ID) == r.PathValue("id") })
	if i < 0 {
		http.Error(w, `{"message": "Not Found"}`, http.StatusNotFound)
		return
	}
	name := repository + "@" + versions[i].Name
	if len(s.tagsOn(name)) > 0 && !s.hasTagBeside(repository, name) {
		http.Error(w, `{"message": "You cannot delete the last tagged version of a package."}`, http.StatusBadRequest)
		return
	}
	s.dropManifest(name)
	w.WriteHeader(http.StatusNoContent)
}

func (s *StandIn) hasTagBeside(repository, name string) bool {
	for tag, named := range s.tags {
		if strings.HasPrefix(tag, repository+":") && named != name {
			return true
		}
	}
	return false
}

func logInToHub(w http.ResponseWriter, r *http.Request) {
	var login struct{ Username, Password string }
	if json.NewDecoder(r.Body).Decode(&login) != nil || login.Username != Robot || login.Password != Password {
		http.Error(w, `{"detail": "Incorrect authentication credentials"}`, http.StatusUnauthorized)
		return
	}
	fmt.Fprintf(w, `{"token": %q}`, hubToken)
}

func (s *StandIn) deleteHubTag(w http.ResponseWriter, r *http.Request) {
	if r.Header.Get("Authorization") != "Bearer "+hubToken {
		http.Error(w, `{"detail": "unauthorized"}`, http.StatusUnauthorized)
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	repository, tag, _ := strings.Cut(strings.TrimSuffix(r.PathValue("rest"), "/"), "/tags/")
	s.dropTag(repository + ":" + tag)
	w.WriteHeader(http.StatusNoContent)
}

// hubAdmits hands out tokens that are their own scopes, and wants the scope "delete" for deleting a manifest.
// It reports false if it has answered the request.
func hubAdmits(w http.ResponseWriter, r *http.Request) bool {
	if r.URL.Path == "/token" {
		fmt.Fprintf(w, `{"token": "scopes,%s"}`, strings.Join(r.URL.Query()["scope"], ","))
		return false
	}
	challenge := `Bearer realm="http://` + r.Host + `/token",service="test"`
	scope := "repository:" + repositoryOf(r) + ":delete"
	token := r.Header.Get("Authorization")
	switch {
	case r.Method == http.MethodDelete && strings.Contains(r.URL.Path, "/manifests/") &&
		!strings.Contains(token, scope):
		challenge += `,scope="` + scope + `",error="insufficient_scope"`
	case strings.HasPrefix(token, "Bearer "):
		return true
	}
	w.Header().Set("WWW-Authenticate", challenge)
	refuse(w, http.StatusUnauthorized, "UNAUTHORIZED", "authentication required")
	return false
}
