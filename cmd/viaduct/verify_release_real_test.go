//go:build integration

package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/viaduct-build/viaduct/internal/forge"
	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

func TestVerifyReleaseWithItsPage(t *testing.T) {
	t.Parallel()
	gitea, registry := Gitea(t), NewRegistry(t)
	proxy := NewProxy(t, gitea)
	GiteaAPI(t, gitea, "POST", "orgs/ci/repos", `{"name": "demo", "private": true}`)
	store := "oci://" + registry.Host + "/store"
	token := "GITEA_TOKEN=" + giteaToken(t, gitea)
	p := wholeProject(t, "gitea", "platforms: linux/amd64").with(token,
		"FIRST="+registry.Host+"/first", "SECOND="+registry.Host+"/second",
		"STORE="+store, "FORGE=http://"+proxy.Host+"/ci/demo")
	p.commit("v1.0.0")
	pushToGitea(p, gitea, "ci/demo", "v1.0.0")
	p.run("build", "--push")

	// The record chose the forge, so a reader's token stays away, and the private page cannot be read.
	reader := emptyProject(t).with(token)
	Contains(t, reader.findings(1, "v1.0.0", "--store", store), "unreadable page v1.0.0")
	reader.with("GITHUB_SERVER_URL=http://"+proxy.Host).run("verify", "--release", "v1.0.0", "--store", store)

	p.write(Files{"deploy/a.yaml": "edited since"})
	proxy.Set(nil)
	out := p.run("verify", "--release", "v1.0.0", "--rebuild").stdout
	Contains(t, out, "  ok: 1 page, 7 files, 1 checksum list\n")
	Contains(t, out, "rebuild\n  ok: 2 indexes, 2 images, 2 charts, 14 files\n")
	Equal(t, "public downloads", len(proxy.Requests("^GET /ci/demo/releases/download/v1.0.0/")), 7)

	rig := giteaRig{project: p, gitea: gitea}
	proxy.Set(func(_ int, w http.ResponseWriter, r *http.Request, next http.Handler) {
		switch filepath.Base(r.URL.Path) {
		case "install.yaml", "SHA256SUMS":
			serveOther(w, r, next)
		default:
			next.ServeHTTP(w, r)
		}
	})
	page := fmt.Sprint("repos/ci/demo/releases/", rig.pages()[0].ID)
	var assets []forge.Asset
	Check(t, json.Unmarshal([]byte(GiteaAPI(t, gitea, "GET", page+"/assets", "")), &assets))
	made := slices.IndexFunc(assets, func(a forge.Asset) bool { return a.Name == "made.txt" })
	GiteaAPI(t, gitea, "DELETE", fmt.Sprint(page, "/assets/", assets[made].ID), "")
	Contains(t, p.findings(3, "v1.0.0"),
		"mismatch file install.yaml at http://", "mismatch checksum list SHA256SUMS at http://",
		"made.txt is missing")

	GiteaAPI(t, gitea, "PATCH", page, `{"draft": true}`)
	Contains(t, p.findings(3, "v1.0.0"), "mismatch page v1.0.0", "is a draft again")
}

func TestVerifyReleaseWithAKey(t *testing.T) {
	t.Parallel()
	registry, store := NewRegistry(t), t.TempDir()
	p := newProject(t, oneChart+`
registry: `+registry.Host+`
store: `+store+`
platforms: linux/amd64
components: [{name: app, outputs: [image, binary], go: {ldflags: -s -w}}]
`).with("COSIGN_PASSWORD=")
	p.write(chartFiles())
	p.output("cosign", "generate-key-pair")
	p.output("cosign", "generate-key-pair", "--output-key-prefix=other")
	p.run("build", "--push", "--version", "v0.9.0")
	p.write(Files{"build.yaml": p.read("build.yaml") + "attest:\n  provenance: true\n  " + offlineSigning()})
	p.run("build", "--push", "--version", "v1.0.0")
	const offline = "--insecure-ignore-tlog"

	out := p.run("verify", "--release", "v1.0.0", "--key=cosign.pub", offline).stdout
	Contains(t, out, "3 signatures, 2 signed provenance", "1 signature, 1 signed provenance")
	Lacks(t, out, "not checked")
	Equal(t, "signatures of an unsigned release",
		strings.Count(p.findings(3, "v0.9.0", "--key=cosign.pub", offline), "it is not signed"), 4)
	found := p.findings(3, "v1.0.0", "--key=other.pub", offline)
	Equal(t, "rejections of another key in\n"+found, strings.Count(found, "cosign rejects it"), 7)
	Lacks(t, p.findings(1, "v1.0.0", "--key=missing.pub", offline), "mismatch")

	registry.Push("app:sha256-"+p.release().Components[0].Images[0].Digest.Hex, Index())
	Contains(t, p.findings(3, "v1.0.0"), "mismatch signature app linux/amd64")
}

func TestVerifyReleaseWithAnIdentity(t *testing.T) {
	t.Parallel()
	fulcio, trustedRoot := TrustedFulcio(t)
	p := newProject(t, `
registry: `+NewRegistry(t).Host+`
platforms: linux/amd64
components: [{name: app, outputs: [image, binary], go: {ldflags: -s -w}}]
attest:
  sign:
    args: [--use-signing-config=false, --tlog-upload=false, --insecure-skip-verify, --fulcio-url=`+fulcio+`]`)
	p.with("SIGSTORE_ID_TOKEN="+Token("a@example.test")).run("build", "--push", "--version", "v1.0.0")
	p.write(Files{"root.json": trustedRoot})
	private := strings.Fields(`--trusted-root=root.json --insecure-ignore-tlog --insecure-ignore-sct
		--certificate-oidc-issuer=https://issuer.test`)
	Lacks(t, p.findings(0, "v1.0.0", append(private, "--certificate-identity-regexp=^a@")...), " signature ")
	found := p.findings(3, "v1.0.0", append(private, "--certificate-identity=b@example.test")...)
	Equal(t, "rejections of another identity in\n"+found, strings.Count(found, "cosign rejects it"), 3)
}

func TestVerifyReleaseWithCosign2(t *testing.T) {
	t.Parallel()
	bin := t.TempDir()
	Check(t, os.Symlink(Command(t, "cosign2").Path, filepath.Join(bin, "cosign")))
	p := newProject(t, `
registry: `+NewRegistry(t).Host+`
platforms: linux/amd64
components: [{name: app, outputs: [image, binary], go: {ldflags: -s -w}}]
attest: {provenance: true, sign: {key: cosign.key, args: [--tlog-upload=false]}}`)
	// cosign 2 asks for a trusted root even with a key, and goes on without one.
	p = p.with("COSIGN_PASSWORD=", "PATH="+bin+":"+os.Getenv("PATH"), "TUF_MIRROR=file://"+t.TempDir())
	p.output("cosign2", "generate-key-pair")
	p.output("cosign2", "generate-key-pair", "--output-key-prefix=other")
	p.run("build", "--push", "--version", "v1.0.0")
	Equal(t, "findings", p.findings(0, "v1.0.0", "--key=cosign.pub", "--insecure-ignore-tlog"), "")
	found := p.findings(3, "v1.0.0", "--key=other.pub", "--insecure-ignore-tlog")
	Equal(t, "rejections of another key in\n"+found, strings.Count(found, "cosign rejects it"), 5)
}
