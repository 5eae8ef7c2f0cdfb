package main

import (
	"fmt"
	"runtime"
	"testing"

	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

const host = "linux/" + runtime.GOARCH

func TestSmoke(t *testing.T) {
	t.Parallel()
	r := newFaultRig(t)
	r.write(Files{"cmd/app/main.go": `package main

import "os"

func main() {
	println("hello", os.Getenv("MODE"), os.Getenv("CI_SECRET"))
	for os.Args[1] == "hang" {
	}
	if os.Args[1] == "crash" {
		panic("broken")
	}
}
`})
	smoke := func(platforms, keys string) {
		r.write(Files{"build.yaml": fmt.Sprintf(`
platforms: [%s]
components: [{name: app, image: {env: {MODE: image}}, smoke: {%s}}]`, platforms, keys)})
	}
	for keys, says := range map[string]string{
		"args: crash":                "panic: broken",
		"args: hang, timeout: 300ms": "did not finish within 300ms",
		"args: ok, expect: goodbye":  `does not hold "goodbye"` + "\n  hello image\n",
	} {
		smoke(host, keys+", optional: true")
		out := r.with("CI_SECRET=leaked").exits(1, r.push("v1.0.0")...)
		Contains(t, out.stderr, "app for "+host+": the smoke test failed", says)
		Equal(t, "a tag", r.registry.Digest("t0/app:v1.0.0"), "")
	}

	bare := r.with(pathWith(t, "go")) // and no emulator
	smoke(host+", linux/s390x", "args: ok, expect: hello image")
	out := bare.exits(1, r.push("v1.0.0")...).stderr
	Contains(t, out, "needs qemu-s390x; install the package qemu-user-static")
	Lacks(t, out, "compiling")
	smoke(host+", linux/s390x", "args: ok, expect: hello image, optional: true")
	Contains(t, bare.run(r.push("v1.0.0", "--shard")...).stderr, "smoke tests that were not run: app linux/s390x")
	bare.run("build", "--version", "v1.0.0")
	out = bare.run("publish", "--registry", r.registry.Host).stderr
	Contains(t, out, "smoke tests that were not run: app linux/s390x (there is no emulator)")
	Equal(t, "the recorded result", r.release().Smoke[0].Note, "natively")
}

func TestOwnGates(t *testing.T) {
	t.Parallel()
	r := newFaultRig(t)
	r.write(Files{"scan.sh": `#!/bin/sh
echo "$1"
echo "$VIADUCT_REFERENCES" > seen
cp "$VIADUCT_RECORD" record
[ "$2" = hang ] && sleep 60
[ "$2" = pass ]
`})
	gate := func(keys string) { r.write(Files{"build.yaml": "components: [app, api]\ngates: [{" + keys + "}]"}) }
	for keys, says := range map[string]string{
		"run: [./scan.sh, '$(id); ::error::x', fail]": "scan.sh: $(id); ::error::x\n" +
			"the gate ./scan.sh failed: exit status 1",
		"run: [./scan.sh, x, hang], timeout: 200ms": "did not finish within 200ms",
		"run: ./scan.sh --all":                      "no shell reads",
	} {
		gate(keys)
		Contains(t, r.exits(1, r.push("v1.0.0")...).stderr, says)
		Equal(t, "a tag", r.registry.Digest("t0/app:v1.0.0"), "")
		Equal(t, "a record", marker(r.store(), "v1.0.0/release.json"), "")
	}
	gate("run: [sh, -c, 'sleep 3 &']}, {run: [sh, -c, 'exit 1']")
	Contains(t, r.exits(1, r.push("v1.0.0")...).stderr, "the gate sh (2 of 2) failed")
	gate("run: [./scan.sh, x, pass]")
	r.run(r.push("v1.0.0", "--shard")...)
	r.run("publish")
	built := r.release().Components
	Equal(t, "references", r.read("seen"), built[0].Pinned()+"\n"+built[1].Pinned()+"\n")
	Contains(t, r.read("record"), `"complete": false`, built[0].Digest.String())
}
