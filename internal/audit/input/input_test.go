package input_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/viaduct-build/viaduct/internal/audit/audittest"
	"github.com/viaduct-build/viaduct/internal/audit/input"
	"github.com/viaduct-build/viaduct/internal/audit/inventory"
	"github.com/viaduct-build/viaduct/internal/sys/progress"
	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

func TestEachKindOfDocument(t *testing.T) {
	spec := audittest.PodSpec("", "a:1")
	template := "{template: {spec: " + spec + "}}"
	replica := func(name string) string {
		const owned = "labels: {pod-template-hash: f7}, ownerReferences: [{kind: ReplicaSet, name: web-f7}]"
		return audittest.Object("Pod", "name: "+name+", "+owned, spec)
	}
	pastRollout := audittest.Object("ReplicaSet", "name: old, ownerReferences: [{kind: Deployment, name: web}]",
		"{replicas: 0, template: {spec: "+audittest.PodSpec("", "old:1")+"}}")
	const inWeb = "web | Deployment/web | example.test/a:1"

	for name, test := range map[string]struct{ text, want string }{
		"a list":      {"# ours\nb:1, 'a:1' # why\n\nb:1\n", audittest.Lines("a:1 | a:1 | a:1", "b:1 | b:1 | b:1")},
		"a JSON list": {`["a:1"]`, "a:1 | a:1 | a:1"},
		"a Pod": {
			audittest.Pod("web", "initContainers: [{image: init}]", "a:1", "a:1"),
			"shop | shop/Pod/web | example.test/a:1 init",
		},
		"a CronJob": {
			audittest.Object("CronJob", "name: tick", "{jobTemplate: {spec: "+template+"}}"),
			"tick | CronJob/tick | example.test/a:1",
		},
		"a service's labels": {
			audittest.Object("Job", "name: j, labels: {app.kubernetes.io/name: n, app.kubernetes.io/part-of: whole}",
				template),
			"whole | Job/j | example.test/a:1",
		},
		"the API's list": {
			`{"kind": "PodList", "items": [{"metadata": {"name": "p"}, "spec": {"containers": [{"image": "a:1"}]}}]}`,
			"p | Pod/p | a:1",
		},
		"replicas":       {replica("web-f7-a") + replica("web-f7-b"), inWeb},
		"a past rollout": {audittest.Object("Deployment", "name: web", template) + pastRollout, inWeb},
		"a Secret": {
			audittest.Object("Deployment", "name: web", template) + audittest.Object("Secret", "name: s", spec),
			inWeb,
		},
		"two pod specs in one resource": {
			audittest.Object("Cluster", "name: c",
				"{head: "+spec+", pools: [{name: gpu, pod: "+audittest.PodSpec("", "b:1")+"}]}"),
			audittest.Lines(
				"c | Cluster/c (spec.head) | example.test/a:1",
				"c | Cluster/c (spec.pools[gpu].pod) | example.test/b:1",
			),
		},
		"Compose": {"name: shop\nservices: {db: {image: pg:16}, app: {build: .}}", "shop | db | pg:16"},
		"a release": {
			"{schema: s, complete: true, version: v1, components: [{name: api, repository: r/api, digest: d}]}",
			"release v1 | api | r/api@d",
		},
		"a release that was not pushed": {
			"{schema: s, complete: true, pushed: false, version: v1, components: [{name: api, digest: d}]}",
			"release v1 | api | oci:../oci@d",
		},
	} {
		inv, err := audittest.Piped(t, test.text)
		Equal(t, name+": error", err, nil)
		Equal(t, name, audittest.Workloads(inv), test.want)
	}
}

func TestInputThatCannotBeRead(t *testing.T) {
	const unrendered = "this is a template that has not been rendered"
	for text, want := range map[string]string{
		"":                                       "there are no images in -",
		"a:1\nNot//one\n":                        "standard input:2: ",
		"kind: Pod\nspec:\n\tcontainers: []":     "indent with spaces",
		"apiVersion: v1\nspec: {}":               `standard input:1: this object has no "kind"`,
		"kind: Pod\nspec: {{ .Spec }}":           "standard input:2: " + unrendered,
		"kind: Pod\n{{- if .X }}\nspec: {}":      "standard input:2: " + unrendered,
		audittest.Pod("web", "", "{{ .Image }}"): "standard input:5: " + unrendered,
		"services: {a: {extends: b}}":            "a extends another service",
		"services: {}\ninclude: [b.yaml]":        "standard input:2: this file includes others",
	} {
		_, err := audittest.Piped(t, text)
		Equal(t, text+" is an InputError", errors.As(err, new(*inventory.InputError)), true)
		Contains(t, fmt.Sprint(err), want)
	}
}

func TestArguments(t *testing.T) {
	audittest.InFolder(t, Files{
		"k8s/a.yaml":              audittest.Pod("a", "", "a:1"),
		"k8s/deep/b.YML":          audittest.Pod("b", "", "b:1"),
		"k8s/words.json":          `["no", "images"]`,
		"k8s/.hidden/c.yaml":      audittest.Pod("c", "", "c:1"),
		"k8s/node_modules/d.yaml": audittest.Pod("d", "", "d:1"),
		"k8s/images.txt":          "e:1",
		"empty.yaml":              "",
		"nodes.yaml":              audittest.Node("n", "arm64"),
	})
	var warnings strings.Builder
	options := input.Options{Log: progress.New(&warnings, progress.Options{})}
	for args, want := range map[string]string{
		"k8s":                       "[example.test/a:1 example.test/b:1]",
		"k8s/images.txt z:1":        "[e:1 z:1]",
		"empty.yaml nodes.yaml z:1": "[z:1]",
	} {
		Equal(t, args, fmt.Sprint(Must(options.Read(t.Context(), strings.Fields(args))).Images()), want)
	}
	Equal(t, "warnings", warnings.String(), "warning: empty.yaml adds no images\n")

	for arg, want := range map[string]string{
		"gone.yaml":                    "stat gone.yaml: no such file",
		"./gone":                       "stat ./gone: no such file",
		"Not//one":                     "there is no such file, and ",
		"https://me:pw@example.test/c": "without credentials",
		"ftp://example.test/c":         "a chart's URL is",
		"oci://example.test/":          "a chart's URL is",
	} {
		_, err := options.Read(t.Context(), []string{arg})
		Contains(t, fmt.Sprint(err), want)
	}
}
