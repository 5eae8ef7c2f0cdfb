package config_test

import (
	"testing"

	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

// Helm passes over a registry's tags that start with a v when it looks for the latest version, or for a range.
func TestAChartsOwnVersionLosesItsV(t *testing.T) {
	t.Parallel()
	dir := projectWithChart(t, `charts: [{dir: chart, version: "{{.Chart.Version}}"}]`, Files{
		"chart/Chart.yaml": "{apiVersion: v2, name: demo, version: v1.5.0, appVersion: theirs}",
	})
	Equal(t, "a release", plannedChart(t, dir, "v2.0.0"), "1.5.0 theirs true")
	Equal(t, "a prerelease", plannedChart(t, dir, "v2.0.0-rc.1"), "1.5.0-2.0.0-rc.1 theirs false")
}

func TestABrokenCheckWithFileIsNamed(t *testing.T) {
	t.Parallel()
	dir := projectWithChart(t, "charts: [{dir: chart, checkWith: example.yaml}]", Files{"example.yaml": "a: ["})
	Contains(t, plannedChart(t, dir, "v2.0.0"), "example.yaml: error converting YAML")
}

// Flux would delete all that the last release deployed.
func TestAnArtifactOfEmptyFilesIsRefused(t *testing.T) {
	t.Parallel()
	const content = "charts: chart\nartifacts: [{repository: all, type: flux, render: deploy}]"
	dir := projectWithChart(t, content, Files{"deploy/pod.yaml": "\n"})
	Contains(t, plannedChart(t, dir, "v2.0.0"), "the artifact all: its files are all empty")
}
