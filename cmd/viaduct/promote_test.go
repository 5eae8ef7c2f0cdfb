package main

import (
	"testing"

	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

func TestPromote(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	c.run("build", "--push")
	production := NewRegistry(t)
	store := "oci://" + c.registry.Host + "/released"
	proxy := NewProxy(t, production.Host)
	promote := []string{"promote", "v1.0.0", "--store", c.store, "--to", proxy.Host + "/prod", "--to-store", store}
	user := c.bare()

	proxy.Set(Refuse("^PUT /v2/prod/api/manifests", 403, "DENIED"))
	user.exits(1, promote...)
	Equal(t, "a tag before the barrier", production.Digest("prod/app:v1.0.0"), "")
	proxy.Set(nil)
	promoted := decodeRelease(user.run(append(promote, "--json")...).stdout)
	Equal(t, "content", digestsOf(promoted), c.digests())
	Equal(t, "repository", promoted.Components[0].Repository, proxy.Host+"/prod/app")
	for _, tag := range []string{"app:v1.0.0", "api:latest", "app-arm64:v1.0.0"} {
		Equal(t, tag, production.Digest("prod/"+tag), mustDigest(t, c.registry, "ci/"+tag))
	}
	user.checkWhole("v1.0.0", "--store", store)
	user.run("promote", "v1.0.0", "--store", store, "--to", production.Host+"/images-only")

	local := c.elsewhere()
	local.run("build")
	out := local.exits(3, "promote", "v1.0.0", "--store", "dist", "--to", production.Host)
	Contains(t, out.stderr, "has not passed its gates")
	user.exits(3, "promote", "v9.0.0", "--store", c.store, "--to", production.Host)
	c.registry.Delete("ci/api", "manifests", c.release().Components[1].Images[0].Digest)
	out = user.exits(3, "promote", "v1.0.0", "--store", c.store, "--to", production.Host+"/other")
	Contains(t, out.stderr, "is missing")
	Equal(t, "a tag of a damaged release", production.Digest("other/app:v1.0.0"), "")
}

func TestPromoteMissesWhatWasAttached(t *testing.T) {
	t.Parallel()
	server := NewRegistry(t)
	proxy := Acting(t, server.Host, ReferrersAPI())
	store := t.TempDir()
	p := newProject(t, "platforms: linux/arm64\ncomponents: app\nattest: {sbom: true}")
	p.run("build", "--push", "--registry", proxy.Host+"/ci", "--store", store, "--version", "v1.0.0")
	promote := []string{"promote", "v1.0.0", "--store", store, "--to", server.Host + "/prod"}

	proxy.Set(Refuse("/referrers/", 429, "TOOMANYREQUESTS"))
	const lack = "app was released with an SBOM for linux/arm64"
	Contains(t, p.exits(3, promote...).stderr, lack, "--force")
	Equal(t, "the tag", server.Digest("prod/app:v1.0.0"), "")
	out := p.run(append(promote, "--force", "--json")...)
	Contains(t, out.stderr, "warning", lack)
	Lacks(t, out.stdout, `"attached"`)

	proxy.Set(nil)
	Equal(t, "SBOMs in the record", decodeRelease(p.run(append(promote, "--json")...).stdout).Attached.SBOMs, true)
}

func TestAPromotedMarkerNamesItsOwnStore(t *testing.T) {
	t.Parallel()
	const withAddress = `markers: [{name: url.txt, content: "https://ci.example.com/builds/{{.Version}}\n"}]`
	r := newReleaseRig(t, withAddress+movingNames)
	r.commit("v1.0.0")
	r.push()
	other := t.TempDir()
	promote := []string{"promote", "v1.0.0", "--to", r.registry.Host + "/prod", "--to-store", other}
	Contains(t, r.exits(3, promote...).stderr, "--to-url")
	Equal(t, "a tag after the refusal", r.registry.Digest("prod/app:v1.0.0"), "")
	r.run(append(promote, "--to-url", "https://dl.example.com/")...)
	Equal(t, "the marker", marker(other, "url.txt"), "https://dl.example.com/v1.0.0\n")
}
