//go:build integration

package main

import (
	"testing"

	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

func TestExamples(t *testing.T) {
	t.Parallel()
	registry := NewRegistry(t)
	passwd := Entry{Name: "etc/passwd", Content: "nonroot", Mode: 0o644}
	registry.Push("distroless/static:nonroot", Image("linux/amd64", passwd))
	for name, file := range map[string]string{"nanoserver": "cmd.exe", "servercore": "netapi32.dll"} {
		index := Index()
		for _, build := range []string{"17763", "19042", "20348", "26100"} {
			platform := "windows/amd64:10.0." + build + ".1"
			system := Entry{Name: "Files/Windows/System32/" + file, Content: PE("amd64")}
			index = Listing(index, platform, Image(platform, system))
		}
		registry.Push("windows/"+name+":all", index)
	}
	push := []string{
		"build", "--push", "--registry", registry.Host,
		"--mirror=gcr.io=" + registry.Host,
		"--mirror=registry.example.com=" + registry.Host,
	}
	runPushed := func(path, platform string) string { return RunImage(t, "docker://"+registry.Host+"/"+path, platform) }
	build := func(p *project, more ...string) *project {
		p.run(append(push, more...)...)
		for _, c := range p.release().Components {
			p.run("verify", c.Pinned())
		}
		return p
	}

	p := build(example(t, "cluster-tool"), "--version", "1.30.0+abc")
	Equal(t, "marker", p.read("dist/markers/main/latest-ci.txt"), "https://storage.example.com/ci/1.30.0+abc\n")
	sums := p.read("dist/1.30.0+abc/SHA256SUMS")
	Contains(t, sums, "images/dns-agent-arm64.tar.gz", "darwin/arm64/clusterctl", "windows/amd64/clusterctl.exe")
	p.output("sh", "-c", "cd dist/1.30.0+abc/linux/arm64 && xz -dc node-agent.xz | cmp - node-agent")

	p = example(t, "autoscaler")
	p.commit("scaler-1.31.0")
	build(p)
	Equal(t, "output", runPushed("scaler-s390x:1.31.0", "linux/s390x"), "scaler 1.31.0\n")

	p = example(t, "backup")
	for _, version := range []string{"v1.2.0", "v1.3.0-rc.1", "v1.1.5"} {
		build(p, "--version", version)
	}
	Equal(t, "latest", runPushed("backup:latest", "linux/arm64"), "backup v1.2.0 from "+registry.Host+"\n")

	p = build(example(t, "cloud-provider"), "--version", "v1.0.0")
	Equal(t, "output", runPushed("controller-manager:v1.0.0", "linux/arm64"), "controller-manager v1.0.0 42\n")
	Contains(t, p.read("dist/v1.0.0/SHA256SUMS"), "  credential-provider-windows-amd64.exe\n")
	manager := p.release().Components[1]
	Equal(t, "images in one index", len(manager.Images), 7)
	p.write(Files{"values.yaml": p.run("render", "values.tmpl").stdout})
	Contains(t, p.output("helm", "template", "./chart", "--values", "values.yaml"), "image: "+manager.Reference()+"\n")

	p.write(Files{
		"overlay/pod.yaml": `apiVersion: v1
kind: Pod
metadata: {name: a}
spec: {containers: [{name: a, image: node-manager}]}
`,
		"overlay/kustomization.yaml": "resources: [pod.yaml]\n" + p.run("render", "--format", "kustomize").stdout,
	})
	Contains(t, p.output("kustomize", "build", "overlay"), "image: "+manager.Pinned()+"\n")
	p.write(Files{"images.env": p.run("render", "--format", "env").stdout})
	sourced := p.output("sh", "-c", ". ./images.env; echo $IMAGE_NODE_MANAGER")
	Equal(t, "the env file", sourced, manager.Reference()+"\n")
}

func TestLoad(t *testing.T) {
	t.Parallel()
	p := newProject(t, "tags: [a, b]\ncomponents: app").podman()
	p.run("build", "--load=podman")
	platform := p.output("podman", "image", "inspect", "--format={{.Os}}/{{.Architecture}}", "app:b")
	Equal(t, "platform", platform, host+"\n")
	p.write(Files{"build.yaml": "platforms: linux/s390x\ncomponents: app"})
	Contains(t, p.exits(2, "build", "--load=podman").stderr, "app has no image for this machine")
}
