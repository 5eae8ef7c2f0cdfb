package audit

import (
	"context"
	"fmt"
	"strings"

	"github.com/viaduct-build/viaduct/internal/audit/helm"
	"github.com/viaduct-build/viaduct/internal/oci/registry"
)

// Each chart version costs a download and a render.
const maxExactCharts = 10

// suggestChart names the lowest later version of a chart whose images all pass.
func (a *Auditor) suggestChart(ctx context.Context, c helm.Chart, q Question) string {
	versions, err := a.chartVersions(ctx, c)
	if err != nil {
		return fmt.Sprintf("%s: its versions cannot be listed: %s", c.Arg, unknown(err).detail)
	}
	now, ok := parseRelease(strings.ReplaceAll(c.Version, "+", "_"))
	if !ok { // helm took the latest
		versions = nil
	}
	q.Suggest = false
	unsure := 0
	next, exact, ok := lowest(later(now, versions), maxExactCharts, func(r release) bool {
		candidate := c
		candidate.Version = strings.ReplaceAll(r.tag, "_", "+")
		inv, readErr := q.Input.ReadChart(ctx, candidate)
		report, err := a.Audit(ctx, inv, q)
		unread := err != nil || readErr != nil || len(report.Services) == 0
		if unread || report.Gaps == 0 && report.Unknowns > 0 {
			unsure++
			return false
		}
		return report.Gaps == 0
	})
	advice := c.Arg + ": no later chart version passes yet"
	if ok {
		version := strings.ReplaceAll(next.tag, "_", "+")
		advice = fmt.Sprintf("%s: all images pass from chart version %s%s", c.Arg, version, caveats(now, next, exact))
	}
	if unsure > 0 {
		advice += fmt.Sprintf("; %d version(s) could not be rendered or checked", unsure)
	}
	return advice
}

// chartVersions lists the versions in a chart's repository. They are spelled as OCI tags, with "_" in place of "+".
func (a *Auditor) chartVersions(ctx context.Context, c helm.Chart) (versions []string, err error) {
	if c.Repository == "" {
		return a.listTags(ctx, registry.Reference{Repository: strings.TrimPrefix(c.Name, "oci://")})
	}
	return c.IndexedVersions(ctx, a.policy)
}
