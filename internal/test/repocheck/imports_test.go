// Package repocheck holds the tests of the repository as a whole.
package repocheck

import (
	"slices"
	"strings"
	"testing"
)

const module = "github.com/viaduct-build/viaduct/"

// A package imports only those on later lines.
var layers = [][]string{
	{"cmd/viaduct"},
	{"internal/release"},
	{"internal/audit", "internal/scaffold"},
	{"internal/release/publish"},
	{"internal/release/gate"},
	{"internal/release/assemble"},
	{"internal/release/shard"},
	{"internal/release/produce"},
	{"internal/release/bases"},
	{"internal/release/history", "internal/release/dist"},
	{"internal/artifact/attest", "internal/artifact/cosign", "internal/release/smoke", "internal/release/load", "internal/compile/gocache"},
	{"internal/oci/verify"},
	{"internal/config"},
	{"internal/compile/buildkit", "internal/artifact/chart", "internal/artifact/render", "internal/forge"},
	{"internal/forge/github", "internal/forge/gitea", "internal/artifact/bundle", "internal/compile/dockerfile"},
	{"builder"},
	{"builder/internal/inputs", "builder/internal/chunked", "builder/internal/symbols"},
	{"builder/internal/gotool"},
	{"internal/release/staging"},
	{"internal/store"},
	{"internal/store/bucket"},
	{"internal/store/location", "internal/store/owned"},
	{"internal/oci/registry"},
	{"manifest", "internal/oci/tarball", "internal/sys/parallel"},
	{"internal/oci/rootfs", "internal/sys/network", "internal/sys/cache"},
	{"internal/record", "internal/config/shipping", "internal/sys/progress", "internal/compile/worker"},
	{"platforms", "internal/version", "internal/oci/capability"},
	{"internal/sys/disk", "internal/sys/process", "internal/sys/suggest", "internal/sys/yamlfile", "internal/sys/exitcode"},
}

// These have no place in the list, so nothing in it can import them.
var forTests = []string{"internal/test/testenv", "internal/test/fixture"}

// Each of these has one home.
var homes = map[string]string{
	"github.com/moby/buildkit":                             "internal/compile/buildkit",
	"github.com/google/go-containerregistry/pkg/v1/remote": "internal/oci/registry",
	"github.com/containerd/platforms":                      "platforms",
	"github.com/aws/":                                      "internal/store/bucket",
	"github.com/Azure/":                                    "internal/store/bucket",
	"golang.org/x/oauth2":                                  "internal/store/bucket",
	"github.com/spf13/cobra":                               "cmd/viaduct",
}

// Reading a Dockerfile takes BuildKit's parser, and nothing that talks to a daemon.
func parsesDockerfiles(pkg, imported string) bool {
	part, isPart := strings.CutPrefix(imported, "github.com/moby/buildkit/frontend/dockerfile/")
	return pkg == "internal/compile/dockerfile" && isPart && slices.Contains([]string{"parser", "instructions", "shell"}, part)
}

func TestImportsPointDown(t *testing.T) {
	depth := func(pkg string) int {
		return slices.IndexFunc(layers, func(l []string) bool { return slices.Contains(l, pkg) })
	}
	for _, p := range packages(t, module+"...") {
		pkg := strings.TrimPrefix(p.ImportPath, module)
		if len(p.GoFiles) == 0 || slices.Contains(forTests, pkg) {
			continue
		}
		if depth(pkg) < 0 {
			t.Errorf("%s has no place in the layout", pkg)
		}
		for _, path := range p.Imports {
			if ours, ok := strings.CutPrefix(path, module); ok && depth(ours) <= depth(pkg) {
				t.Errorf("%s imports %s, which is not below it", pkg, ours)
			}
			for prefix, home := range homes {
				if strings.HasPrefix(path, prefix) && pkg != home && !parsesDockerfiles(pkg, path) {
					t.Errorf("%s imports %s, which belongs to %s", pkg, path, home)
				}
			}
		}
	}
}

func TestConfigNeedsNoWorkerAndNoStore(t *testing.T) {
	banned := []string{module + "internal/compile/buildkit", module + "internal/store", "github.com/moby/buildkit"}
	for _, p := range packages(t, "-deps", module+"internal/config") {
		for _, prefix := range banned {
			if strings.HasPrefix(p.ImportPath, prefix) {
				t.Errorf("config needs %s", p.ImportPath)
			}
		}
	}
}
