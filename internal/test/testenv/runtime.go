//go:build integration

package testenv

import (
	"encoding/json"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"
)

// Unpack pulls one platform's image with skopeo, unpacks it with umoci, and returns the bundle.
// source is in skopeo's form, such as docker://host/app:v1.
func Unpack(t testing.TB, source, platform string) (bundle string) {
	t.Helper()
	p := Must(v1.ParsePlatform(platform))
	dir := t.TempDir()
	Run(t, "skopeo", "--insecure-policy",
		"--override-os="+p.OS, "--override-arch="+p.Architecture, "--override-variant="+p.Variant,
		"copy", "--quiet", "--src-tls-verify=false", source, "oci:"+dir+"/layout:image")
	Run(t, "umoci", "unpack", "--image", dir+"/layout:image", dir+"/bundle")
	return dir + "/bundle"
}

// RunImage runs an image's program with further arguments, and returns all that it
// prints: under runc on the host's architecture, and otherwise under qemu-user.
func RunImage(t testing.TB, source, platform string, args ...string) string {
	t.Helper()
	bundle := Unpack(t, source, platform)
	var spec, process map[string]json.RawMessage
	var argv []string
	Check(t, json.Unmarshal(Must(os.ReadFile(filepath.Join(bundle, "config.json"))), &spec))
	Check(t, json.Unmarshal(spec["process"], &process))
	Check(t, json.Unmarshal(process["args"], &argv))
	argv = append(argv, args...)
	process["args"] = Must(json.Marshal(argv))
	process["terminal"] = json.RawMessage("false")
	spec["process"] = Must(json.Marshal(process))
	Write(t, bundle, Files{"config.json": string(Must(json.Marshal(spec)))})

	cmd := Command(t, "runc", "--root", t.TempDir(), "run", "--bundle", bundle, "test"+port(FreeAddress(t)))
	if arch := strings.Split(platform, "/")[1]; arch != runtime.GOARCH {
		name := strings.NewReplacer("arm64", "aarch64", "amd64", "x86_64").Replace(arch)
		root := filepath.Join(bundle, "rootfs")
		qemuArgs := append([]string{"-L", root, filepath.Join(root, argv[0])}, argv[1:]...)
		cmd = Command(t, "qemu-"+name+"-static", qemuArgs...)
	}
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, out)
	}
	return string(out)
}
