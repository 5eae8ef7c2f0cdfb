//go:build integration

package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/viaduct-build/viaduct/internal/sys/process"
	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

func TestATapAnInstallScriptAndNotesOnGitea(t *testing.T) {
	t.Parallel()
	gitea := Gitea(t)
	token := giteaToken(t, gitea)
	GiteaAPI(t, gitea, "POST", "orgs/ci/repos", `{"name": "demo"}`)
	GiteaAPI(t, gitea, "POST", "orgs/ci/repos", `{"name": "tap", "private": true, "auto_init": true}`)
	proxy := NewProxy(t, gitea)
	r := newReleaseRig(t, fmt.Sprintf(`
forge: {url: "http://%s/ci/demo", kind: gitea}
about: {description: A tool, maintainer: "Acme <dev@example.com>"}
components: [{name: app, outputs: [bundle, package], bundle: {wrapIn: top, programDir: bin}, package: {formats: apk}}]
charts: [chart]
assets: [{name: install.sh, template: install}]
gitRepos:
  - url: http://%s/ci/tap
    tokenEnv: TAP_TOKEN
    files: [{path: app.rb, template: homebrew}, {path: index.yaml, template: helm-index}]
`, gitea, proxy.Host))
	r.write(Files{"chart/Chart.yaml": "apiVersion: v2\nname: demo\nversion: 0.0.0\n"})
	r.project = r.with("GITEA_TOKEN="+token, "TAP_TOKEN="+token)
	r.output("git", "config", "--global", "credential.helper", "store")
	tag := func(tag, subject string) {
		r.change("file", subject, tag)
		pushToGitea(r.with("HOME="+t.TempDir()), gitea, "ci/demo", tag)
	}
	inTap := func(name string) string { return GiteaAPI(t, gitea, "GET", "repos/ci/tap/raw/"+name, "") }

	tag("v1.0.0", "mend `a_b` for @"+Robot+" at https://example.test/x <b>")
	Contains(t, r.with("TAP_TOKEN=").exits(1, "build", "--push").stderr, "TAP_TOKEN", "empty or not set")
	Contains(t, r.with("TAP_TOKEN=wrong").exits(1, "build", "--push").stderr, "Authentication failed")
	Equal(t, "pages without a login", strings.TrimSpace(GiteaAPI(t, gitea, "GET", "repos/ci/demo/releases", "")), "[]")

	var raced atomic.Bool
	proxy.Set(On("POST .*git-receive-pack", func(w http.ResponseWriter, req *http.Request, next http.Handler) {
		if !raced.Swap(true) {
			GiteaAPI(t, gitea, "POST", "repos/ci/tap/contents/theirs", `{"content": "a2VwdA=="}`)
		}
		next.ServeHTTP(w, req)
	}))
	out := r.with("GIT_TRACE=1", "GIT_TRACE_CURL=1").run("build", "--push", "--verbose")
	Contains(t, out.stderr, "has a new commit")
	Contains(t, inTap("theirs")+inTap("app.rb"), "kept", `version "1.0.0"`)
	Lacks(t, out.stderr+out.stdout, token)
	holders, _ := r.command("grep", "-rl", token, r.dir, r.store, process.Getenv(r.env, "HOME")).Output()
	Equal(t, "files that hold the token", string(holders), "")

	page := r.output("curl", "-fsS", "http://"+gitea+"/ci/demo/releases/tag/v1.0.0")
	Contains(t, page, "<code>a_b</code>", "<code>@"+Robot+"</code>", "<code>https://example.test/x</code>", "&lt;b&gt;")
	Lacks(t, page, `href="https://example.test/x`, `class="mention"`)
	checkConsumers(t, r, gitea, inTap("index.yaml"))

	tag("v1.1.0", "more")
	GiteaAPI(t, gitea, "POST", "repos/ci/tap/branch_protections", `{"rule_name": "main"}`)
	Contains(t, r.exits(1, "build", "--push").stderr, "protected branch")
	Equal(t, "the marker", r.marked(), "v1.0.0")
	GiteaAPI(t, gitea, "DELETE", "repos/ci/tap/branch_protections/main", "")
	r.push()
	r.output("git", "checkout", "-q", "v1.0.0")
	r.push()
	Contains(t, inTap("app.rb"), `version "1.1.0"`)
	r.run("verify", "--release", "v1.1.0")

	elsewhere := emptyProject(t).with("TAP_TOKEN=" + token)
	out = elsewhere.exits(3, "yank", "v1.1.0", "--reason=bad", "--store", r.store)
	Contains(t, out.stderr, "/ci/tap: git clone failed")
	r.run("yank", "v1.1.0")
	Contains(t, inTap("app.rb"), `version "1.0.0"`)
	Lacks(t, inTap("index.yaml"), "1.1.0")
}

// checkConsumers has the shell, Helm and Gitea's Alpine registry each take what v1.0.0 offers them.
func checkConsumers(t *testing.T, r releaseRig, gitea, index string) {
	user := emptyProject(t)
	user.output("curl", "-fsSLO", "http://"+gitea+"/ci/demo/releases/download/v1.0.0/install.sh")
	user.output("shellcheck", "install.sh")
	user.output("sh", "install.sh", "bin")
	Contains(t, string(Must(user.command(user.path("bin/app")).CombinedOutput())), "app unset")

	user.write(Files{"served/index.yaml": index})
	server := httptest.NewServer(http.FileServer(http.Dir(user.path("served"))))
	defer server.Close()
	user.output("helm", "pull", "demo", "--repo", server.URL)
	Equal(t, "the chart", Sum(user.read("demo-1.0.0.tgz")), Sum(marker(r.store, "v1.0.0/demo-1.0.0.tgz")))

	registry := "http://" + gitea + "/api/packages/ci/alpine/v3/main"
	apk := filepath.Join(r.store, "v1.0.0/app_1.0.0_x86_64.apk")
	user.output("curl", "-fsS", "-u", Robot+":"+Password, "-T", apk, registry)
	user.output("curl", "-fsSO", registry+"/x86_64/APKINDEX.tar.gz")
	Contains(t, user.output("tar", "-xzOf", "APKINDEX.tar.gz", "APKINDEX"), "P:app\nV:1.0.0\nA:x86_64\n", "T:A tool\n")
}
