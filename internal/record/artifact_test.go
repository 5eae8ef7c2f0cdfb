package record_test

import (
	"fmt"
	"testing"

	"github.com/viaduct-build/viaduct/internal/record"
	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

func TestAChartsPlaceOnDockerHub(t *testing.T) {
	spec := record.Spec{Registry: "ghcr.io/acme"}
	image := []record.TargetSpec{{Image: true}}
	spec.Components = []record.ComponentSpec{{Name: "app", Repository: "app", Targets: image}}
	spec.Templates.Charts = []record.ChartSpec{
		{Name: "app", Repository: "charts/app"},
		{Name: "crds", Repository: "charts/crds"},
	}
	places := func(r *record.Release) string { return r.Artifacts[0].Repository + " " + r.Artifacts[1].Repository }
	const (
		usual = "ghcr.io/acme/charts/app ghcr.io/acme/charts/crds"
		onHub = "docker.io/acme/app-chart docker.io/acme/crds"
	)
	Equal(t, "elsewhere", places(spec.Sketch()), usual)
	Equal(t, "in a copy", places(spec.Sketch().At("docker.io/acme")), onHub)
	spec.Registry = "docker.io/acme"
	Equal(t, "on Docker Hub", places(spec.Sketch()), onHub)
	Equal(t, "in a copy of that", places(spec.Sketch().At("ghcr.io/acme")), usual)
}

func TestAChartOnDockerHubAvoidsAnArtifactsRepository(t *testing.T) {
	spec := record.Spec{Registry: "docker.io/acme"}
	spec.Templates.Charts = []record.ChartSpec{{Name: "app", Repository: "charts/app"}}
	spec.Templates.Artifacts = []record.ArtifactSpec{{Name: "app", Repository: "app"}}
	Equal(t, "the chart's", spec.Sketch().Artifacts[0].Repository, "docker.io/acme/app-chart")
}

func TestAChartsChosenRepositoryStaysOnDockerHub(t *testing.T) {
	spec := record.Spec{Registry: "docker.io/acme"}
	spec.Templates.Charts = []record.ChartSpec{{Name: "app", Repository: "helm/app"}}
	Equal(t, "the chart's", spec.Sketch().Artifacts[0].Repository, "docker.io/acme/helm/app")
}

func TestAPreviewLeavesAnArtifactsMovingTags(t *testing.T) {
	spec := record.Spec{Source: record.Source{Version: "v1-dirty"}}
	spec.Templates.Artifacts = []record.ArtifactSpec{{Name: "manifests", Tags: []string{"v1-dirty", "latest"}}}
	Equal(t, "it needs a registry", spec.HasImages(), true)
	spec.Templates.Charts = []record.ChartSpec{{Name: "app", Tags: []string{"1.0.0"}}}
	pushed, _, _ := spec.Pushed()
	Equal(t, "its tags", fmt.Sprint(pushed.Templates.Artifacts[0].Tags), "[v1-dirty]")
}
