package input_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/viaduct-build/viaduct/internal/audit/audittest"
	"github.com/viaduct-build/viaduct/internal/audit/input"
	"github.com/viaduct-build/viaduct/internal/sys/progress"
	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

func TestNamesakesStayApart(t *testing.T) {
	audittest.InFolder(t, Files{
		"alpha/compose.yaml":         "services: {db: {image: a:1}}",
		"beta/compose.yaml":          "services: {db: {image: replaced:1}}",
		"beta/compose.override.yaml": "services: {db: {image: b:1}}",
		"one.yaml":                   audittest.Pod("web", "", "a:1"),
		"two.yaml":                   audittest.Pod("web", "", "b:1"),
	})
	Equal(t, "workloads", audittest.Workloads(Must(input.Options{}.Read(t.Context(), []string{"."}))), audittest.Lines(
		"alpha | db | a:1",
		"beta | db | b:1",
		"shop | shop/Pod/web (one.yaml) | example.test/a:1",
		"shop | shop/Pod/web (two.yaml) | example.test/b:1",
	))
}

func TestOddFilesAreListedAndTheRestIsRead(t *testing.T) {
	audittest.InFolder(t, Files{
		"api.yaml":                audittest.Pod("api", "", "a:1"),
		"tsconfig.json":           "{\n// strict\n\"strict\": true,\n}",
		"lib/Chart.yaml":          "type: library",
		"part/kustomization.yaml": "kind: Component",
		"main.jsonnet":            "{image: 'a'}",
		"values.yaml":             "image: b:1",
		"old/broken.yaml":         "kind: Pod\nspec: [\n",
	})
	inv := Must(input.Options{}.Read(t.Context(), []string{"."}))
	Equal(t, "images", fmt.Sprint(inv.Images()), "[example.test/a:1]")
	Contains(t, fmt.Sprint(inv.NotAudited),
		"tsconfig.json: it is JSON with comments",
		"lib/Chart.yaml: it is a library chart",
		"part/kustomization.yaml: it is a kustomize Component",
		"main.jsonnet: it mentions images",
		"values.yaml:1: it mentions images",
	)
	Contains(t, fmt.Sprint(inv.NotAudited.Broken()), "old/broken.yaml:")

	for _, pattern := range []string{"old", "old/", "./old", "broken.*", "**/broken.yaml"} {
		inv = Must(input.Options{Exclude: []string{pattern}}.Read(t.Context(), []string{"."}))
		Equal(t, pattern, inv.NotAudited.Broken(), nil)
	}
}

func TestAMistypedNameIsPointedOut(t *testing.T) {
	audittest.InFolder(t, Files{"deploy/api.yaml": audittest.Pod("api", "", "a:1")})
	var warnings strings.Builder
	options := input.Options{Log: progress.New(&warnings, progress.Options{})}
	Must(options.Read(t.Context(), []string{"deplyo"}))
	Contains(t, warnings.String(), "audited as an image on Docker Hub", `did you mean "deploy"?`)

	options.Values = []string{"nope.yaml"}
	_, err := options.Read(t.Context(), []string{"deploy"})
	Equal(t, "--values", fmt.Sprint(err), "--values: there is no file nope.yaml")
}

func TestWhatMayHideAnImageIsListed(t *testing.T) {
	const tool = "echo '{kind: Pod, metadata: {name: p}, spec: {containers: [{image: a}]}}'"
	audittest.Install(t, Files{"kustomize": tool, "helm": tool})
	audittest.InFolder(t, Files{
		".k8s/a.yaml":                audittest.Pod("a", "", "a:1"),
		"chart/Chart.yaml":           "name: chart",
		"chart/Dockerfile":           "FROM a",
		"chart/examples/a.yaml":      audittest.Pod("a", "", "a:1"),
		"base/kustomization.yaml":    "{}",
		"prod/kustomization.yaml":    "resources: [../base]",
		"staging/kustomization.yaml": "resources: [../prod]",
		"app/compose.yaml":           "services: {db: {image: a, extends: other}}",
		"app/compose.override.yaml":  "services: {db: {image: b}}",
		"app/compose.prod.yaml":      "services: {db: {platform: linux/amd64}}",
	})
	listed := func(arg string) (files string) {
		for _, o := range Must(input.Options{}.Read(t.Context(), []string{arg})).NotAudited {
			files += o.File + " "
		}
		return files
	}
	const want = ".k8s app/compose.prod.yaml app/compose.yaml chart/Dockerfile chart/examples prod/kustomization.yaml "
	Equal(t, "in the folder", listed("."), want)
	Equal(t, "beside a file", listed("app/compose.yaml"), "app/compose.override.yaml app/compose.yaml ")
}
