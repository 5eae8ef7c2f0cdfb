package repocheck

import (
	"slices"
	"strings"
	"testing"
)

// Everyone who tries Viaduct compiles it first.
const maxPackages = 1165

// Each of these costs much to compile, for little that Viaduct would use.
var heavy = []string{
	"cloud.google.com/go/storage",
	"cloud.google.com/go/monitoring",
	"github.com/apache/arrow", // comes with azblob from 1.8 on
	"github.com/aws/aws-sdk-go-v2/feature/s3",
	"github.com/cncf/xds",
	"github.com/envoyproxy/",
	"github.com/google/go-containerregistry/pkg/v1/daemon",
	"gocloud.dev",
	"google.golang.org/api/",
	"google.golang.org/grpc/xds",
	"helm.sh/",
	"k8s.io/",
}

func TestWeight(t *testing.T) {
	all := packages(t, "-deps", module+"cmd/viaduct")
	if len(all) > maxPackages {
		t.Errorf("viaduct is made of %d packages; the limit is %d", len(all), maxPackages)
	}
	for _, p := range all {
		for _, path := range p.Imports {
			if isHeavy(path) && !isHeavy(p.ImportPath) {
				t.Errorf("%s imports %s, which is too heavy", p.ImportPath, path)
			}
		}
	}
}

// Of Helm, only these are light.
var light = []string{
	"helm.sh/helm/v3/internal/sympath",
	"helm.sh/helm/v3/pkg/chart",
	"helm.sh/helm/v3/pkg/chart/loader",
	"helm.sh/helm/v3/pkg/ignore",
}

func isHeavy(path string) bool {
	if slices.Contains(light, path) {
		return false
	}
	for _, prefix := range heavy {
		if strings.HasPrefix(path, prefix) {
			return true
		}
	}
	return false
}
