package input_test

import (
	"fmt"
	"os"
	"testing"

	"github.com/viaduct-build/viaduct/internal/audit/audittest"
	"github.com/viaduct-build/viaduct/internal/audit/input"
	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

const (
	helmRelease = `apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: queue, namespace: jobs}
spec:
  chart: {spec: {chart: mq, version: "2", sourceRef: {kind: HelmRepository, name: ours}}}
  values: {image: {repository: a.test/mq, tag: "7"}}
`
	helmRepository = `apiVersion: source.toolkit.fluxcd.io/v1
kind: HelmRepository
metadata: {name: ours, namespace: jobs}
spec: {url: "https://example.test/charts"}
`
	fakeHelm = `echo "$*" > called
while read -r line; do echo "$line" >> called; done
echo '{kind: Pod, metadata: {name: p}, spec: {containers: [{image: rendered}]}}'`
)

func TestAHelmRelease(t *testing.T) {
	audittest.Install(t, Files{"helm": fakeHelm})
	audittest.InFolder(t, Files{"apps/queue.yaml": helmRelease, "sources/ours.yaml": helmRepository})

	inv := Must(input.Options{}.Read(t.Context(), []string{"."}))
	Equal(t, "with its source", fmt.Sprint(inv.Images(), inv.NotAudited), "[rendered] []")
	Contains(t, string(Must(os.ReadFile("called"))),
		"--namespace=jobs --repo=https://example.test/charts --version=2 -- queue mq", `tag: "7"`)

	inv = Must(input.Options{}.Read(t.Context(), []string{"apps"}))
	Equal(t, "without", fmt.Sprint(inv.Images(), inv.NotAudited),
		"[a.test/mq:7] [apps/queue.yaml:1: the HelmRelease queue: "+
			"its source, the HelmRepository ours, is not in the input]")
}

func TestAnApplication(t *testing.T) {
	application := func(source string) string {
		return "apiVersion: argoproj.io/v1alpha1\nkind: Application\nmetadata: {name: shop}\n" +
			"spec: {source: {repoURL: 'https://example.test/acme/shop.git', " + source + "}}"
	}
	audittest.Install(t, Files{"helm": fakeHelm})
	audittest.InFolder(t, Files{
		"plain.yaml":     application("path: k8s"),
		"chart.yaml":     application("path: web, helm: {parameters: [{name: a, value: b}]}"),
		"elsewhere.yaml": application("path: gone"),
		"k8s/api.yaml":   audittest.Pod("api", "", "a:1"),
		"web/Chart.yaml": "name: web",
	})
	inv := Must(input.Options{}.Read(t.Context(), []string{"plain.yaml", "chart.yaml", "elsewhere.yaml"}))
	Equal(t, "images", fmt.Sprint(inv.Images()), "[example.test/a:1 rendered]")
	Contains(t, string(Must(os.ReadFile("called"))), "--set=a=b -- shop ./web")
	Equal(t, "not audited", fmt.Sprint(inv.NotAudited),
		"[elsewhere.yaml:1: the Application shop: its path gone is not in this checkout]")
}
