//go:build integration

package main

import (
	"debug/macho"
	"fmt"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

func TestCLibrariesComeWithTheirHeaders(t *testing.T) {
	t.Parallel()
	p := newProject(t, `
platforms: linux/`+runtime.GOARCH+`
defaults: {outputs: [binary, bundle], binary: {name: "{{.Name}}/libaa"}}
components:
  - {name: shared, go: {main: ./aa, cgo: true, flags: [-buildmode=c-shared], path: /libaa}}
  - {name: static, go: {main: ./aa, cgo: true, flags: [-buildmode, c-archive], path: /libaa}}`)
	p.write(Files{
		"aa/aa.go": "package main\n\nimport \"C\"\n\n" +
			"//export Answer\nfunc Answer() C.int { return 42 }\n\nfunc main() {}\n",
		"use/user.c": "#include <stdio.h>\n#include \"libaa.h\"\nint main() { printf(\"%d\", Answer()); }\n",
	})
	p.run("build")
	want := p.digests()
	for folder, library := range map[string]string{"shared": "libaa.so", "static": "libaa.a"} {
		dir := p.path("dist/dev/" + folder)
		p.output("gcc", "-I", dir, "-o", "user", "use/user.c", filepath.Join(dir, library), "-pthread")
		Equal(t, "the answer of "+library, p.output(p.path("user")), "42")
		bundle := p.read("dist/dev/" + folder + "_dev_linux_" + runtime.GOARCH + ".tar.gz")
		Contains(t, listing(t, bundle), library+"\n", "libaa.h\n")
	}
	p.run("build")
	Equal(t, "the files from the cache", p.digests(), want)
	p.run("build", "--no-cache")
	Equal(t, "the files of a new build", p.digests(), want)
}

func TestUniversalAndWasmPrograms(t *testing.T) {
	t.Parallel()
	p := newProject(t, `
platforms: [darwin/universal, darwin/arm64, wasip1/wasm]
components: [{name: app, outputs: binary}]`)
	p.run("build")
	joined := p.read("dist/dev/darwin/universal/app")
	fat := Must(macho.NewFatFile(strings.NewReader(joined)))
	Equal(t, "its CPUs", fmt.Sprint(fat.Arches[0].File.Cpu, fat.Arches[1].File.Cpu), "CpuAmd64 CpuArm64")
	half := joined[fat.Arches[1].Offset:][:fat.Arches[1].Size]
	Equal(t, "its arm64 half", Sum(half), Sum(p.read("dist/dev/darwin/arm64/app")))
	Equal(t, "the wasm program's start", p.read("dist/dev/wasip1/wasm/app.wasm")[:4], "\x00asm")
}

func TestContainerdNamesAnImportedArchive(t *testing.T) {
	t.Parallel()
	p := newProject(t, `
platforms: linux/`+runtime.GOARCH+`
components:
  - name: app
    outputs: archive
    image: {base: scratch}
    archive: {name: app.tar, image: "registry.example.com/team/app:{{.Version}}"}`)
	p.run("build", "--version", "v1.0.0+b1")
	ctr := []string{"--address", Containerd(t), "--namespace=k8s.io", "images"}
	p.output("ctr", append(ctr, "import", "--snapshotter=native", "dist/v1.0.0+b1/app.tar")...)
	names := p.output("ctr", append(ctr, "list", "--quiet")...)
	Equal(t, "its name", names, "registry.example.com/team/app:v1.0.0_b1\n")
}

func TestSyftAndCosignReadEverySBOM(t *testing.T) {
	t.Parallel()
	r := newReleaseRig(t, `
attest:
  sbom: [cyclonedx, spdx]
  `+strings.Replace(offlineSigning(), "{", "{files: all, ", 1)+`
components: [{name: app, outputs: [image, bundle, package], package: {formats: deb}, image: {base: scratch}}]`)
	r.project = r.with("COSIGN_PASSWORD=", "SYFT_CHECK_FOR_APP_UPDATE=false")
	r.output("cosign", "generate-key-pair")
	r.commit("v1.0.0")
	r.push()
	for _, name := range []string{"app_v1.0.0_linux_amd64.tar.gz", "app_1.0.0_amd64.deb"} {
		file := filepath.Join(r.store, "v1.0.0", name)
		r.cosignAccepts("verify-blob", file, "--bundle="+file+".sigstore.json")
		for _, format := range []string{".cdx.json", ".spdx.json"} {
			Contains(t, r.output("syft", "convert", "-q", file+format, "-o", "purls"), "pkg:golang/stdlib@")
		}
	}
	image := r.registry.Host + "/app@" + r.record("v1.0.0").Components[0].Images[0].Digest.String()
	for _, kind := range []string{"cyclonedx", "spdxjson"} {
		r.cosignAccepts("verify-attestation", "--type", kind, r.registry.Host+"/app:v1.0.0")
		r.cosignAccepts("verify-attestation", "--type", kind, image)
	}
	stored := marker(r.store, "v1.0.0/release.json")
	Lacks(t, r.run("build", "--push").stderr, "signed")
	Equal(t, "the record after a rerun", marker(r.store, "v1.0.0/release.json"), stored)
	verify := []string{"verify", "--release", "v1.0.0", "--key", "cosign.pub", "--insecure-ignore-tlog", "--json"}
	findings := r.run(verify...).stdout
	Equal(t, "checks of the deb, and of its signature", strings.Count(findings, `"name": "app_1.0.0_amd64.deb"`), 2)
}
