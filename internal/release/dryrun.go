package release

import (
	"cmp"
	"context"
	"errors"

	"github.com/viaduct-build/viaduct/builder"
	"github.com/viaduct-build/viaduct/internal/compile/gocache"
	"github.com/viaduct-build/viaduct/internal/config"
	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/release/dist"
	"github.com/viaduct-build/viaduct/internal/release/publish"
	"github.com/viaduct-build/viaduct/internal/store"
	"github.com/viaduct-build/viaduct/internal/sys/parallel"
	"github.com/viaduct-build/viaduct/platforms"
)

// Forecast is what a build would do. Its JSON form is the output of "plan".
type Forecast struct {
	Version    string              `json:"version"`
	Commit     string              `json:"commit"`
	Profile    string              `json:"profile,omitempty"`
	Registry   string              `json:"registry,omitempty"`
	Store      string              `json:"store"`
	Partial    bool                `json:"partial"`
	Preview    bool                `json:"preview,omitempty"`
	Components []ComponentForecast `json:"components"`
	Payload    *ComponentForecast  `json:"payload,omitempty"`
	Markers    []record.Marker     `json:"markers"`
	Before     []string            `json:"before,omitempty"`    // with their templates as they are written
	Charts     []string            `json:"charts,omitempty"`    // as repository:tag
	Artifacts  []string            `json:"artifacts,omitempty"` // likewise
	Files      []string            `json:"files,omitempty"`     // those that belong to no target
	Extras     []string            `json:"extraRegistries,omitempty"`
	Page       string              `json:"page,omitempty"`
	GitFiles   []string            `json:"gitFiles,omitempty"` // as repository:path
	Moves      []publish.Move      `json:"moves,omitempty"`    // with --push
	GoCache    []gocache.Outlook   `json:"goCache,omitempty"`
}

// Conflicts returns the conflicts that would stop a real push.
func (f Forecast) Conflicts() error {
	var conflicts []error
	for _, m := range f.Moves {
		if m.Outcome == publish.Conflict {
			conflicts = append(conflicts, errors.New(m.Reason))
		}
	}
	return parallel.Distinct(conflicts)
}

// ComponentForecast is one component of a Forecast.
type ComponentForecast struct {
	Name       string           `json:"name"`
	Repository string           `json:"repository,omitempty"`
	Tags       []string         `json:"tags"`
	Targets    []TargetForecast `json:"targets"`
}

// TargetForecast is one target of a Forecast.
type TargetForecast struct {
	Platform platforms.Platform `json:"platform"`
	Base     string             `json:"base,omitempty"`
	ArchTags []string           `json:"archTags,omitempty"`
	Files    []string           `json:"files,omitempty"`
	State    builder.State      `json:"state"`
	Reason   string             `json:"reason"`
}

// DryRun runs preflight, and says what a build would do. It changes nothing but the local cache.
func DryRun(ctx context.Context, s Services, plan *config.Plan, o Options) (Forecast, error) {
	r, err := routeOf(ctx, s, plan, o, dist.View(plan.Dist))
	if err != nil {
		return Forecast{}, err
	}
	o.dryRun = true
	// Without --push, no emulator or worker is required: plans are often made on machines that have none.
	ready, err := preflight(ctx, s, plan, o, r, func(ctx context.Context) error {
		if !o.Push {
			return nil
		}
		return errors.Join(r.checkGates(ctx, s.host(plan.Dir)), checkTools(plan))
	})
	if err != nil {
		return Forecast{}, err
	}
	defer ready.close()
	if !plan.AwaitsBefore {
		r, err = ready.admit(ctx, s, plan, o, r)
	} else {
		err = admitAhead(s, plan, o)
	}
	if err != nil {
		return Forecast{}, err
	}
	if err := ready.work.CheckLoads(); err != nil && len(plan.Before) > 0 {
		s.Log.Warn(`"before" has yet to run, and until then %v`, err)
	} else if err != nil {
		return Forecast{}, err
	}
	if o.Push {
		// Jobs that can only read make plans too.
		warn := func(err error) { s.Log.Warn("a push from here would fail: %v", err) }
		probe := publish.Probe{StoreUse: store.Committing, Pushes: true, Refused: warn}
		if err := ready.checkReach(ctx, r, probe); err != nil {
			return Forecast{}, err
		}
	}
	if err := ready.bases.Check(ctx, plan.Targets); err != nil {
		return Forecast{}, err
	}
	f := ready.forecast(plan, r)
	if ready.goCache != nil {
		f.GoCache = ready.goCache.Outlooks(ctx)
	}
	if len(plan.TrialTags) > 0 {
		f.Store = plan.Dist
	}
	if o.Push && (!r.partial || len(plan.TrialTags) > 0) { // a shard names nothing
		f.Moves, err = r.to.DryRun(ctx, r.spec)
	}
	return f, err
}

func (f *Forecast) addExtras(plan *config.Plan, r route) {
	for _, command := range plan.Before {
		f.Before = append(f.Before, command.Shown)
	}
	for _, t := range r.spec.Sketch().Tags() {
		if t.IsChart() {
			f.Charts = append(f.Charts, t.String())
		} else if t.Of != nil {
			f.Artifacts = append(f.Artifacts, t.String())
		}
	}
	f.Files = record.Names(r.spec.SharedFiles())
	if r.partial || len(plan.TrialTags) > 0 {
		return
	}
	pushed, _, _ := plan.Release.Pushed()
	f.Extras = pushed.Extras()
	for _, g := range pushed.OnItsBranches().GitRepos {
		for _, file := range g.Files {
			f.GitFiles = append(f.GitFiles, g.Show(file))
		}
	}
	if pushed.Page != nil {
		f.Page = pushed.Page.Address()
	}
}

func (p prepared) forecast(plan *config.Plan, r route) Forecast {
	spec := r.spec
	f := Forecast{
		Version:  spec.Version,
		Commit:   spec.Commit,
		Profile:  spec.Profile,
		Registry: spec.Registry,
		Store:    cmp.Or(spec.Store, plan.Dist),
		Partial:  r.partial,
		Preview:  spec.IsPreview(),
		Markers:  append([]record.Marker{}, spec.Markers...),
	}
	f.addExtras(plan, r)
	i := 0 // plan.Targets is in the same order
	for _, wanted := range spec.Components {
		c := ComponentForecast{Name: wanted.Name, Tags: []string{}}
		for _, t := range wanted.Targets {
			status := p.work.Status(i)
			target := TargetForecast{Platform: t.Platform, State: status.State, Reason: status.Reason}
			target.Files = record.Names(t.Outputs)
			if plan.Targets[i].Image != nil {
				target.Base = p.bases.Describe(plan.Targets[i])
			}
			if t.Image {
				c.Repository = spec.Repository(wanted.Name)
				c.Tags = wanted.Tags
			}
			for _, tag := range t.ArchTags {
				target.ArchTags = append(target.ArchTags, spec.Qualify(tag.String()))
			}
			c.Targets = append(c.Targets, target)
			i++
		}
		f.Components = append(f.Components, c)
	}
	if payload := spec.Payload; payload != nil {
		f.Payload = &ComponentForecast{
			Name:       payload.Name,
			Repository: spec.Qualify(payload.Repository),
			Tags:       payload.Tags,
			Targets:    []TargetForecast{},
		}
	}
	return f
}
