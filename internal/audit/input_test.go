package audit_test

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/viaduct-build/viaduct/internal/audit/input"
	"github.com/viaduct-build/viaduct/internal/audit/inventory"
	"github.com/viaduct-build/viaduct/internal/sys/progress"
	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

// inFolder makes a folder that holds files the working one.
func inFolder(t *testing.T, files Files) {
	t.Chdir(t.TempDir())
	Write(t, ".", files)
}

// install makes shell scripts the only programs on the PATH.
func install(t *testing.T, scripts Files) {
	dir := t.TempDir()
	for name, script := range scripts {
		Write(t, dir, Files{name: "#!/bin/sh\n" + script})
	}
	t.Setenv("PATH", dir)
}

func TestEachKindOfDocument(t *testing.T) {
	spec := podSpec("", "a:1")
	template := "{template: {spec: " + spec + "}}"
	replica := func(name string) string {
		const owned = "labels: {pod-template-hash: f7}, ownerReferences: [{kind: ReplicaSet, name: web-f7}]"
		return object("Pod", "name: "+name+", "+owned, spec)
	}
	pastRollout := object("ReplicaSet", "name: old, ownerReferences: [{kind: Deployment, name: web}]",
		"{replicas: 0, template: {spec: "+podSpec("", "old:1")+"}}")
	const inWeb = "web | Deployment/web | example.test/a:1"

	for name, test := range map[string]struct{ text, want string }{
		"a list":      {"# ours\nb:1, 'a:1' # why\n\nb:1\n", lines("a:1 | a:1 | a:1", "b:1 | b:1 | b:1")},
		"a JSON list": {`["a:1"]`, "a:1 | a:1 | a:1"},
		"a Pod": {
			pod("web", "initContainers: [{image: init}]", "a:1", "a:1"), "shop | shop/Pod/web | example.test/a:1 init",
		},
		"a CronJob": {
			object("CronJob", "name: tick", "{jobTemplate: {spec: "+template+"}}"),
			"tick | CronJob/tick | example.test/a:1",
		},
		"a service's labels": {
			object("Job", "name: j, labels: {app.kubernetes.io/name: n, app.kubernetes.io/part-of: whole}", template),
			"whole | Job/j | example.test/a:1",
		},
		"the API's list": {
			`{"kind": "PodList", "items": [{"metadata": {"name": "p"}, "spec": {"containers": [{"image": "a:1"}]}}]}`,
			"p | Pod/p | a:1",
		},
		"replicas":       {replica("web-f7-a") + replica("web-f7-b"), inWeb},
		"a past rollout": {object("Deployment", "name: web", template) + pastRollout, inWeb},
		"a Secret":       {object("Deployment", "name: web", template) + object("Secret", "name: s", spec), inWeb},
		"two pod specs in one resource": {
			object("Cluster", "name: c", "{head: "+spec+", pools: [{name: gpu, pod: "+podSpec("", "b:1")+"}]}"),
			lines(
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
		inv, err := piped(t, test.text)
		Equal(t, name+": error", err, nil)
		Equal(t, name, workloads(t, inv), test.want)
	}
}

func TestInputThatCannotBeRead(t *testing.T) {
	const unrendered = "this is a template that has not been rendered"
	for text, want := range map[string]string{
		"":                                   "there are no images in -",
		"a:1\nNot//one\n":                    "standard input:2: ",
		"kind: Pod\nspec:\n\tcontainers: []": "indent with spaces",
		"apiVersion: v1\nspec: {}":           `standard input:1: this object has no "kind"`,
		"kind: Pod\nspec: {{ .Spec }}":       "standard input:2: " + unrendered,
		"kind: Pod\n{{- if .X }}\nspec: {}":  "standard input:2: " + unrendered,
		pod("web", "", "{{ .Image }}"):       "standard input:5: " + unrendered,
		"services: {a: {extends: b}}":        "a extends another service",
		"services: {}\ninclude: [b.yaml]":    "standard input:2: this file includes others",
	} {
		_, err := piped(t, text)
		Equal(t, text+" is an InputError", errors.As(err, new(*inventory.InputError)), true)
		Contains(t, fmt.Sprint(err), want)
	}
}

func TestArguments(t *testing.T) {
	inFolder(t, Files{
		"k8s/a.yaml":              pod("a", "", "a:1"),
		"k8s/deep/b.YML":          pod("b", "", "b:1"),
		"k8s/words.json":          `["no", "images"]`,
		"k8s/.hidden/c.yaml":      pod("c", "", "c:1"),
		"k8s/node_modules/d.yaml": pod("d", "", "d:1"),
		"k8s/images.txt":          "e:1",
		"empty.yaml":              "",
		"nodes.yaml":              node("n", "arm64"),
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

func TestComposeVariables(t *testing.T) {
	inFolder(t, Files{".env": "FILE=file\nSET=file\n"})
	options := input.Options{Environ: []string{"SET=set", "EMPTY="}}
	const needs = "compose.yaml:1: the image of a needs the variable "
	for tag, want := range map[string]string{
		"$FILE":              "a:file",
		"${SET}":             "a:set",
		"${SET:-d}":          "a:set",
		"${UNSET-d}":         "a:d",
		"${EMPTY:-d}":        "a:d",
		"1${EMPTY-d}":        "a:1",
		"${SET:+other}":      "a:other",
		"1${UNSET+other}":    "a:1",
		"${UNSET:-${X:-in}}": "a:in",
		"${UNSET}":           needs + "UNSET",
		"${EMPTY:?say}":      needs + "EMPTY",
	} {
		Write(t, ".", Files{"compose.yaml": `services: {a: {image: "a:` + tag + `"}}`})
		inv, err := options.Read(t.Context(), []string{"compose.yaml"})
		got := strings.Join(inv.Images(), " ")
		if err != nil {
			got = err.Error()
		}
		Equal(t, tag, got, want)
	}

	Write(t, ".", Files{".env": "PASSWORD='hunter2"})
	_, err := options.Read(t.Context(), []string{"compose.yaml"})
	Contains(t, fmt.Sprint(err), ".env: it is not a list of NAME=value lines")
	Lacks(t, fmt.Sprint(err), "hunter2")
}

func TestChartsAndKustomizationsGoToTheirTools(t *testing.T) {
	const tool = `echo "${0##*/} $*" > called
echo '{kind: Pod, metadata: {name: p}, spec: {containers: [{image: a}]}}'`
	install(t, Files{"helm": tool, "kustomize": tool})
	inFolder(t, Files{"My_Chart/Chart.yaml": "", "c-1.0.tgz": "", "-base/kustomization.yaml": "", "v.yaml": ""})
	options := input.Options{Values: []string{"v.yaml"}, Log: progress.New(io.Discard, progress.Options{})}
	for _, test := range []struct {
		arg, service string
		called       []string
	}{
		{"My_Chart", "my-chart", []string{"helm template ", " --values=v.yaml ", " -- my-chart ./My_Chart\n"}},
		{"My_Chart/Chart.yaml", "my-chart", []string{" -- my-chart ./My_Chart\n"}},
		{"c-1.0.tgz", "c-1-0", []string{" -- c-1-0 ./c-1.0.tgz\n"}},
		{"https://example.test/x/c:2", "c", []string{" --repo=https://example.test/x ", " --version=2 ", " -- c c\n"}},
		{"oci://localhost/x/c:2", "c", []string{" --version=2 ", " --plain-http -- c oci://localhost/x/c\n"}},
		{"-base", "p", []string{"kustomize build ./-base\n"}},
	} {
		inv := Must(options.Read(t.Context(), []string{test.arg}))
		Equal(t, test.arg, workloads(t, inv), test.service+" | Pod/p | a")
		Contains(t, string(Must(os.ReadFile("called"))), test.called...)
	}

	install(t, Files{"helm": "echo no such value >&2; exit 1"})
	inv, err := options.Read(t.Context(), []string{"My_Chart", "-base"})
	Contains(t, fmt.Sprint(err), "My_Chart: helm failed: no such value")
	Contains(t, fmt.Sprint(inv.NotAudited.Broken()), "-base: reading this needs kustomize")

	install(t, Files{"kubectl": tool})
	Must(options.Read(t.Context(), []string{"-base"}))
	Equal(t, "without kustomize", string(Must(os.ReadFile("called"))), "kubectl kustomize ./-base\n")
}

func TestDefaultPlatformsAreThoseOfTheNodes(t *testing.T) {
	const windows = "---\nkind: Node\nstatus: {nodeInfo: {architecture: amd64, operatingSystem: windows}}\n"
	for nodes, want := range map[string]string{
		"": "[linux/amd64 linux/arm64]",
		node("a", "s390x") + node("b", "arm64") + node("c", "s390x"): "[linux/arm64 linux/s390x]",
		windows: "[windows/amd64]",
	} {
		inv := Must(piped(t, nodes+pod("web", "", "a:1")))
		Equal(t, nodes, fmt.Sprint(inv.DefaultPlatforms()), want)
	}
}
