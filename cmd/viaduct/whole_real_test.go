//go:build integration

package main

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

// giteaRig releases the whole project to two registries, S3 and Gitea, each behind a proxy.
// Each trial has repositories and a prefix of its own.
type giteaRig struct {
	*project
	base          *project
	gitea, token  string
	first, second *Registry
	s3            Bucket
	proxies       []*Proxy // in that order, and then Gitea's
	trial         int
}

func newGiteaRig(t *testing.T, more string) *giteaRig {
	r := &giteaRig{gitea: Gitea(t), first: NewRegistry(t), second: NewRegistry(t), s3: S3(t)}
	for _, host := range []string{r.first.Host, r.second.Host, r.s3.Host, r.gitea} {
		r.proxies = append(r.proxies, NewProxy(t, host))
	}
	r.token = giteaToken(t, r.gitea)
	GiteaAPI(t, r.gitea, "POST", "orgs/ci/repos", `{"name": "demo", "private": true}`)
	r.base = wholeProject(t, "gitea", more)
	r.next()
	return r
}

func giteaToken(t *testing.T, gitea string) string {
	var token struct{ SHA1 string }
	answer := GiteaAPI(t, gitea, "POST", "users/"+Robot+"/tokens", `{"name": "t", "scopes": ["write:repository"]}`)
	Check(t, json.Unmarshal([]byte(answer), &token))
	return token.SHA1
}

func (r *giteaRig) next() {
	r.trial++
	query, environ := r.s3.Settings(r.proxies[2].Host, Secret)
	r.project = r.base.with(environ...).with(
		fmt.Sprint("FIRST=", r.proxies[0].Host, "/t", r.trial),
		fmt.Sprint("SECOND=", r.proxies[1].Host, "/t", r.trial),
		fmt.Sprint("STORE=s3://releases/t", r.trial, query),
		"FORGE=http://"+r.proxies[3].Host+"/ci/demo",
		"GITEA_TOKEN="+r.token,
		fmt.Sprint("TRIAL=t", r.trial),
		"COSIGN_PASSWORD=",
	)
}

func (r *giteaRig) tag(tag string) {
	r.commit()
	r.output("git", "tag", "-a", "-m", tag, tag)
	pushToGitea(r.project, r.gitea, "ci/demo", tag)
}

func pushToGitea(p *project, gitea, repository, tag string) {
	p.output("git", "push", "-q", "http://"+Robot+":"+Password+"@"+gitea+"/"+repository+".git", "main", tag)
	Eventually(p.t, func() error { // for a moment after its first push, it takes no release
		if strings.Contains(GiteaAPI(p.t, gitea, "GET", "repos/"+repository, ""), `"empty":true`) {
			return os.ErrNotExist
		}
		return nil
	})
}

type giteaPage struct {
	ID     int
	Tag    string `json:"tag_name"`
	Draft  bool
	Assets []struct{ Name, UUID string }
}

func (r *giteaRig) pages() (pages []giteaPage) {
	Check(r.t, json.Unmarshal([]byte(GiteaAPI(r.t, r.gitea, "GET", "repos/ci/demo/releases", "")), &pages))
	return pages
}

func (r *giteaRig) download(page giteaPage) Files {
	files := Files{}
	for _, a := range page.Assets {
		address := "http://" + r.gitea + "/attachments/" + a.UUID
		request := Must(http.NewRequestWithContext(r.t.Context(), http.MethodGet, address, nil))
		request.SetBasicAuth(Robot, Password)
		response, err := http.DefaultClient.Do(request)
		Check(r.t, err)
		files[a.Name] = string(Must(io.ReadAll(response.Body)))
		Check(r.t, response.Body.Close())
	}
	Equal(r.t, "files with a name of their own", len(files), len(page.Assets))
	return files
}

func TestAWholeReleaseWithRealClients(t *testing.T) {
	t.Parallel()
	r := newGiteaRig(t, "attest:\n  sbom: true\n  provenance: true\n  "+offlineSigning())
	r.output("cosign", "generate-key-pair")
	r.tag("v1.0.0+b1")
	r.run("build", "--push")
	app := r.release().Components[0].Digest.String()

	consumer := emptyProject(t)
	consumer.write(r.download(r.pages()[0]))
	Equal(t, "sound files", strings.Count(consumer.output("sha256sum", "-c", "SHA256SUMS"), ": OK"), wholeFiles)
	cosign := func(args ...string) {
		consumer.output("cosign", append(args, "--key", r.path("cosign.pub"), "--insecure-ignore-tlog=true")...)
	}
	cosign("verify-blob", "SHA256SUMS", "--bundle=SHA256SUMS.sigstore.json")
	checkChart := func(registry string) {
		Check(t, os.RemoveAll(consumer.path("demo")))
		chart := "oci://" + registry + "/charts/demo"
		consumer.output("helm", "pull", "--plain-http", "--untar", "--version=1.0.0+b1", chart)
		consumer.output("helm", "lint", "--strict", "demo")
		Contains(t, consumer.output("helm", "template", "demo"), `image: "`+registry+":v1.0.0_b1@"+app)
		Equal(t, "an ignored file", marker(consumer.dir, "demo/NOTES.md"), "")
		for _, signed := range []string{registry + ":v1.0.0_b1-debug", registry + "/charts/demo:1.0.0_b1"} {
			cosign("verify", signed)
		}
		Contains(t, r.run("verify", registry+":latest").stdout, "cyclonedx+json", "in-toto+json")
	}
	checkChart(r.proxies[0].Host + "/t1")
	checkChart(r.proxies[1].Host + "/t1")

	r.fail(nil)
	r.run("build", "--push")
	for _, proxy := range r.proxies {
		Equal(t, "writes of a rerun", fmt.Sprint(proxy.Requests(Writes)), "[]")
	}
	r.run("promote", "v1.0.0+b1", "--to", r.second.Host+"/prod", "--to-store", consumer.path("store"))
	checkChart(r.second.Host + "/prod")
	sums := consumer.path("store/v1.0.0+b1/SHA256SUMS")
	cosign("verify-blob", sums, "--bundle="+sums+".sigstore.json")

	r.tag("v1.0.1")
	Contains(t, r.with("GITEA_TOKEN=wrong").exits(1, "build", "--push").stderr, "the token cannot write")
}

// fail counts the requests to all four servers as one series.
func (r *giteaRig) fail(hook Hook) (requests *atomic.Int64) {
	requests = new(atomic.Int64)
	for _, proxy := range r.proxies {
		proxy.Set(func(_ int, w http.ResponseWriter, req *http.Request, next http.Handler) {
			if n := requests.Add(1); hook != nil {
				hook(int(n), w, req, next)
			} else {
				next.ServeHTTP(w, req)
			}
		})
	}
	return requests
}

// checkNothingNamesWhatIsMissing goes through the kinds of name, each of which needs all before it.
func (r *giteaRig) checkNothingNamesWhatIsMissing() {
	r.t.Helper()
	tagged := func(names ...string) (have []bool) {
		for _, registry := range []*Registry{r.first, r.second} {
			for _, name := range names {
				have = append(have, registry.Digest(fmt.Sprint("t", r.trial, name)) != "")
			}
		}
		return have
	}
	pages := r.pages()
	isPublic := len(pages) > 0 && !pages[0].Draft
	isFull := len(pages) == 1 && len(pages[0].Assets) == wholeFiles+otherFiles+1
	isMarked := r.try("marker", "show").code == 0
	kinds := [][]bool{
		{isFull},
		tagged(":v1.0.0", ":v1.0.0-debug"),
		tagged("/charts/demo:1.0.0"),
		tagged(":latest"),
		{isPublic},
		r.inTap(),
		{isMarked},
	}
	for i := 1; i < len(kinds); i++ {
		if slices.Contains(kinds[i], true) && slices.Contains(slices.Concat(kinds[:i]...), false) {
			r.t.Fatalf("trial %d has names out of order: %v", r.trial, kinds)
		}
	}
}

// A deb, an rpm, a derived file, a source archive and an install script.
const otherFiles = 5

// addEveryOtherOutput adds those files to the project, and a tap on Gitea in which each trial has a folder.
func (r *giteaRig) addEveryOtherOutput() {
	GiteaAPI(r.t, r.gitea, "POST", "orgs/ci/repos", `{"name": "tap", "private": true, "auto_init": true}`)
	const component = `components:
  - name: worker
    platforms: linux/amd64
    outputs: package
    go: {after: [{run: [sh, -c, 'echo signed >> "$0"', "{{.File}}"]}]}
    derive: [{of: binary, name: linux/amd64/worker.gz, run: [gzip]}]
`
	r.write(Files{"build.yaml": strings.Replace(r.read("build.yaml"), "components:\n", component, 1) + `
  - {name: src.tar.gz, source: true}
  - {name: install.sh, template: install, component: api}
about: {maintainer: "Acme <dev@example.com>"}
gitRepos:
  - url: http://` + r.proxies[3].Host + `/ci/tap
    tokenEnv: GITEA_TOKEN
    files:
      - {path: "{{.Env.TRIAL}}/api.rb", template: homebrew, component: api}
      - {path: "{{.Env.TRIAL}}/index.yaml", template: helm-index}
`})
}

func (r *giteaRig) inTap() (have []bool) {
	clone := r.t.TempDir()
	r.output("git", "clone", "-q", "--depth=1", "http://"+Robot+":"+Password+"@"+r.gitea+"/ci/tap", clone)
	for _, name := range []string{"api.rb", "index.yaml"} {
		have = append(have, marker(clone, fmt.Sprintf("t%d/%s", r.trial, name)) != "")
	}
	return have
}

func TestFaultInAWholeRelease(t *testing.T) {
	t.Parallel()
	r := newGiteaRig(t, "")
	r.addEveryOtherOutput()
	r.tag("v1.0.0")
	push := []string{"build", "--push", "--retry-for=0"}
	requests := r.fail(nil)
	r.run(push...)
	total := int(requests.Load())
	points := shuffled(total, 1)
	if !*everyFault {
		points = points[:8]
		for _, beforeTheEnd := range []int{3, 12, 14, 16, 20, 40, 70, 100, 130} { // where names move
			points = append(points, total-beforeTheEnd)
		}
	}
	kinds := slices.Sorted(maps.Keys(faults))
	for i, point := range points {
		GiteaAPI(t, r.gitea, "DELETE", fmt.Sprint("repos/ci/demo/releases/", r.pages()[0].ID), "")
		r.next()
		r.run("build")
		want := r.digests()
		r.fail(downFrom(point, faults[kinds[i%len(kinds)]]))
		r.try(push...)
		r.fail(nil)
		r.checkNothingNamesWhatIsMissing()
		r.run(push...)
		Equal(t, "digests after the rerun", r.digests(), want)
		Equal(t, "pages", len(r.pages()), 1)
		checkSums(t, r.download(r.pages()[0]), wholeFiles+otherFiles)
		Equal(t, "the files in the tap", fmt.Sprint(r.inTap()), "[true true]")
		r.checkWhole("v1.0.0")
	}
	t.Logf("%d of %d requests", len(points), total)
}
