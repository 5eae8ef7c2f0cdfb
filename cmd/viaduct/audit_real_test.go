//go:build integration

package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

func TestAuditExampleAndFix(t *testing.T) {
	t.Parallel()
	registry := NewRegistry(t)
	p := example(t, "audit")
	out, err := p.command("sh", "run.sh", registry.Host).CombinedOutput()
	Contains(t, string(out), "linux/arm64 since v1.2.0", "inferred", "agent-arm64:v0.9.0")
	Contains(t, string(out), "restricted to platforms other than linux/arm64")
	Contains(t, fmt.Sprint(err), "exit status 3")

	mirror := "--mirror=registry.example.com=" + registry.Host
	zones := affinity(selectorTerm("zone", "In", "a"), selectorTerm("zone", "In", "b"))
	zoned := pod("zoned", zones, "migrate:v1.0.0")
	p.write(Files{"stack/zoned.yaml": strings.ReplaceAll(zoned, "example.com", "registry.example.com")})
	fix := p.exits(3, "audit", "stack", mirror, "--fix")
	Contains(t, fix.stderr, "Deployment/operator has a gap in an inferred image")
	p.write(Files{
		"stack/fix.yaml":           fix.stdout,
		"stack/kustomization.yaml": "resources: [shop.yaml, zoned.yaml]\npatches: [{path: fix.yaml}]\n",
		"accepted.yaml":            "- {image: '*/agent', reason: runs on its own nodes}",
	})
	Contains(t, p.run("audit", "stack", mirror, "--ignore", "accepted.yaml").stdout, "Pod/zoned")
	Equal(t, "terms that were kept", strings.Count(p.output("kustomize", "build", "stack"), "key: zone"), 2)
}

func TestAuditCharts(t *testing.T) {
	t.Parallel()
	s := newStack(t)
	repository := httptest.NewServer(http.FileServer(http.Dir(s.path("repo"))))
	defer repository.Close()
	const byKubeVersion = `{{if semverCompare "<1.20" .Capabilities.KubeVersion.Version}}narrow` +
		`{{else}}{{.Values.image}}{{end}}:1`
	charts := "oci://" + s.registry.Host + "/charts"
	images := map[string]string{"1.0.0": "narrow", "1.1.0": "liar", "1.2.0": "both", "2.0.0": "both"}
	for version, image := range images {
		s.write(Files{
			"shop/Chart.yaml":         "apiVersion: v2\nname: shop\nversion: " + version,
			"shop/values.yaml":        "image: " + image,
			"shop/templates/pod.yaml": pod("web", "", byKubeVersion),
		})
		s.output("helm", "package", "shop", "--destination", "repo")
		s.output("helm", "push", "--plain-http", "repo/shop-"+version+".tgz", charts)
	}
	s.output("helm", "repo", "index", "repo")
	s.write(Files{"mine.yaml": "image: deep"})
	Equal(t, "--values", s.audit(0, "--list", "shop", "--values", "mine.yaml").stdout, "example.com/deep:1\n")
	out := s.audit(0, "--list", "repo/shop-2.0.0.tgz", "--kube-version", "1.19.0")
	Equal(t, "--kube-version", out.stdout, "example.com/narrow:1\n")
	for _, chart := range []string{charts + "/shop:1.0.0", repository.URL + "/shop:1.0.0"} {
		Contains(t, s.audit(3, chart, "--suggest").stdout, "all images pass from chart version 1.2.0\n")
		Contains(t, s.audit(3, chart, "--suggest", "--set", "image=narrow").stdout, "no later chart version passes yet")
	}

	s.write(Files{"flux.yaml": fmt.Sprintf(`apiVersion: source.toolkit.fluxcd.io/v1
kind: HelmRepository
metadata: {name: ours}
spec: {url: %s}
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: shop}
spec:
  chart: {spec: {chart: shop, version: 1.x, sourceRef: {kind: HelmRepository, name: ours}}}
  values: {image: deep}
`, repository.URL)})
	Equal(t, "a HelmRelease", s.audit(0, "--list", "--strict", "flux.yaml").stdout, "example.com/deep:1\n")
}

func TestAuditFixesAChart(t *testing.T) {
	t.Parallel()
	s := newStack(t)
	s.write(Files{
		"shop/Chart.yaml":  "apiVersion: v2\nname: shop\nversion: 1.0.0",
		"shop/values.yaml": "db:\n  image: narrow:1",
		"shop/templates/pod.yaml": pod(
			"'{{.Release.Name}}-db', namespace: '{{.Release.Namespace}}'", "", "{{.Values.db.image}}"),
	})
	Contains(t, s.audit(3, "shop", "--gaps").stdout, "shop/values.yaml:2 (db.image)")
	Contains(t, s.audit(3, "shop", "--fix").stderr, "set --release-name and --namespace")
	s.write(Files{
		"out/fix.yaml":           s.audit(3, "shop", "--fix", "--release-name=live", "--namespace=prod").stdout,
		"out/all.yaml":           s.output("helm", "template", "live", "shop", "--namespace=prod"),
		"out/kustomization.yaml": "resources: [all.yaml]\npatches: [{path: fix.yaml}]\n",
	})
	Equal(t, "once patched", s.verdicts(0, "out"), "prod/Pod/live-db=pinned ")
}

func TestAuditPage(t *testing.T) {
	t.Parallel()
	s := newStack(t)
	const markup = `"<img src=x onerror=document.title=1>"`
	s.write(Files{"pods.yaml": pod(markup, "", "both:1") + pod("b", "", "narrow:1") + pod("c", "", "liar:1")})
	s.write(Files{"page.html": s.audit(3, "pods.yaml", "--format=html").stdout + `<script>
		const after = (id, value) => {
			field(id).value = value;
			field(id).dispatchEvent(new Event("input", {bubbles: true}));
			return rows.filter(row => row.offsetHeight > 0).length;
		};
		document.body.dataset.seen = [
			after("verdict", "missing mislabelled"),
			after("text", "LIAR"),
			after("platform", "linux/amd64"),
			document.images.length,
			document.title,
		];
	</script>`})
	args := []string{
		"--headless",
		"--disable-gpu",
		"--disable-quic",
		"--no-first-run",
		"--disable-background-networking",
		"--disable-component-update",
		"--disable-sync",
		"--host-resolver-rules=MAP * ~NOTFOUND",
		"--user-data-dir=" + t.TempDir(),
		"--dump-dom", "file://" + s.path("page.html"),
	}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox")
	}
	Contains(t, s.output("chromium", args...), `data-seen="2,1,0,0,Platform audit"`)
}
