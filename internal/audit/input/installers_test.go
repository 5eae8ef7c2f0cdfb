package input_test

import (
	"fmt"
	"os"
	"testing"

	"github.com/viaduct-build/viaduct/internal/audit/audittest"
	"github.com/viaduct-build/viaduct/internal/audit/input"
	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

// installed reads a custom resource. It returns its images, what was not audited, and how helm was called.
func installed(t *testing.T, spec string) (images, omitted, called string) {
	audittest.Install(t, Files{"helm": fakeHelm})
	const head = "apiVersion: any.example.test/v1\nkind: Any\nmetadata: {name: x}\nspec: "
	audittest.InFolder(t, Files{"a.yaml": head + spec})
	inv, _ := input.Options{}.Read(t.Context(), []string{"a.yaml"}) // it fails if there is no image
	log, _ := os.ReadFile("called")
	return fmt.Sprint(inv.Images()), fmt.Sprint(inv.NotAudited), string(log)
}

func TestChartsAreFoundByTheirShape(t *testing.T) {
	const (
		url     = "'https://example.test/charts'"
		fromURL = "--repo=https://example.test/charts --version=2 -- x mq\n"
		values  = "{image: 'a.test/unused:1'}"
	)
	for _, c := range []struct{ spec, want string }{
		{"{repoURL: " + url + ", chartName: mq, version: '2', valuesTemplate: \"a: b\\n\"}", fromURL + "a: b"},
		{"{repo: " + url + ", chart: mq, version: '2', targetNamespace: n}", "=n " + fromURL},
		{"{forProvider: {chart: {name: mq, repository: " + url + ", version: '2'}, values: " + values + "}}", fromURL},
		{"{helmCharts: [{repositoryURL: " + url + ", chartName: ours/mq, chartVersion: '2'}]}", fromURL},
		{"{fetch: [{helmChart: {name: mq, version: '2', repository: {url: " + url + "}}}]}", fromURL},
		{"{chart: 'oci://example.test/charts/mq'}", "-- x oci://example.test/charts/mq"},
		{"{repoURL: 'oci://example.test/charts', chartName: mq}", "-- x oci://example.test/charts/mq"},
		{"{chart: 'https://example.test/mq-2.tgz'}", "-- x https://example.test/mq-2.tgz"},
	} {
		images, omitted, called := installed(t, c.spec)
		Equal(t, c.spec, images+omitted, "[rendered][]")
		Contains(t, called, c.want)
	}
}

func TestWhatAResourceInstallsIsNeverPassedOver(t *testing.T) {
	const chart = "repoURL: 'https://example.test', chartName: mq, "
	for spec, want := range map[string]string{
		"{" + chart + "valuesTemplate: 'name: {{ .Cluster.metadata.name }}'}": "its values are a template",
		"{" + chart + "valuesFrom: [{name: a}]}":                              `"valuesFrom" is not applied`,
		"{chartName: mq}":                                                     "the chart mq, and gives no URL",
		"{chart: {spec: {chart: mq, sourceRef: {name: a}}}}":                  "the chart mq, and gives no URL",
		"{name: etcd, channel: stable, source: catalog}":                      "the operator or package etcd",
		"{policies: [{spec: {name: etcd, source: a, sourceNamespace: olm}}]}": "the operator or package etcd",
		"{source: {sourceType: Catalog, catalog: {packageName: etcd}}}":       "the operator or package etcd",
		"{packageRef: {refName: etcd.example.test}}":                          "the operator or package etcd",
		"{package: 'example.test/providers/sql:v1'}":                          "package example.test/providers/sql:v1",
	} {
		_, omitted, _ := installed(t, spec)
		Contains(t, omitted, "a.yaml:4: the Any x: ", want)
	}
	images, _, _ := installed(t, "{chartName: mq, image: 'a.test/own:1', values: {image: 'a.test/value:1'}}")
	Equal(t, "the images that it shows", images, "[a.test/own:1 a.test/value:1]")
}

func TestLookalikesInstallNothing(t *testing.T) {
	for _, spec := range []string{
		"{selector: {matchLabels: {chart: mq-2, version: '2'}}}",
		"{panels: [{chart: bar, title: Load}]}",
		"{channel: {kind: InMemoryChannel, name: a}, subscriber: {uri: /}}",
		"{helm: {}, chart: ''}",
	} {
		_, omitted, called := installed(t, spec)
		Equal(t, spec, omitted+called, "[]")
	}
}

func TestAnOperatorAloneIsNamed(t *testing.T) {
	_, err := audittest.Piped(t, "{apiVersion: a.test/v1, kind: Any, spec: {name: etcd, channel: a, source: b}}")
	Contains(t, fmt.Sprint(err), "there are no images", "the operator or package etcd")
}
