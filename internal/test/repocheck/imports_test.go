// Package repocheck holds the tests of the repository as a whole.
package repocheck

import (
	"slices"
	"strings"
	"testing"
)

const module = "github.com/viaduct-build/viaduct/"

// A package imports only from its own folder, and from those that follow it here.
// internal/test has no place in the list, so only tests can import it.
var folders = []string{
	"cmd/viaduct",
	"internal/release",
	"internal/scaffold",
	"internal/audit",
	"internal/config",
	"internal/compile",
	"internal/artifact",
	"builder",
	"manifest",
	"internal/store",
	"internal/forge",
	"internal/oci",
	"internal/record",
	"internal/version",
	"platforms",
	"internal/sys",
}

func isIn(pkg, folder string) bool { return pkg == folder || strings.HasPrefix(pkg, folder+"/") }

func rankOf(pkg string) int {
	return slices.IndexFunc(folders, func(folder string) bool { return isIn(pkg, folder) })
}

// Each of these has one home.
var homes = map[string]string{
	"github.com/moby/buildkit":                             "internal/compile/buildkit",
	"github.com/google/go-containerregistry/pkg/v1/remote": "internal/oci/registry",
	"github.com/containerd/platforms":                      "platforms",
	"github.com/aws/":                                      "internal/store/bucket",
	"github.com/Azure/":                                    "internal/store/bucket",
	"golang.org/x/oauth2":                                  "internal/store/bucket",
	"github.com/goreleaser/nfpm":                           "internal/artifact/ospackage",
	"github.com/spf13/cobra":                               "cmd/viaduct",
}

// Reading a Dockerfile takes BuildKit's parser, and nothing that talks to a daemon.
func parsesDockerfiles(pkg, imported string) bool {
	part, isPart := strings.CutPrefix(imported, "github.com/moby/buildkit/frontend/dockerfile/")
	isParser := isPart && slices.Contains([]string{"parser", "instructions", "shell"}, part)
	return pkg == "internal/compile/dockerfile" && isParser
}

func TestImportsPointDown(t *testing.T) {
	for _, p := range packages(t, module+"...") {
		pkg := strings.TrimPrefix(p.ImportPath, module)
		if len(p.GoFiles) == 0 || isIn(pkg, "internal/test") {
			continue
		}
		if rankOf(pkg) < 0 {
			t.Errorf("%s has no place in the layout", pkg)
		}
		for _, path := range p.Imports {
			imported, isOurs := strings.CutPrefix(path, module)
			isAbove := rankOf(imported) < rankOf(pkg) || isIn(pkg, imported)
			if isOurs && isAbove {
				t.Errorf("%s imports %s, which is not below it", pkg, imported)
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
	banned := []string{"internal/compile/buildkit", "internal/store", "internal/store/bucket"}
	for _, p := range packages(t, "-deps", module+"internal/config") {
		isBuildKit := strings.HasPrefix(p.ImportPath, "github.com/moby/buildkit")
		if isBuildKit || slices.Contains(banned, strings.TrimPrefix(p.ImportPath, module)) {
			t.Errorf("config needs %s", p.ImportPath)
		}
	}
}
