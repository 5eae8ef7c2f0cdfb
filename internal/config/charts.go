package config

import (
	"bytes"
	"errors"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/viaduct-build/viaduct/internal/artifact/chart"
	"github.com/viaduct-build/viaduct/internal/artifact/render"
	"github.com/viaduct-build/viaduct/internal/oci/registry"
	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/version"
)

func (p *Project) addCharts(plan *Plan, taken names) (trials []trial) {
	for _, keys := range p.settings.Charts {
		source, ok := p.readChart(keys)
		if !ok {
			continue
		}
		c := p.chartSpec(plan, keys, source.Name)
		if err := registry.CheckRepository(c.Repository); err != nil {
			p.fileProblem(keys.At, "the chart %s: %v", c.Name, err)
			continue
		}
		owner := ownerAt("the chart in "+keys.Dir.Value, keys.At)
		taken.take("repository", c.Repository, owner, keys.At)
		if !taken.takeChosenFile(c.File().Name, owner, keys.At) {
			continue
		}
		p.checkProfileChart(keys, c)
		c.Source = plan.giveSource(source.Files)
		plan.Release.Templates.Charts = append(plan.Release.Templates.Charts, c)
		trials = append(trials, func(sketch *record.Release) {
			if _, err := chart.Package(source.Files, c, render.Lasting(sketch), sketch.CommitTime); err != nil {
				p.fileProblem(keys.At, "the chart %s: %v", c.Name, err)
			}
			p.warnOfChart(keys, source, sketch)
		})
	}
	return trials
}

// warnOfChart warns if the packaged chart might not refer to this release's images.
func (p *Project) warnOfChart(keys chartSettings, source chart.Source, sketch *record.Release) {
	for _, name := range slices.Sorted(maps.Keys(source.Files)) {
		if left := render.Unresolved(source.Files[name]); name != "values.yaml" && strings.Contains(left, "://") {
			p.warn(keys.At, "in the chart's %s, %s is left as it is: only values.yaml is filled in", name, left)
		}
	}
	isPinned := bytes.Contains(source.Files["values.yaml"], []byte("viaduct://"))
	for _, t := range keys.Values {
		isPinned = isPinned || strings.Contains(t.Value, ".Digest") || strings.Contains(t.Value, ".Reference")
	}
	hasVersionTag := func(c record.Component) bool { return c.VersionTag(sketch.Version) != "" }
	if !isPinned && len(sketch.Components) > 0 && !slices.ContainsFunc(sketch.Components, hasVersionTag) {
		p.warn(keys.At, "no tag holds the version, so the chart %s needs .Digest to name this release", source.Name)
	}
}

func (p *Project) readChart(keys chartSettings) (chart.Source, bool) {
	dir, ok := p.top().expand(keys.Dir)
	if ok && dir == "" {
		p.problems.Add(keys.At, `a chart needs "dir": its folder`)
	}
	if !ok || dir == "" {
		return chart.Source{}, false
	}
	folder, err := p.chartFiles(dir, keys.Ignored)
	if err != nil {
		p.fileProblem(keys.Dir.At, "%v", err)
		return chart.Source{}, false
	}
	source, err := chart.Read(folder)
	if err != nil {
		p.fileProblem(keys.Dir.At, "the chart in %s: %v", dir, err)
	}
	return source, err == nil || errors.Is(err, chart.ErrDependency)
}

func (p *Project) chartRepository(keys chartSettings, name string) string {
	return path.Join(strings.Trim(p.top().text(keys.Repository.or("charts", keys.At)), "/"), name)
}

func (p *Project) chartSpec(plan *Plan, keys chartSettings, name string) record.ChartSpec {
	c := record.ChartSpec{Name: name, Repository: p.chartRepository(keys, name), AppVersion: appVersion(plan.Release)}
	var isExact bool
	c.Version, isExact = chart.Version(plan.Release.Version)
	if !isExact && p.options.Push && len(p.options.Tags) == 0 {
		p.problems.Add(keys.At, "%v", chart.NoSemVer(plan.Release.Version))
	}
	c.Tags = []string{chart.Tag(c.Version)}
	for key, template := range keys.Values {
		if c.Values == nil {
			c.Values = map[string]string{}
		}
		c.Values[key] = template.Value
	}
	return c
}

// appVersion returns the version as the images' tags spell it, since most charts use appVersion as their default tag.
func appVersion(spec record.Spec) string {
	for _, c := range spec.Components {
		for _, tag := range c.Tags {
			if c.Images() > 0 && version.Spells(tag, spec.Version) {
				return tag
			}
		}
	}
	return spec.Version
}

// checkProfileChart refuses a profile's chart that would overwrite the full release's chart: both have the same tag.
func (p *Project) checkProfileChart(keys chartSettings, ours record.ChartSpec) {
	if p.options.Profile == "" || p.ownRegistry() {
		return
	}
	full := p.fullRelease()
	for _, theirs := range p.plain.Charts {
		source, ok := full.readChart(theirs)
		if ok && full.chartRepository(theirs, source.Name) == ours.Repository {
			const cure = `give it another "repository"`
			p.problems.Add(keys.At, "profile %s cannot publish the full release's chart; %s", p.options.Profile, cure)
		}
	}
}
