package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	memory "github.com/google/go-containerregistry/pkg/registry"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/santhosh-tekuri/jsonschema/v6"

	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

const (
	sbomType       = "application/vnd.cyclonedx+json"
	provenanceType = "application/vnd.in-toto+json"
)

// documents returns the documents that are attached to a manifest, by their type.
func documents(t *testing.T, ref string) map[string][]string {
	subject := Must(name.NewDigest(ref))
	found := map[string][]string{}
	for _, desc := range Must(Must(remote.Referrers(subject)).IndexManifest()).Manifests {
		artifact := Must(remote.Image(subject.Context().Digest(desc.Digest.String())))
		layer := Must(artifact.Layers())[0]
		var content json.RawMessage
		stream := Must(layer.Compressed())
		Check(t, json.NewDecoder(stream).Decode(&content))
		Check(t, stream.Close())
		kind := string(Must(layer.MediaType()))
		found[kind] = append(found[kind], string(content))
	}
	return found
}

func checkCycloneDX(t *testing.T, document string) {
	t.Helper()
	const site = "http://cyclonedx.org/schema/"
	parse := func(text string) any { return Must(jsonschema.UnmarshalJSON(strings.NewReader(text))) }
	module := strings.TrimSpace(Run(t, "go", "list", "-m", "-f", "{{.Dir}}", "github.com/CycloneDX/cyclonedx-go"))
	compiler := jsonschema.NewCompiler()
	for _, name := range []string{"bom-1.6", "spdx", "jsf-0.82"} {
		file := Must(filepath.Glob(filepath.Join(module, "schema", name+".schema*.json")))[0]
		source := string(Must(os.ReadFile(file)))
		Check(t, compiler.AddResource(site+name+".schema.json", parse(source)))
	}
	schema := Must(compiler.Compile(site + "bom-1.6.schema.json"))
	Check(t, schema.Validate(parse(document)))
}

// attestedProject has a program with a dependency. Its attested.yaml differs from build.yaml only in "attest".
func attestedProject(t *testing.T, base string) *project {
	config := "components: [{name: app, outputs: [image, binary], image: {base: " + base + "}}]\n"
	p := newProject(t, config)
	p.write(Files{
		"go.mod": `module example.com/demo

go 1.24

require example.com/dep v1.2.3

replace example.com/dep => ./dep
`,
		"dep/go.mod":      "module example.com/dep\n",
		"dep/dep.go":      "package dep\n",
		"cmd/app/deps.go": "package main\n\nimport _ \"example.com/dep\"\n",
		"attested.yaml":   config + "attest: {sbom: true, provenance: true}",
	})
	p.commit("v1.0.0")
	return p
}

func TestAttestations(t *testing.T) {
	t.Parallel()
	t.Run("fallback tag", func(t *testing.T) {
		t.Parallel()
		checkAttestations(t, NewRegistry(t), true)
	})
	t.Run("API", func(t *testing.T) {
		t.Parallel()
		checkAttestations(t, MemoryRegistry(t, memory.WithReferrersSupport(true)), false)
	})
}

func checkAttestations(t *testing.T, registry *Registry, wantFallback bool) {
	const (
		sbomFile       = "dist/attestations/app-arm64.cdx.json"
		provenanceFile = "dist/attestations/app.provenance.json"
	)
	proxy := NewProxy(t, registry.Host)
	store := t.TempDir()
	p := attestedProject(t, registry.Push("base:1", namedIndex("linux/amd64", "linux/arm64")))
	p.run("build")
	plain := p.release()
	push := []string{"build", "-f", "attested.yaml", "--push", "--registry", proxy.Host, "--store", store, "--reuse"}
	inCI := p.with(
		"GITHUB_RUN_ID=7",
		"GITHUB_SERVER_URL=https://ci.example.com",
		"GITHUB_REPOSITORY=acme/demo",
		"TOKEN="+password,
	)
	inCI.run(push...)
	release := p.release()
	c := release.Components[0]
	Equal(t, "changes to the content", len(release.Differences(plain)), 0)
	Equal(t, "the fallback tag is used", registry.Get("app:sha256-"+c.Digest.Hex) != nil, wantFallback)

	proxy.Set(nil)
	p.elsewhere().run(push...)
	Equal(t, "writes of a rerun", fmt.Sprint(proxy.Requests(Writes)), "[]")
	p.run("promote", "v1.0.0", "--store", store, "--to", registry.Host+"/prod")
	sbom := p.read(sbomFile)
	provenance := p.read(provenanceFile)
	for _, repository := range []string{registry.Host + "/app@", registry.Host + "/prod/app@"} {
		onImage := documents(t, repository+c.Images[1].Digest.String())
		Equal(t, "the SBOM", fmt.Sprint(onImage[sbomType]), "["+strings.TrimSpace(sbom)+"]")
		onIndex := documents(t, repository+c.Digest.String())
		Equal(t, "the provenance", fmt.Sprint(onIndex[provenanceType]), "["+provenance+"]")
	}
	verified := p.run("verify", registry.Host+"/prod/app:v1.0.0")
	Contains(t, verified.stdout, "ok; has in-toto+json", "ok; has cyclonedx+json")

	checkCycloneDX(t, sbom)
	checkCycloneDX(t, marker(store, "v1.0.0/linux/arm64/app.cdx.json"))
	goVersion := nonEmpty(t, "Go's version", release.Go.Version)
	Contains(t, sbom,
		"pkg:golang/example.com/dep@v1.2.3",
		"pkg:golang/stdlib@"+strings.TrimPrefix(goVersion, "go"),
		Must(named("linux/arm64").Digest()).Hex,
	)
	Contains(t, provenance,
		c.Digest.Hex,
		nonEmpty(t, "the commit", release.Commit),
		nonEmpty(t, "the config's hash", release.Config),
		goVersion,
		registry.Get("base:1").Digest.Hex,
		"https://ci.example.com/acme/demo/actions/runs/7/attempts/1",
	)
	Lacks(t, provenance+sbom, password)

	// A rerun that attests nothing keeps the record's documents, and leaves none of another run's in dist/.
	recorded := nonEmpty(t, "the record", marker(store, "v1.0.0/release.json"))
	p.run("build", "--push", "--registry", proxy.Host, "--store", store)
	Equal(t, "the record", marker(store, "v1.0.0/release.json"), recorded)
	Equal(t, "stale documents", len(Must(filepath.Glob(p.path("dist/attestations/*")))), 0)

	// A reused binary has the SBOM that it would have had, and provenance says that it was reused.
	fresh := p.elsewhere()
	fresh.run(append(push, "--version", "v1.1.0")...)
	p.run("build", "-f", "attested.yaml", "--version", "v1.1.0")
	Equal(t, "the SBOM", fresh.read(sbomFile), nonEmpty(t, "a full build's SBOM", p.read(sbomFile)))
	Contains(t, fresh.read(provenanceFile), layerOf(t, c.Images[0]).String())
}

func TestAReplacedReleaseLeavesNoDocument(t *testing.T) {
	t.Parallel()
	const config = "platforms: linux/arm64\ncomponents: [{name: app, outputs: [binary]}]"
	store := t.TempDir()
	push := []string{"build", "--push", "--store", store, "--version", "v1.0.0"}
	p := newProject(t, config+"\nattest: {sbom: true}")
	p.run(push...)
	sboms := filepath.Join(store, "v1.0.0/linux/arm64/*.cdx.json")
	Equal(t, "SBOMs at first", len(Must(filepath.Glob(sboms))), 1)
	p.write(Files{"build.yaml": config, "cmd/app/main.go": program("changed")})
	p.run(append(push, "--force")...)
	Equal(t, "SBOMs of the old program", len(Must(filepath.Glob(sboms))), 0)
}
