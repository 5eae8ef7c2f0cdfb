//go:build integration

package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	. "github.com/viaduct-build/viaduct/internal/testenv"
)

func TestExamples(t *testing.T) {
	t.Parallel()
	registry := NewRegistry(t)
	registry.Push("distroless/static:nonroot", Image("linux/amd64", Entry{Name: "etc/passwd", Content: "nonroot", Mode: 0o644}))
	for name, file := range map[string]string{"nanoserver": "cmd.exe", "servercore": "netapi32.dll"} {
		index := Index()
		for _, build := range []string{"17763", "19042", "20348", "26100"} {
			platform := "windows/amd64:10.0." + build + ".1"
			index = Listing(index, platform, Image(platform, Entry{Name: "Files/Windows/System32/" + file, Content: PE("amd64")}))
		}
		registry.Push("windows/"+name+":all", index)
	}
	build := func(p *project, more ...string) *project {
		p.run(append([]string{"build", "--push", "--registry", registry.Host, "--mirror=gcr.io=" + registry.Host, "--mirror=registry.example.com=" + registry.Host}, more...)...)
		for _, c := range p.release().Components {
			p.run("verify", c.Pinned())
		}
		return p
	}

	p := build(example(t, "cluster-tool"), "--version", "1.30.0+abc")
	Equal(t, "marker", p.read("dist/markers/main/latest-ci.txt"), "https://storage.example.com/ci/1.30.0+abc\n")
	Contains(t, p.read("dist/1.30.0+abc/SHA256SUMS"), "images/dns-agent-arm64.tar.gz", "darwin/arm64/clusterctl", "windows/amd64/clusterctl.exe")

	p = example(t, "autoscaler")
	p.commit("scaler-1.31.0")
	build(p)
	Equal(t, "output", RunImage(t, "docker://"+registry.Host+"/scaler-s390x:1.31.0", "linux/s390x"), "scaler 1.31.0\n")

	p = example(t, "backup")
	for _, version := range []string{"v1.2.0", "v1.3.0-rc.1", "v1.1.5"} {
		build(p, "--version", version)
	}
	Equal(t, "latest", RunImage(t, "docker://"+registry.Host+"/backup:latest", "linux/arm64"), "backup v1.2.0 from "+registry.Host+"\n")

	p = build(example(t, "cloud-provider"), "--version", "v1.0.0")
	Equal(t, "output", RunImage(t, "docker://"+registry.Host+"/controller-manager:v1.0.0", "linux/arm64"), "controller-manager v1.0.0 42\n")
	manager := p.release().Components[1]
	Equal(t, "images in one index", len(manager.Images), 7)
	p.write(Files{"values.yaml": p.run("render", "values.tmpl").stdout})
	Contains(t, Output(t, p.command("helm", "template", "./chart", "--values", "values.yaml")), "image: "+manager.Reference()+"\n")

	p.write(Files{
		"overlay/pod.yaml":           "apiVersion: v1\nkind: Pod\nmetadata: {name: a}\nspec: {containers: [{name: a, image: node-manager}]}\n",
		"overlay/kustomization.yaml": "resources: [pod.yaml]\n" + p.run("render", "--format", "kustomize").stdout,
	})
	Contains(t, Output(t, p.command("kustomize", "build", "overlay")), "image: "+manager.Pinned()+"\n")
	p.write(Files{"images.env": p.run("render", "--format", "env").stdout})
	Equal(t, "the env file", Output(t, p.command("sh", "-c", ". ./images.env; echo $IMAGE_NODE_MANAGER")), manager.Reference()+"\n")
}

func TestLoad(t *testing.T) {
	t.Parallel()
	p := newProject(t, "tags: [a, b]\ncomponents: app").podman()
	p.run("build", "--load=podman")
	Equal(t, "platform", Output(t, p.command("podman", "image", "inspect", "--format={{.Os}}/{{.Architecture}}", "app:b")), host+"\n")
	p.write(Files{"build.yaml": "platforms: linux/s390x\ncomponents: app"})
	Contains(t, p.exits(2, "build", "--load=podman").stderr, "app has no image for this machine")
}

func TestAuditExampleAndFix(t *testing.T) {
	t.Parallel()
	registry := NewRegistry(t)
	p := example(t, "audit")
	out, err := p.command("sh", "run.sh", registry.Host).CombinedOutput()
	Contains(t, fmt.Sprint(string(out), err), "linux/arm64 since v1.2.0", "inferred", "agent-arm64:v0.9.0", "pinned away from linux/arm64", "exit status 3")

	mirror := "--mirror=registry.example.com=" + registry.Host
	p.write(Files{"stack/zoned.yaml": strings.ReplaceAll(pod("zoned", affinity(selectorTerm("zone", "In", "a")+","+selectorTerm("zone", "In", "b")), "migrate:v1.0.0"), "example.com", "registry.example.com")})
	fix := p.exits(3, "audit", "stack", mirror, "--fix")
	Contains(t, fix.stderr, "Deployment/operator has a gap in an image that it passes on")
	p.write(Files{
		"stack/fix.yaml": fix.stdout, "stack/kustomization.yaml": "resources: [shop.yaml, zoned.yaml]\npatches: [{path: fix.yaml}]\n",
		"accepted.yaml": "- {image: '*/agent', reason: runs on its own nodes}",
	})
	Contains(t, p.run("audit", "stack", mirror, "--ignore", "accepted.yaml").stdout, "Pod/zoned")
	Equal(t, "terms that were kept", strings.Count(Output(t, p.command("kustomize", "build", "stack")), "key: zone"), 2)
}

func TestAuditCharts(t *testing.T) {
	t.Parallel()
	s := newStack(t)
	repository := httptest.NewServer(http.FileServer(http.Dir(s.path("repo"))))
	defer repository.Close()
	for version, image := range map[string]string{"1.0.0": "narrow", "1.1.0": "liar", "1.2.0": "both", "2.0.0": "both"} {
		s.write(Files{
			"shop/Chart.yaml": "apiVersion: v2\nname: shop\nversion: " + version, "shop/values.yaml": "image: " + image,
			"shop/templates/pod.yaml": pod("web", "", `{{if semverCompare "<1.20" .Capabilities.KubeVersion.Version}}narrow{{else}}{{.Values.image}}{{end}}:1`),
		})
		Output(t, s.command("helm", "package", "shop", "--destination", "repo"))
		Output(t, s.command("helm", "push", "--plain-http", "repo/shop-"+version+".tgz", "oci://"+s.registry.Host+"/charts"))
	}
	Output(t, s.command("helm", "repo", "index", "repo"))
	s.write(Files{"mine.yaml": "image: deep"})
	Equal(t, "--values", s.audit(0, "--list", "shop", "--values", "mine.yaml").stdout, "example.com/deep:1\n")
	Equal(t, "--kube-version", s.audit(0, "--list", "repo/shop-2.0.0.tgz", "--kube-version", "1.19.0").stdout, "example.com/narrow:1\n")
	for _, chart := range []string{"oci://" + s.registry.Host + "/charts/shop:1.0.0", repository.URL + "/shop:1.0.0"} {
		Contains(t, s.audit(3, chart, "--suggest").stdout, "all images pass from chart version 1.2.0\n")
		Contains(t, s.audit(3, chart, "--suggest", "--set", "image=narrow").stdout, "no later chart version passes yet")
	}
}

func TestAuditPage(t *testing.T) {
	t.Parallel()
	s := newStack(t)
	s.write(Files{"pods.yaml": pod(`"<img src=x onerror=document.title=1>"`, "", "both:1") + pod("b", "", "narrow:1") + pod("c", "", "liar:1")})
	s.write(Files{"page.html": s.audit(3, "pods.yaml", "--format=html").stdout + `<script>
		const after = (id, value) => {
			field(id).value = value;
			field(id).dispatchEvent(new Event("input", {bubbles: true}));
			return rows.filter(row => row.offsetHeight > 0).length;
		};
		document.body.dataset.seen = [after("verdict", "missing mislabelled"), after("text", "LIAR"), after("platform", "linux/amd64"), document.images.length, document.title];
	</script>`})
	args := []string{
		"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-component-update", "--disable-sync",
		"--host-resolver-rules=MAP * ~NOTFOUND", "--user-data-dir=" + t.TempDir(), "--dump-dom", "file://" + s.path("page.html"),
	}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox")
	}
	Contains(t, Output(t, s.command("chromium", args...)), `data-seen="2,1,0,0,Platform audit"`)
}

func TestSmokeUnderEmulation(t *testing.T) {
	t.Parallel()
	registry := NewRegistry(t)
	file := func(name, from string) Entry { return Entry{Name: name, Content: string(Must(os.ReadFile(from)))} }
	base := registry.Push("libc:1", Index(
		Image("linux/amd64", Entry{Name: "lib64/ld-linux-x86-64.so.2", Link: "/usr/lib/ld.so"}, file("usr/lib/ld.so", "/lib64/ld-linux-x86-64.so.2"), file("usr/lib/libc.so.6", "/lib/x86_64-linux-gnu/libc.so.6")),
		Image("linux/arm64", file("lib/ld-linux-aarch64.so.1", "/usr/aarch64-linux-gnu/lib/ld-linux-aarch64.so.1"), file("lib/libc.so.6", "/usr/aarch64-linux-gnu/lib/libc.so.6"))))
	p := newProject(t, `
components:
  - {name: api, platforms: [linux/s390x, linux/arm/v7, darwin/arm64], outputs: binary, smoke: {expect: api unset}}
  - name: app
    go: {cgo: true}
    image: {base: `+base+`}
    smoke: {expect: 42}
    overrides: [{platforms: linux/arm64, go: {env: {CC: aarch64-linux-gnu-gcc}}}]`)
	p.write(Files{"cmd/app/main.go": cgoProgram})
	Contains(t, p.run("build").stderr, "not run: api darwin/arm64 (only Linux programs can be run)")
	Contains(t, fmt.Sprint(p.release().Smoke), "api linux/s390x", "app linux/arm64")
	Equal(t, "emulated runs", strings.Count(p.read("dist/release.json"), "under qemu-"), 3)
}

func TestSignatures(t *testing.T) {
	t.Parallel()
	registry, store := NewRegistry(t), t.TempDir()
	proxy := NewProxy(t, registry.Host)
	p := newProject(t, `
components: [{name: app, outputs: [image, binary]}]
attest:
  sbom: true
  provenance: true
  sign: {key: cosign.key, args: [--use-signing-config=false, --tlog-upload=false]}`).with("COSIGN_PASSWORD=" + password)
	push := []string{"build", "--push", "--registry", proxy.Host, "--store", store, "--version", "v1.0.0"}
	out := p.exits(1, push...).stderr
	Contains(t, out, "the key cosign.key cannot be used")
	Lacks(t, out, "compiling")

	Output(t, p.command("cosign", "generate-key-pair"))
	p.run(push...)
	var signedAfterTagging bool
	for _, request := range proxy.Requests("^PUT .*/manifests/") {
		signedAfterTagging = !strings.HasSuffix(request, "/v1.0.0")
	}
	Equal(t, "the tag is written last", signedAfterTagging, false)
	proxy.Set(nil)
	signature := marker(store, "v1.0.0/SHA256SUMS.sigstore.json")
	p.run(push...)
	Equal(t, "writes of a rerun", fmt.Sprint(proxy.Requests(Writes)), "[]")
	Equal(t, "the checksums' signature after a rerun", marker(store, "v1.0.0/SHA256SUMS.sigstore.json"), signature)

	p.run("promote", "v1.0.0", "--store", store, "--to", registry.Host+"/prod")
	offline := []string{"--key", "cosign.pub", "--insecure-ignore-tlog=true"}
	for _, subject := range p.release().Components[0].Subjects() {
		for _, repository := range []string{"/app@", "/prod/app@"} {
			Output(t, p.command("cosign", append([]string{"verify", registry.Host + repository + subject.Digest.String()}, offline...)...))
		}
	}
	Output(t, p.command("cosign", append([]string{"verify-blob", store + "/v1.0.0/SHA256SUMS", "--bundle", store + "/v1.0.0/SHA256SUMS.sigstore.json"}, offline...)...))
	Contains(t, p.run("verify", registry.Host+"/prod/app:v1.0.0").stdout, "has cyclonedx+json, dev.sigstore.bundle")
	Contains(t, Output(t, p.command("crane", "manifest", registry.Host+"/app:sha256-"+p.release().Components[0].Images[0].Digest.Hex)), "application/vnd.cyclonedx+json")
}

func TestWorkflowsPassActionlint(t *testing.T) {
	t.Parallel()
	cmd := Command(t, "actionlint", "-verbose", ".github/workflows/ci.yml", "examples/workflows/single-job.yml", "examples/workflows/matrix.yml")
	cmd.Dir = "../.."
	out, err := cmd.CombinedOutput()
	Contains(t, fmt.Sprint(string(out), err), "Found 0 errors in 3 files", "<nil>")
}
