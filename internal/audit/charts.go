package audit

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/viaduct-build/viaduct/internal/oci/registry"
	"github.com/viaduct-build/viaduct/internal/sys/disk"
	"github.com/viaduct-build/viaduct/internal/sys/yamlfile"
)

// Each chart version costs a download and a render.
const maxExactCharts = 10

// suggestChart names the lowest later version of a chart whose images all pass.
func (a *Auditor) suggestChart(ctx context.Context, c chart, q Question) string {
	versions, err := a.chartVersions(ctx, c)
	if err != nil {
		return fmt.Sprintf("%s: its versions cannot be listed: %s", c.arg, unknown(err).detail)
	}
	now, ok := parseRelease(strings.ReplaceAll(c.version, "+", "_"))
	if !ok { // helm took the latest
		versions = nil
	}
	q.Suggest = false
	unsure := 0
	next, exact, ok := lowest(later(now, versions), maxExactCharts, func(r release) bool {
		candidate := c
		candidate.version = strings.ReplaceAll(r.tag, "_", "+")
		reader := newReader(q.Input)
		reader.helm(ctx, candidate)
		reader.inventory.finish()
		report, err := a.Audit(ctx, reader.inventory, q)
		unread := err != nil || len(reader.problems) > 0 || len(report.Services) == 0
		if unread || report.Gaps == 0 && report.Unknowns > 0 {
			unsure++
			return false
		}
		return report.Gaps == 0
	})
	advice := c.arg + ": no later chart version passes yet"
	if ok {
		version := strings.ReplaceAll(next.tag, "_", "+")
		advice = fmt.Sprintf("%s: all images pass from chart version %s%s", c.arg, version, caveats(now, next, exact))
	}
	if unsure > 0 {
		advice += fmt.Sprintf("; %d version(s) could not be rendered or checked", unsure)
	}
	return advice
}

// chartVersions lists the versions in a chart's repository. They are spelled as OCI tags, with "_" in place of "+".
func (a *Auditor) chartVersions(ctx context.Context, c chart) (versions []string, err error) {
	if c.repository == "" {
		return a.listTags(ctx, registry.Reference{Repository: strings.TrimPrefix(c.name, "oci://")})
	}
	var index []byte
	client := http.Client{Transport: a.policy.Transport()}
	defer client.CloseIdleConnections()
	err = a.policy.Do(ctx, "reading "+c.repository, func() error {
		req, err := http.NewRequestWithContext(ctx, http.MethodGet, c.repository+"/index.yaml", nil)
		if err != nil {
			return err
		}
		resp, err := client.Do(req)
		if err != nil {
			return err
		}
		defer resp.Body.Close()
		if resp.StatusCode != http.StatusOK {
			return fmt.Errorf("its index.yaml answers %s", resp.Status)
		}
		index, err = disk.ReadText(resp.Body, maxInput)
		return err
	})
	if err != nil {
		return nil, err
	}
	for doc, problem := range yamlfile.Documents(bytes.NewReader(index)) {
		if problem != nil {
			return nil, fmt.Errorf("index.yaml:%w", problem)
		}
		for _, entry := range yamlfile.Items(doc, "entries", c.name) {
			versions = append(versions, strings.ReplaceAll(yamlfile.Text(entry, "version"), "+", "_"))
		}
	}
	return slices.Compact(versions), nil
}
