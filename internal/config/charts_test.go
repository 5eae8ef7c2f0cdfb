package config_test

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/viaduct-build/viaduct/internal/config"
	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

func projectWithChart(t *testing.T, content string, more Files) (dir string) {
	dir = t.TempDir()
	files := Files{
		"build.yaml":               "registry: a.test/b\n" + content,
		"go.mod":                   "module example.com/app\n",
		"cmd/app/main.go":          "package main\n",
		"chart/Chart.yaml":         "{apiVersion: v2, name: demo, version: 1.5.0, appVersion: theirs}",
		"chart/values.yaml":        "prefix: ''",
		"chart/templates/pod.yaml": "{kind: Pod, image: 'a.test/b/app:{{.Values.prefix}}{{.Chart.AppVersion}}'}",
		"deploy/pod.yaml":          "{kind: Pod, image: 'controller:latest'}",
	}
	maps.Copy(files, more)
	Write(t, dir, files)
	return dir
}

// plannedChart returns the chart's version and appVersion, or the mistakes.
func plannedChart(t *testing.T, dir, version string) string {
	options := config.Options{File: dir, Version: version, Environ: Environ(t)}
	plan, err := Must(config.Open(t.Context(), options)).Plan(t.Context())
	if err != nil {
		return err.Error()
	}
	c := plan.Release.Templates.Charts[0]
	return fmt.Sprint(c.Version, " ", c.AppVersion, " ", c.IsShared)
}

func TestAChartsVersions(t *testing.T) {
	t.Parallel()
	const (
		app = "components: app\n"
		own = `charts: [{dir: chart, version: "{{.Chart.Version}}"}]`
	)
	for _, c := range []struct{ content, version, want string }{
		{app + "charts: chart", "v2.0.0", "2.0.0 v2.0.0 false"},
		{app + "charts: chart", "v1.0.0-rc.1", "1.0.0-rc.1 v1.0.0-rc.1 false"},
		{app + "charts: chart\ntags: [latest, '{{.Version}}-alpine']", "v2.0.0", "2.0.0 v2.0.0-alpine false"},
		{app + "charts: chart\ntags: ['app-{{.Version}}']", "v2.0.0", "2.0.0 app-v2.0.0 false"},
		{app + own, "v1.0.0", "1.5.0 v1.0.0 true"},
		{app + own, "v1.0.0-rc.1", "1.5.0-1.0.0-rc.1 v1.0.0-rc.1 false"},
		{app + own, "1.5.0", "1.5.0 1.5.0 true"},
		{app + `charts: [{dir: chart, version: "{{.Version}}"}]`, "v1.0.0", "1.0.0 v1.0.0 false"},
		{app + `charts: [{dir: chart, appVersion: "{{.Chart.AppVersion}}"}]`, "v2.0.0", "2.0.0 theirs false"},
		{"charts: chart", "v2.0.0", "2.0.0 theirs false"},
	} {
		Equal(t, c.content, plannedChart(t, projectWithChart(t, c.content, nil), c.version), c.want)
	}
}

func TestMistakesInChartsAndArtifacts(t *testing.T) {
	t.Parallel()
	const flux = "artifacts: [{repository: m, type: flux, "
	for _, c := range []struct{ content, want string }{
		{"charts: chart", "has version 1.5.0, and would be published as 1.0.0"},
		{"charts: [{dir: chart, version: '1.5'}]", `such as 1.2.3 or 1.2.3-rc.1, not "1.5"`},
		{"charts: [{dir: chart, version: 2.0.0, values: {prefix: v}}]", "a.test/b/app:vv1.0.0, which this release"},
		{"charts: [{dir: chart, version: 2.0.0}]\ntags: latest", "a.test/b/app:v1.0.0, which this release does not"},
		{"tags: '{{.Chart.Version}}'", "can use .Chart"},
		{"assets: [{name: install.yaml, render: deploy}]", "It deploys:\n  controller:latest\n"},
		{flux + "render: deploy}]", `"src" in place of "render" copies a file as it is`},
		{flux + "src: filled.yaml}]", `holds viaduct://app, and "src" copies`},
		{flux + "}]", `either "src" or "render"`},
		{"artifacts: [{repository: m, type: zip, src: deploy}]", "type is flux, or a media type"},
		{"artifacts: [{repository: app, type: flux, src: deploy}]", "both have the repository app"},
	} {
		dir := projectWithChart(t, "components: app\n"+c.content, Files{"filled.yaml": "image: viaduct://app"})
		Contains(t, plannedChart(t, dir, "v1.0.0"), "build.yaml:", c.want)
	}
}

func TestCheckWith(t *testing.T) {
	t.Parallel()
	files := Files{"chart/values.schema.json": `{"required": ["cluster"]}`, "example.yaml": "cluster: a"}
	Contains(t, plannedChart(t, projectWithChart(t, "charts: chart", files), "v2.0.0"), "cluster", `"checkWith"`)
	dir := projectWithChart(t, "charts: [{dir: chart, checkWith: example.yaml}]", files)
	Equal(t, "with an example", plannedChart(t, dir, "v2.0.0"), "2.0.0 theirs false")
}

func TestLinksThatHelmignoreLeavesOut(t *testing.T) {
	t.Parallel()
	dir := projectWithChart(t, "charts: chart", Files{"chart/.helmignore": "ci/\ntools/", "chart/ci/a": ""})
	Check(t, os.Symlink(t.TempDir(), filepath.Join(dir, "chart/tools")))
	Check(t, os.Symlink(t.TempDir(), filepath.Join(dir, "chart/ci/outside")))
	Equal(t, "ignored", plannedChart(t, dir, "v2.0.0"), "2.0.0 theirs false")
	Write(t, dir, Files{"chart/.helmignore": "ci/"})
	Equal(t, "not ignored", strings.Contains(plannedChart(t, dir, "v2.0.0"), "leads outside the project"), true)
}
