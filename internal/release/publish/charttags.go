package publish

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"

	specs "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/viaduct-build/viaduct/internal/oci/registry"
)

// holderAnnotations returns the annotations that tell which release a tag names. A chart's annotations give the chart's
// version instead. Unless the chart is shared, its tag is made from our version, and so names that.
func (t decidedTag) holderAnnotations(held registry.Manifest) map[string]string {
	if !t.IsChart() {
		return held.Annotations
	}
	annotations := map[string]string{}
	maps.Copy(annotations, held.Annotations)
	annotations[specs.AnnotationVersion] = t.ours.Version
	return annotations
}

// judgeSharedChart decides about a chart with a version of its own, whose tag may name another chart than ours. People
// have installed that one, so no order of releases lets ours replace it.
func (d *tags) judgeSharedChart(
	ctx context.Context, repo registry.Repository, t decidedTag, held registry.Manifest,
) (decidedTag, error) {
	if d.options.Force {
		t.action = move
		return t, nil
	}
	cause := ""
	if appVersion, isKnown := appVersionOf(ctx, repo, held); isKnown && appVersion != t.chart.AppVersion {
		cause = fmt.Sprintf(": its appVersion is %q, and ours is %q", appVersion, t.chart.AppVersion)
	}
	if t.planned != nil && cause == "" { // only the build can tell
		return t, nil
	}
	const exists = "%s exists already, with other content%s\n" +
		"  raise the chart's version, or pass --force to replace the published chart"
	t.action = leave
	t.conflict = fmt.Errorf(exists, t.Name, cause)
	return t, nil
}

func appVersionOf(ctx context.Context, repo registry.Repository, chart registry.Manifest) (string, bool) {
	var config struct {
		AppVersion string `json:"appVersion"`
	}
	err := repo.ReadBlob(ctx, chart.Config, func(r io.Reader) error { return json.NewDecoder(r).Decode(&config) })
	return config.AppVersion, err == nil
}
