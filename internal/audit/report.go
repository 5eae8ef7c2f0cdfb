// Package audit checks the images of an inventory against their registries, and reports on which platforms each
// workload can run. It also suggests versions and patches that close the gaps.
package audit

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/viaduct-build/viaduct/internal/audit/helm"
	"github.com/viaduct-build/viaduct/internal/audit/input"
	"github.com/viaduct-build/viaduct/internal/audit/inventory"
	"github.com/viaduct-build/viaduct/internal/audit/source"
	"github.com/viaduct-build/viaduct/internal/sys/network"
	"github.com/viaduct-build/viaduct/platforms"
)

// Report is the result of an audit. Its JSON form is the output of "--format json".
type Report struct {
	Platforms  []platforms.Platform       `json:"platforms"`
	Nodes      map[platforms.Platform]int `json:"nodes,omitempty"`
	Services   []Service                  `json:"services"`
	Charts     []string                   `json:"charts,omitempty"` // advice, from --suggest
	NotAudited inventory.Omissions        `json:"notAudited"`

	// These count combinations of workload, image and platform. An accepted gap or unknown counts only as accepted.
	Gaps     int `json:"gaps"`
	Unknowns int `json:"unknowns"`
	Accepted int `json:"accepted"`

	onlyGaps bool
	totals   []string // the summary of the full report, if onlyGaps is set
}

// Verdicts maps each platform of the report to a verdict.
type Verdicts map[platforms.Platform]Verdict

// Service is a group of workloads that belong together.
type Service struct {
	Name      string     `json:"name"`
	Verdicts  Verdicts   `json:"verdicts"`
	Workloads []Workload `json:"workloads"`
}

// Workload holds the verdicts for one workload. A workload supports a platform if all its images do.
type Workload struct {
	Name     string   `json:"name"`
	Source   string   `json:"source,omitempty"`
	Verdicts Verdicts `json:"verdicts"`
	Images   []Image  `json:"images"`

	from *inventory.Workload
}

// Image is one image of a workload.
type Image struct {
	Reference   string                        `json:"reference"`
	Digest      string                        `json:"digest,omitempty"`
	Inferred    bool                          `json:"inferred"`
	Verdicts    Verdicts                      `json:"verdicts"`
	Details     map[platforms.Platform]string `json:"details,omitempty"`
	Accepted    map[platforms.Platform]string `json:"accepted,omitempty"` // the ignore file's reasons
	Suggestions []string                      `json:"suggestions,omitempty"`

	// These are set only for an image with a gap or an unknown.
	At        source.Place `json:"at,omitzero"`
	ValuesKey string       `json:"valuesKey,omitempty"` // the chart's key that sets the image
}

// Question holds the settings of one audit.
type Question struct {
	Platforms []platforms.Platform
	Ignore    *Ignore
	Suggest   bool
	Input     input.Options // for rendering a chart's later versions
}

// Audit checks every image of the inventory. An image that cannot be read gets the verdict Unknown, and the audit goes
// on.
func (a *Auditor) Audit(ctx context.Context, inv *inventory.Inventory, q Question) (*Report, error) {
	a.prefetch(ctx, inv, q)

	report := &Report{Platforms: q.Platforms, Nodes: map[platforms.Platform]int{}}
	report.NotAudited = append(inventory.Omissions{}, inv.NotAudited...)
	for _, n := range inv.Nodes {
		report.Nodes[n.Platform]++
	}
	for _, w := range inv.Sorted() {
		if n := len(report.Services); n == 0 || report.Services[n-1].Name != w.Service {
			report.Services = append(report.Services, Service{Name: w.Service, Verdicts: Verdicts{}})
		}
		service := &report.Services[len(report.Services)-1]
		judged := a.judge(ctx, inv, w, q, report)
		service.Workloads = append(service.Workloads, judged)
	}
	for _, service := range report.Services {
		service.sumUp()
	}
	for _, c := range inv.Charts {
		if q.Suggest && report.hasGap(c) {
			report.Charts = append(report.Charts, a.suggestChart(ctx, c, q))
		}
	}
	return report, ctx.Err()
}

// prefetch fetches the images in parallel. It skips the platforms that a workload cannot be scheduled on.
func (a *Auditor) prefetch(ctx context.Context, inv *inventory.Inventory, q Question) {
	asked := map[findingKey]bool{}
	var group errgroup.Group
	group.SetLimit(4 * network.Connections)
	for _, w := range inv.Workloads {
		for _, u := range w.Images {
			for _, p := range q.Platforms {
				key := findingKey{u.Image, p}
				if _, isKnown := findOffline(inv, w, u, p); asked[key] || isKnown {
					continue
				}
				asked[key] = true
				group.Go(func() error {
					if a.find(ctx, u.Image, p).verdict.isGap() && q.Suggest {
						a.suggest(ctx, u.Image, p)
					}
					return nil
				})
			}
		}
	}
	_ = group.Wait()
}

var severity = []Verdict{"", Supported, Restricted, Unknown, Missing, Mislabelled}

func (v Verdicts) worsen(other Verdicts) {
	for p, verdict := range other {
		if slices.Index(severity, verdict) > slices.Index(severity, v[p]) {
			v[p] = verdict
		}
	}
}

func (r *Report) hasGap(c helm.Chart) bool {
	for _, s := range r.Services {
		for _, w := range s.Workloads {
			if w.from.Chart != nil && w.from.Chart.Arg == c.Arg && slices.ContainsFunc(w.Images, Image.hasGap) {
				return true
			}
		}
	}
	return false
}

func (img Image) hasGap() bool {
	for p, verdict := range img.Verdicts {
		if verdict.isGap() && img.Accepted[p] == "" {
			return true
		}
	}
	return false
}

// comment returns the text of the table's last column.
func (img Image) comment(list []platforms.Platform) string {
	var notes []string
	note := func(text string) {
		if text != "" && !slices.Contains(notes, text) {
			notes = append(notes, text)
		}
	}
	if img.Inferred {
		note("inferred")
	}
	for _, p := range list {
		switch img.Verdicts[p] {
		case Mislabelled:
			note(fmt.Sprintf("mislabelled as %s: %s", p, img.Details[p]))
		case Restricted:
			note(cmp.Or(img.Details[p], "restricted to platforms other than "+p.String()))
		default:
			note(img.Details[p])
		}
		if reason := img.Accepted[p]; reason != "" {
			note("accepted: " + reason)
		}
	}
	for _, suggestion := range img.Suggestions {
		note(suggestion)
	}
	return strings.Join(notes, "; ")
}
