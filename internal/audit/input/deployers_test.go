package input_test

import (
	"fmt"
	"testing"

	"github.com/viaduct-build/viaduct/internal/audit/audittest"
	"github.com/viaduct-build/viaduct/internal/audit/input"
	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

func omittedOf(t *testing.T, files Files) string {
	audittest.InFolder(t, files)
	inv, _ := input.Options{}.Read(t.Context(), []string{"."}) // it fails if there is no image
	return fmt.Sprint(inv.NotAudited)
}

func resource(group, kind, spec string) Files {
	const form = "{apiVersion: %s/v1, kind: %s, metadata: {name: x}, spec: %s}"
	return Files{"a.yaml": fmt.Sprintf(form, group, kind, spec)}
}

func TestWhatIsDeployedFromElsewhereIsListed(t *testing.T) {
	const url = "'https://example.test/a'"
	for spec, want := range map[string]string{
		"{repo: " + url + ", paths: [charts]}":                                 "what is in https://example.test/a",
		"{git: {repo: " + url + ", dir: a}}":                                   "what is in https://example.test/a",
		"{manifests: [{spec: {source: {repoURL: " + url + ", path: a}}}]}":     "what is in https://example.test/a",
		"{kustomizationRefs: [{kind: GitRepository, name: a, path: ./b}]}":     "what is in the GitRepository a",
		"{sourceRef: {kind: OCIRepository, name: a}, path: ./b}":               "what is in the OCIRepository a",
		"{fetch: [{git: {url: " + url + "}}], template: [{helmTemplate: {}}]}": "what is in https://example.test/a",
		"{package: example.test/providers/sql}":                                "package example.test/providers/sql",
		"{catalog: main, name: mq, version: 1.0.0}":                            "package mq",
		"{channel: apps/stable, name: mq, packageFilter: {version: 1.0.0}}":    "package mq",
		"{distribution: {version: 2.x, registry: example.test/mq}}":            "package example.test/mq",
	} {
		Contains(t, omittedOf(t, resource("a.test", "Any", spec)), "the Any x: ", want)
	}
}

func TestAKindMaySayWhatItsKeysDoNot(t *testing.T) {
	for _, c := range [][3]string{
		{"helm.cattle.io", "HelmChart", "{chart: traefik}"},
		{"install.istio.io", "IstioOperator", "{profile: default}"},
		{"eks.services.k8s.aws", "Addon", "{name: vpc-cni}"},
		{"operator.cluster.x-k8s.io", "CoreProvider", "{}"},
		{"fleet.cattle.io", "GitRepo", "{repo: 'https://example.test/a'}"},
		{"addons.cluster.x-k8s.io", "ClusterResourceSet", "{resources: [{kind: Secret, name: cni}]}"},
	} {
		Contains(t, omittedOf(t, resource(c[0], c[1], c[2])), "the "+c[1]+" x: ")
	}
}

func TestFleetsOwnFileIsRead(t *testing.T) {
	Contains(t, omittedOf(t, Files{"mq/fleet.yaml": "helm: {chart: mq, version: '2'}"}), "the chart mq")
}

func TestOtherUsesOfAnAddressDeployNothing(t *testing.T) {
	for _, c := range [][3]string{
		{"notification.toolkit.fluxcd.io", "Provider", "{type: slack, channel: a, address: 'https://example.test'}"},
		{"kpack.io", "Image", "{source: {git: {url: 'https://example.test/a'}, subPath: a}}"},
		{"monitoring.coreos.com", "Probe", "{prober: {url: 'https://example.test', path: /probe}}"},
		{"a.test", "Backup", "{repository: 's3://bucket', path: /data}"},
		{"a.test", "Library", "{package: a/b}"},
		{"image.toolkit.fluxcd.io", "ImageUpdateAutomation", "{sourceRef: {kind: GitRepository, name: a}}"},
	} {
		Equal(t, c[1], omittedOf(t, resource(c[0], c[1], c[2])), "[]")
	}
}
