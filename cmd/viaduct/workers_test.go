//go:build integration

package main

import (
	"bufio"
	"fmt"
	"os"
	"strings"
	"testing"

	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

func TestWorkerPool(t *testing.T) {
	t.Parallel()
	registry := NewRegistry(t)
	pki := NewPKI(t)
	plain := BuildKit(t, nil)
	secure := BuildKit(t, &pki)
	gone := "tcp://" + FreeAddress(t)
	tls := fmt.Sprintf("tls: {ca: %s, cert: %s, key: %s}", pki.CA, pki.Cert, pki.Key)
	p := newProject(t, "")
	base := registry.Push("base:1", Toolbox(t))
	p.write(Files{"Dockerfile": "FROM " + base + "\nARG N\nRUN [\"/bin/busybox\", \"sleep\"]\n"})
	configure := func(n int, workers ...string) {
		p.write(Files{"build.yaml": fmt.Sprintf(`
components: [{name: app, dockerfile: {args: {N: %d}}}]
buildkit: {workers: [%s]}`, n, strings.Join(workers, ", "))})
	}

	configure(1,
		"'"+gone+"'",
		fmt.Sprintf("{address: '%s', platforms: linux/amd64}", plain.Address),
		fmt.Sprintf("{address: '%s', platforms: linux/arm64, %s}", secure.Address, tls),
	)
	Contains(t, p.run("build").stderr,
		"worker "+gone+" is lost",
		"app linux/amd64: on "+plain.Address,
		"app linux/arm64: on "+secure.Address,
	)

	withoutCertificate := fmt.Sprintf("{address: '%s', tls: {ca: %s}}", secure.Address, pki.CA)
	configure(2, withoutCertificate, "'"+gone+"'")
	Contains(t, p.exits(1, "build").stderr, "no BuildKit worker is left", secure.Address+": ", gone+": ", "docker run")

	configure(3, "'"+plain.Address+"'", fmt.Sprintf("{address: '%s', %s}", secure.Address, tls))
	cmd := p.command("viaduct", "build")
	lines := bufio.NewScanner(Must(cmd.StderrPipe()))
	Check(t, cmd.Start())
	var log strings.Builder
	for lines.Scan() {
		fmt.Fprintln(&log, lines.Text())
		if strings.Count(log.String(), `"sleep"]`) == 2 {
			plain.Kill()
		}
	}
	if err := cmd.Wait(); err != nil {
		t.Fatal(err, &log)
	}
	Contains(t, log.String(), "worker "+plain.Address+" is lost")
	builds := strings.Count(log.String(), "on "+secure.Address)
	Equal(t, "builds on the idle worker, and then the moved one", builds, 2)
	p.run("verify", "oci:dist/oci:app", "--platform", "linux/amd64,linux/arm64")
}

func TestConnectionHelpers(t *testing.T) {
	t.Parallel()
	daemon := BuildKit(t, nil)
	bin := t.TempDir()
	// Stand-ins for docker and kubectl, which the helpers ask to run "buildctl dial-stdio" beside the daemon.
	dial := fmt.Sprintf(`#!/bin/sh
echo "$0 $*" >> %s/log
exec buildctl --addr %s dial-stdio
`, bin, daemon.Address)
	Write(t, bin, Files{"docker": dial, "kubectl": dial})
	p := newProject(t, "platforms: linux/amd64\ncomponents: [{name: app, dockerfile: .}]")
	p = p.with("PATH=" + bin + ":" + os.Getenv("PATH"))
	p.write(Files{"Dockerfile": "FROM scratch\nCOPY go.mod /\n"})
	p.with("BUILDKIT_HOST=docker-container://builder").run("build")
	p.with("BUILDKIT_HOST=kube-pod://builder-0?namespace=ci").run("build")
	Contains(t, marker(bin, "log"), "docker exec -i builder buildctl dial-stdio", "--namespace=ci")
}

func TestGoOnWorkers(t *testing.T) {
	t.Parallel()
	registry := NewRegistry(t)
	env := []string{
		"BUILDKIT_HOST=" + BuildKit(t, nil).Address,
		"TOOLCHAIN=" + registry.Push("toolchain:1", Toolchain(t)),
	}

	p := newProject(t, `
platforms: linux/arm64
components:
  - name: app
    go: {builder: '{{.Env.TOOLCHAIN}}', ldflags: '-X main.version={{.Env.V}}'}`).with(`V=it's "so"`)
	p.with("TOOLCHAIN=").run("build")
	here := p.digests()
	Contains(t, p.with(env...).run("build").stderr, "app linux/arm64: go build ./cmd/app")
	Equal(t, "digests from a worker", p.digests(), here)
	p.write(Files{"cmd/app/main.go": brokenProgram})
	Contains(t, p.with(env...).exits(1, "build").stderr, "app for linux/arm64", "undefined: missing")

	// A host with viaduct and the emulator, and no Go or C compiler.
	cgo := example(t, "cgo").with(env...).with(pathWith(t, "viaduct", "qemu-aarch64-static"))
	cgo.run("build")
	for _, arch := range []string{"amd64", "arm64"} {
		Equal(t, "output", RunImage(t, "oci:"+cgo.path("dist/oci:sum"), "linux/"+arch), "C says 42 on "+arch+"\n")
	}
}
