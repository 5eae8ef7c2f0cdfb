//go:build integration

package main

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

// lifeCycle is a project's first two releases on one service.
type lifeCycle struct {
	*project
	registry *Proxy
	bucket   *Proxy // the registry, where that holds the store
	store    func(stage string) string
}

func newLifeCycle(t *testing.T, registry *Proxy) lifeCycle {
	p := newProject(t, `
tags: ['{{.Version}}', latest]
defaults: {go: {ldflags: '-s -w -X main.version={{.Version}}'}}
components: [{name: app, outputs: [image, binary]}, api]
attest:
  sbom: true
  provenance: true
  `+offlineSigning())
	p.write(Files{"docker/config.json": Logins(registry.Host, Robot, Password)})
	p = p.with("COSIGN_PASSWORD=", "DOCKER_CONFIG="+p.path("docker"))
	p.output("cosign", "generate-key-pair")
	store := func(stage string) string { return "oci://" + registry.Host + "/" + stage + "/store" }
	return lifeCycle{project: p, registry: registry, bucket: registry, store: store}
}

func (l lifeCycle) push(version string, more ...string) []string {
	args := []string{"build", "--push", "--registry", l.registry.Host + "/ci", "--store", l.store("ci")}
	return slices.Concat(args, []string{"--version", version}, more)
}

func (l lifeCycle) digest(reference string) string {
	return strings.TrimSpace(l.output("crane", "digest", l.registry.Host+"/"+reference))
}

func (l lifeCycle) live() {
	t := l.t
	l.run(l.push("v1.0.0")...)
	first := l.release().Components[0].Digest.String()
	Equal(t, "latest after the first push", l.digest("ci/app:latest"), first)

	l.registry.Set(nil)
	l.bucket.Set(nil)
	l.run(l.push("v1.0.0")...)
	Equal(t, "writes of a rerun", fmt.Sprint(l.registry.Requests(Writes), l.bucket.Requests(Writes)), "[] []")

	for _, platform := range []string{"linux/amd64", "linux/arm64"} {
		l.run(l.push("v1.1.0", "--shard", "--platform", platform)...)
	}
	Equal(t, "latest before the shards are joined", l.digest("ci/app:latest"), first)
	l.run("publish", "--wait=0s", "--version", "v1.1.0", "--store", l.store("ci"))
	second := l.release().Components[0].Digest.String()
	l.run(l.push("v1.0.0")...)
	Equal(t, "latest after a late rerun", l.digest("ci/app:latest"), second)
	waited := l.run("wait", "latest-ci.txt", "--timeout=1s", "--store", l.store("ci"))
	Equal(t, "what a consumer gets", waited.stdout, "v1.1.0\n")

	l.run("promote", "v1.1.0", "--store", l.store("ci"), "--to", l.registry.Host+"/prod", "--to-store", l.store("prod"))
	Equal(t, "latest after the promotion", l.digest("prod/app:latest"), second)
	l.checkWhole("v1.1.0", "--store", l.store("prod"))
}

// retire adds two builds without git tags, and prunes the first. Then it yanks the second build, and the second
// release.
func (l lifeCycle) retire() {
	t := l.t
	inStore := func(args ...string) string { return l.run(append(args, "--store", l.store("ci"))...).stdout }
	const old, newer = "v1.1.1", "v1.1.2"
	l.write(Files{".gitignore": "dist\ndocker\ncosign.*\n"})
	for _, version := range []string{old, newer} {
		l.commit() // the record then knows that the version has no git tag
		l.run(l.push(version)...)
	}
	Contains(t, inStore("diff", "v1.1.0", "latest-ci.txt"), newer)
	Contains(t, inStore("prune", "--keep-last=1", "--yes"), "deleted 1 of 4")
	Lacks(t, inStore("list"), old)
	Lacks(t, l.output("crane", "ls", l.registry.Host+"/ci/app"), old)
	inStore("verify", "--release", newer, "--key=cosign.pub", "--insecure-ignore-tlog")
	from := "docker://" + l.registry.Host + "/ci/app:" + newer
	l.output("skopeo", "copy", "--insecure-policy", "--all", "--src-tls-verify=false", from, "dir:"+t.TempDir())

	inStore("yank", newer, "--reason=bad", "--delete")
	inStore("yank", "v1.1.0", "--reason=bad")
	Equal(t, "latest after the yanks", l.digest("ci/app:latest"), l.digest("ci/app:v1.0.0"))
	Equal(t, "what a consumer gets", inStore("wait", "latest-ci.txt", "--timeout=1s"), "v1.0.0\n")
}

// checkAttested has cosign verify the second release at a stage.
func (l lifeCycle) checkAttested(stage string) {
	app := l.registry.Host + "/" + stage + "/app:v1.1.0"
	for _, verb := range [][]string{{"verify"}, {"verify-attestation", "--type=slsaprovenance1"}} {
		args := slices.Concat(verb, []string{app, "--key", "cosign.pub", "--insecure-ignore-tlog=true"})
		Eventually(l.t, func() error { return l.command("cosign", args...).Run() }) // a listing may lag
	}
	Contains(l.t, l.run("verify", app).stdout, "cyclonedx+json", "in-toto+json")
}

func TestLifeCycleOnHostedRegistries(t *testing.T) {
	t.Parallel()
	for _, service := range []Service{Quay, DockerHub, GHCR, Harbor, ECR, ArtifactRegistry} {
		t.Run(service.Name, func(t *testing.T) {
			t.Parallel()
			l := newLifeCycle(t, service.Start(t, NewRegistry(t)))
			l.live()
			if service.Name == GHCR.Name { // whose 429 below "prod" stops cosign itself
				l.checkAttested("ci")
			} else {
				l.checkAttested("prod")
			}
		})
	}
}

// cosign 3 signs with a media type that these lists lack, unless it is told to use its older form.
func TestLifeCycleOnRegistriesWithAListOfTypes(t *testing.T) {
	t.Parallel()
	for _, service := range []Service{GitLabRegistry, OldQuay} {
		t.Run(service.Name, func(t *testing.T) {
			t.Parallel()
			l := newLifeCycle(t, service.Start(t, NewRegistry(t)))
			config := strings.Replace(l.read("build.yaml"), "args: [", "args: [--new-bundle-format=false, ", 1)
			l.write(Files{"build.yaml": strings.Replace(config, "sbom: true", "sbom: [cyclonedx, spdx]", 1)})
			l.live()
			Contains(t, l.run("verify", l.registry.Host+"/prod/app:v1.1.0").stdout, "cyclonedx+json", "spdx+json")
			if service.Name == GitLabRegistry.Name {
				l.retire()
			}
		})
	}
}

func TestLifeCycleOnGitea(t *testing.T) {
	t.Parallel()
	l := newLifeCycle(t, NewProxy(t, Gitea(t)))
	l.live()
	l.checkAttested("prod")
	l.retire()
}

func TestLifeCycleOnS3LookAlikes(t *testing.T) {
	t.Parallel()
	amazon := Chain(ObjectLock, FailingCopies())
	for name, quirk := range map[string]Hook{"S3": amazon, "Ceph": Ceph, "no conditions": IgnoringConditions} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s3 := S3(t)
			l := newLifeCycle(t, NewProxy(t, NewRegistry(t).Host))
			l.bucket = Acting(t, s3.Host, quirk)
			query, environ := s3.Settings(l.bucket.Host, Secret)
			l.project = l.with(environ...)
			l.store = func(stage string) string { return "s3://releases/" + stage + query }
			l.live()
			if name == "S3" {
				l.retire()
			}
		})
	}
}

func TestLifeCycleUnderContentTrust(t *testing.T) {
	t.Parallel()
	l := newLifeCycle(t, Acting(t, NewRegistry(t).Host, append(Harbor.Quirks(), ContentTrust())...))
	stores := t.TempDir()
	l.store = func(stage string) string { return filepath.Join(stores, stage) }
	signed := l.read("build.yaml")
	for config, want := range map[string]string{
		"components: app":                   `that is content trust; set "attest.sign"`,
		signed + "\ngates: {run: ['true']}": "nothing is signed before it has passed the gates",
	} {
		l.write(Files{"build.yaml": config})
		Contains(t, l.exits(1, l.push("v0.1.0")...).stderr, want, "not signed by cosign", "nothing was published")
	}
	l.write(Files{"build.yaml": signed})
	l.live()
	l.checkAttested("prod")
}

func TestPromotionIntoContentTrust(t *testing.T) {
	t.Parallel()
	l := newLifeCycle(t, NewProxy(t, NewRegistry(t).Host))
	l.run(l.push("v1.0.0")...)
	trusting := Acting(t, NewRegistry(t).Host, ReferrersAPI(), ContentTrust())
	promote := []string{"promote", "v1.0.0", "--store", l.store("ci"), "--to", trusting.Host}

	stranger := &project{t: t, dir: t.TempDir(), env: l.env}
	Contains(t, stranger.run(promote...).stderr, "hides the SBOMs and provenance until they are signed")
	Contains(t, l.run(promote...).stderr, "app: signed its attachments")
	Lacks(t, stranger.run(promote...).stderr, "warning")
}

func TestPruneAndYankOnARegistryThatCannotDelete(t *testing.T) {
	t.Parallel()
	r := releaseRig{registry: RealRegistry(t, "REGISTRY_STORAGE_DELETE_ENABLED=false"), store: t.TempDir()}
	places := fmt.Sprintf("registry: %s\nstore: %s\nplatforms: linux/amd64", r.registry.Host, r.store)
	r.project = newProject(t, places+movingNames)
	builds := r.pushCommits(2)

	out := r.exits(3, "prune", "--keep-last=1", "--yes")
	Contains(t, out.stderr, builds[0], "405", "a later prune can finish")
	Contains(t, r.listed(), builds[0]+" pruning")
	Contains(t, r.exits(3, "yank", builds[1], "--reason=bad").stderr, "left behind", "app:latest")
	Equal(t, "the tag that cannot be removed", r.holder("latest"), builds[1])
}
