package main

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"go.yaml.in/yaml/v4"

	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

// gitLabRig is a project on GitLab, with the pipeline that init writes.
type gitLabRig struct {
	*project
	gitlab *GitLab
	store  string
	script string
}

func newGitLabRig(t *testing.T) gitLabRig {
	registry := GitLabRegistry.Start(t, NewRegistry(t))
	r := gitLabRig{gitlab: NewGitLab(t), store: "--store=oci://" + registry.Host + "/acme/tools/demo/releases"}
	r.project = emptyProject(t)
	r.write(Files{"go.mod": "module example.com/demo\n", "cmd/app/main.go": program("one"), ".gitignore": "dist"})
	r.run("init", "--workflow=gitlab")
	var pipeline map[string]struct{ Script []string }
	Check(t, yaml.Unmarshal([]byte(r.read(".gitlab-ci.yml")), &pipeline))
	r.script = strings.Join(pipeline["viaduct"].Script, "\n")
	r.write(Files{"build.yaml": `
forge: {url: "{{.Env.CI_PROJECT_URL}}", kind: gitlab}
platforms: linux/amd64
tags: ["{{.Version}}", latest]
attest: {sbom: spdx, provenance: true}
components: [{name: app, outputs: [image, bundle], image: {base: scratch}}]
assets: [{render: url.tmpl}]
`, "url.tmpl": `{{(bundle "app" "linux/amd64").URL}}`})
	r.project = r.with(
		"CI_SERVER_URL=http://"+r.gitlab.Proxy.Host, "CI_PROJECT_URL="+r.gitlab.URL, "CI_JOB_TOKEN="+JobToken,
		"CI_REGISTRY="+registry.Host, "CI_REGISTRY_IMAGE="+registry.Host+"/acme/tools/demo",
		"CI_REGISTRY_USER="+Robot, "CI_REGISTRY_PASSWORD="+Password, "TMPDIR="+t.TempDir(),
	)
	return r
}

func (r gitLabRig) release(tag string) {
	r.commit(tag)
	commit := r.head()
	r.gitlab.With(func(s *GitLabState) { s.Tags[tag] = commit })
	r.output("bash", "-ec", r.script)
}

// fetch downloads as a member of the project would.
func (r gitLabRig) fetch(address string) string {
	request := Must(http.NewRequestWithContext(r.t.Context(), http.MethodGet, address, nil))
	request.Header.Set("Private-Token", ReadToken)
	response := Must(http.DefaultClient.Do(request)) //nolint:bodyclose // it is closed below
	defer response.Body.Close()
	return string(Must(io.ReadAll(response.Body)))
}

func TestALifeCycleOnGitLab(t *testing.T) {
	t.Parallel()
	r := newGitLabRig(t)
	r.release("v1.0.0")
	r.release("v1.1.0")
	bundle := r.fetch(r.fetch(r.gitlab.URL + "/-/releases/v1.1.0/downloads/url"))
	Contains(t, r.fetch(r.gitlab.URL+"/-/releases/v1.1.0/downloads/SHA256SUMS"), Sum(bundle)+"  app_v1.1.0_linux_amd64")

	r.gitlab.Proxy.Set(nil)
	r.output("bash", "-ec", r.script)
	Equal(t, "uploads of a rerun", len(r.gitlab.Proxy.Requests("^PUT")), 0)

	host, _, _ := strings.Cut(strings.TrimPrefix(r.store, "--store=oci://"), "/")
	member := r.with("DOCKER_AUTH_CONFIG=" + Logins(host, Robot, Password))
	Contains(t, member.run("verify", "--release", "v1.1.0", r.store).stdout, "/-/releases/v1.1.0")
	member.run("yank", "v1.1.0", "--reason=bad", r.store)
	r.gitlab.With(func(s *GitLabState) {
		Equal(t, "the latest after a yank", s.ByDate()[0].Tag, "v1.0.0")
		Contains(t, s.Page("v1.1.0").Description, "withdrawn")
	})
	member.run("yank", "v1.1.0", "--undo", r.store)
	r.gitlab.With(func(s *GitLabState) { Equal(t, "the latest after an undo", s.ByDate()[0].Tag, "v1.1.0") })

	r.gitlab.With(func(s *GitLabState) { s.Packages = s.Packages[1:] })
	member.exits(3, "verify", "--release", "v1.0.0", r.store)
	member.run("yank", "v1.0.0", "--reason=bad", "--delete", r.store)
	r.gitlab.With(func(s *GitLabState) {
		Equal(t, "links after --delete", len(s.Page("v1.0.0").Assets.Links), 0)
		for _, p := range s.Packages {
			Equal(t, "a package that stays", p.Name, "release-v1.1.0")
		}
	})
	member.run("verify", "--release", "v1.1.0", r.store)
}

func TestWhatAPageCannotHaveIsFoundBeforeTheBuild(t *testing.T) {
	t.Parallel()
	for keys, want := range map[string]string{
		"forge: {url: 'https://gitlab.com/a/b', draft: true}":               "GitLab has no drafts",
		"forge: https://gitlab.com/a/b/c\nassets: {src: go.mod, name: a+b}": `GitLab takes no "+"`,
		"forge: https://github.com/a/b\nassets: empty":                      "empty is empty, and GitHub takes no",
		"forge: https://a.ghe.com/a/b\nassets: {render: empty}":             "empty is empty, and GitHub takes no",
	} {
		p := newProject(t, "components: app\n"+keys)
		p.write(Files{"empty": ""})
		p.commit("v1.0.0")
		Contains(t, p.exits(2, "plan").stderr, want)
	}
}

// GitHub's manual does not say whether a request without a tag gets 403 or 422 first.
func TestATokenThatPassesTheCheckAndCannotWrite(t *testing.T) {
	t.Parallel()
	r := newGitHubRig(t)
	r.github.Proxy.Set(On("^POST .*/releases$", func(w http.ResponseWriter, req *http.Request, next http.Handler) {
		if req.ContentLength <= int64(len("{}")) {
			w.WriteHeader(http.StatusUnprocessableEntity)
		} else {
			next.ServeHTTP(w, req)
		}
	}))
	r.tag("v1.0.0")
	for _, isPublic := range []bool{false, true} {
		if isPublic {
			r.github.Add(GitHubRelease{Tag: "v1.0.0"})
		}
		out := r.with("GITHUB_TOKEN="+ReadToken).exits(1, "build", "--push")
		Contains(t, out.stderr, "the token cannot write", "contents: write", "nothing was published")
		Equal(t, "a tag", r.registry.Digest("first:v1.0.0"), "")
	}
}

func TestTheActionInAContainerOfAnEnterprise(t *testing.T) {
	t.Parallel()
	p := newProject(t, `before: {run: [sh, -c, 'echo "$DOCKER_AUTH_CONFIG" > .git/seen']}
components: [{name: app, platforms: linux/amd64, outputs: binary}]`)
	p.commit("v1.0.0")
	job := p.with("GIT_TEST_ASSUME_DIFFERENT_OWNER=1", "GITHUB_SERVER_URL=https://acme.ghe.com")
	j := runAction(job, map[string]string{"login": "true"}).succeeded(t)
	Equal(t, "the version", j.outputs["version"], "v1.0.0")
	Contains(t, p.read(".git/seen"), `{"containers.acme.ghe.com":`)
}
