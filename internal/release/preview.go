package release

import (
	"context"
	"encoding/json"
	"path/filepath"
	"slices"

	"github.com/viaduct-build/viaduct/builder"
	"github.com/viaduct-build/viaduct/internal/config"
	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/registry"
	"github.com/viaduct-build/viaduct/internal/store"
	"github.com/viaduct-build/viaduct/platforms"
)

// Preview is what a build would do. Its JSON form is the output of "plan".
type Preview struct {
	Version    string             `json:"version"`
	Commit     string             `json:"commit"`
	Profile    string             `json:"profile,omitempty"`
	Registry   string             `json:"registry,omitempty"`
	Store      string             `json:"store"`
	Partial    bool               `json:"partial"`
	Components []PreviewComponent `json:"components"`
	Payload    *PreviewComponent  `json:"payload,omitempty"`
	Markers    []record.Marker    `json:"markers"`
}

// PreviewComponent is one component of a Preview.
type PreviewComponent struct {
	Name       string          `json:"name"`
	Repository string          `json:"repository,omitempty"`
	Tags       []string        `json:"tags"`
	Targets    []PreviewTarget `json:"targets"`
}

// PreviewTarget is one target of a Preview.
type PreviewTarget struct {
	Platform platforms.Platform `json:"platform"`
	Base     string             `json:"base,omitempty"`
	ArchTags []string           `json:"archTags,omitempty"`
	Files    []string           `json:"files,omitempty"`
	State    builder.State      `json:"state"`
	Reason   string             `json:"reason"`
}

// Plan is preflight alone. It writes nothing but the cache.
func Plan(ctx context.Context, plan *config.Plan, o Options) (Preview, error) {
	unopened := &dist{dir: plan.Dist, store: store.NewFolder(plan.Dist, nil), layout: registry.NewLayout(filepath.Join(plan.Dist, layoutDir), nil)}
	o.Shard = false
	r, err := newRun(ctx, o, planFor(plan, o), unopened)
	if err != nil {
		return Preview{}, err
	}
	r.preview = true
	w, err := r.preflight(ctx, plan)
	if err != nil {
		return Preview{}, err
	}
	defer w.close()
	if err := w.lookAtBases(ctx); err != nil {
		return Preview{}, err
	}
	preview := Preview{
		Version: r.plan.Version, Commit: r.plan.Commit, Profile: r.plan.Profile, Registry: r.plan.Registry,
		Store: r.plan.Store, Partial: r.part, Markers: append([]record.Marker{}, r.plan.Markers...),
	}
	if preview.Store == "" {
		preview.Store = plan.Dist
	}
	i := 0 // plan.Targets is in the same order
	for _, planned := range r.plan.Components {
		c := PreviewComponent{Name: planned.Name, Tags: []string{}}
		for _, t := range planned.Targets {
			status := w.status(i)
			target := PreviewTarget{Platform: t.Platform, Files: t.Files, State: status.State, Reason: status.Reason}
			if plan.Targets[i].Image != nil {
				target.Base = w.bases.describe(plan.Targets[i])
			}
			if t.Image {
				c.Repository, c.Tags = r.plan.Qualify(planned.Repository), planned.Tags
			}
			for _, name := range t.ArchTags {
				target.ArchTags = append(target.ArchTags, r.plan.Qualify(name.String()))
			}
			c.Targets = append(c.Targets, target)
			i++
		}
		preview.Components = append(preview.Components, c)
	}
	if p := r.plan.Payload; p != nil {
		preview.Payload = &PreviewComponent{Name: p.Name, Repository: r.plan.Qualify(p.Repository), Tags: p.Tags, Targets: []PreviewTarget{}}
	}
	return preview, nil
}

// Matrix returns, as one line of JSON, a CI job for each platform, on a native runner where there is one.
func Matrix(plan *config.Plan) string {
	type job struct {
		Platform platforms.Platform `json:"platform"`
		Slug     string             `json:"slug"`
		Runner   string             `json:"runner"`
	}
	var jobs []job
	for _, t := range plan.Targets {
		j := job{t.Platform, t.Platform.Slug(), "ubuntu-24.04"}
		if t.Platform.OS == "linux" && t.Platform.Arch == "arm64" {
			j.Runner += "-arm"
		}
		if !slices.Contains(jobs, j) {
			jobs = append(jobs, j)
		}
	}
	slices.SortFunc(jobs, func(a, b job) int { return platforms.Compare(a.Platform, b.Platform) })
	line, _ := json.Marshal(map[string][]job{"include": jobs}) // strings alone
	return string(line)
}
