package verify

import (
	"context"

	"github.com/viaduct-build/viaduct/internal/oci/registry"
	"github.com/viaduct-build/viaduct/internal/record"
)

// Helm's media types.
const (
	chartConfigType  = "application/vnd.cncf.helm.config.v1+json"
	chartContentType = "application/vnd.cncf.helm.chart.content.v1.tar+gzip"
)

func isChart(m registry.Manifest) bool { return m.Config.MediaType == chartConfigType }

// isArtifact reports whether a manifest is a chart or a release's artifact. A signature is neither.
func isArtifact(m registry.Manifest) bool {
	holdsFiles := !m.MediaType.IsIndex() && !m.Config.MediaType.IsConfig()
	return isChart(m) || holdsFiles && m.Annotations[record.AnnotationCommitTime] != ""
}

// artifact fills in the report of a chart or another artifact, which has no platform and no machine code.
func (in *Inspector) artifact(
	ctx context.Context, repo registry.Repository, m registry.Manifest, report *Report,
) error {
	report.Kind = "artifact"
	if isChart(m) {
		report.Kind = "chart"
	}
	err := Blobs(ctx, registry.Uncached(repo, in.cache), m)
	if err == nil && isChart(m) && !hasChartContent(m) {
		err = Mismatchf("it has no layer that holds a chart")
	}
	if IsMismatch(err) {
		report.Problem = err.Error()
	} else if err != nil {
		return err
	}
	report.OK = report.Problem == ""
	report.Attachments, err = attachments(ctx, repo, m.Digest)
	return err
}

func hasChartContent(m registry.Manifest) bool {
	for _, layer := range m.Layers {
		if layer.MediaType == chartContentType {
			return true
		}
	}
	return false
}
