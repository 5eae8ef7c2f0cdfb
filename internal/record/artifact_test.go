package record_test

import (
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
