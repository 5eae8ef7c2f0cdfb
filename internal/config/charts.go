package config

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/viaduct-build/viaduct/internal/artifact/chart"
	"github.com/viaduct-build/viaduct/internal/artifact/chart/helmcheck"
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
		c := p.chartSpec(plan, keys, source.About)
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
		var given []byte
		if name := p.top().text(keys.CheckWith); name != "" {
			given, _ = p.textFile(name, keys.CheckWith.At)
			if err := helmcheck.CheckValues(given); err != nil {
				p.fileProblem(keys.CheckWith.At, "%s: %v", name, err)
				continue
			}
		}
		trials = append(trials, func(sketch *record.Release) {
			if err := p.tryChart(keys, source.Files, c, given, sketch); err != nil {
				p.fileProblem(keys.At, "the chart %s: %v", c.Name, err)
			}
			p.warnOfChart(keys, source, sketch)
		})
	}
	return trials
}

// tryChart fails for a chart that Helm could not install, or whose pods could not pull their images.
func (p *Project) tryChart(
	keys chartSettings, files record.Tree, c record.ChartSpec, given []byte, sketch *record.Release,
) error {
	packaged, err := chart.Package(files, c, render.Lasting(sketch), sketch.CommitTime)
	if err != nil {
		return err
	}
	manifests, err := packaged.Try(files, given)
	if err != nil {
		const cure = `if the chart needs values from its users, put examples into a file for "checkWith"`
		return fmt.Errorf("%w\n%s", err, cure)
	}
	for _, name := range render.Unpushed(sketch, render.Deployed(manifests)) {
		const unpushed = `it deploys %s, which this release does not push; set that tag under "values"`
		isMeantAsOurs := strings.Contains(name.Tag, strings.TrimPrefix(sketch.Version, "v"))
		if isMeantAsOurs || name.Tag == c.Version {
			return fmt.Errorf(unpushed, name)
		}
		p.warn(keys.At, "the chart %s: "+unpushed, c.Name, name) // it may be meant to run an earlier release
	}
	return nil
}

// warnOfChart warns if the packaged chart might not refer to this release's images.
func (p *Project) warnOfChart(keys chartSettings, source chart.Source, sketch *record.Release) {
	for _, name := range slices.Sorted(maps.Keys(source.Files)) {
		if name == "values.yaml" || !bytes.Contains(source.Files[name], []byte("://")) {
			continue
		}
		if left := render.Unresolved(source.Files[name]); strings.Contains(left, "://") {
			p.warn(keys.At, "in the chart's %s, %s is left as it is: only values.yaml is filled in", name, left)
		}
	}
	isPinned := bytes.Contains(source.Files["values.yaml"], []byte("viaduct://"))
	for _, t := range slices.AppendSeq(slices.Collect(maps.Values(keys.Values)), maps.Values(keys.AddValues)) {
		isPinned = isPinned || strings.Contains(t.Value, ".Digest") || strings.Contains(t.Value, ".Reference")
	}
	hasVersionTag := func(c record.Component) bool { return c.VersionTag(sketch.Version) != "" }
	if !isPinned && len(sketch.Components) > 0 && !slices.ContainsFunc(sketch.Components, hasVersionTag) {
		const moves = "no tag holds the version, so the chart %s needs .Digest to name this release"
		p.warn(keys.At, moves, source.About.Name)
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
	return path.Join(strings.Trim(p.top().text(keys.Repository.or(record.ChartsDir, keys.At)), "/"), name)
}

func (p *Project) chartSpec(plan *Plan, keys chartSettings, about chart.About) record.ChartSpec {
	s := scope{project: p, chart: &about}
	c := record.ChartSpec{
		Name:       about.Name,
		Repository: p.chartRepository(keys, about.Name),
		AppVersion: cmp.Or(s.line(keys.AppVersion), p.appVersion(plan.Release, about)),
		Values:     unexpanded(keys.Values),
		AddValues:  unexpanded(keys.AddValues),
	}
	c.Version, c.IsShared = s.chartVersion(keys, plan.Release.Version)
	if err := chart.CheckVersions(plan.Release.Version, c); err != nil && p.options.Push && len(p.options.Tags) == 0 {
		p.problems.Add(keys.At, "%v", err)
	}
	c.Tags = []string{chart.Tag(c.Version)}
	if err := registry.CheckTag(c.Tags[0]); err != nil {
		p.problems.Add(keys.At, "the version of the chart %s: %v", c.Name, err)
	}
	return c
}

func unexpanded(keys map[string]text) (templates map[string]string) {
	for key, template := range keys {
		if templates == nil {
			templates = map[string]string{}
		}
		templates[key] = template.Value
	}
	return templates
}

// chartVersion also reports whether other releases may hold the same version of the chart.
func (s scope) chartVersion(keys chartSettings, release string) (_ string, isShared bool) {
	usual, _ := chart.Version(release)
	own, ok := s.expand(keys.Version)
	own = strings.TrimSpace(own)
	exact, isExact := chart.Version(own)
	switch {
	case !keys.Version.set() && version.IsFinal(release) && chart.IsLower(usual, s.chart.Version):
		const lowers = "the chart %s has version %s, and would be published as %s, which Helm ranks below that\n" +
			`  set its "version" to "{{.Chart.Version}}" to keep its own, or to "{{.Version}}" for the release's`
		s.problem(keys.At, lowers, s.chart.Name, s.chart.Version, usual)
	case !keys.Version.set(), !ok, own == release && !strings.Contains(keys.Version.Value, ".Chart."):
	case !isExact:
		s.problem(keys.Version.At, "a chart needs a version such as 1.2.3 or 1.2.3-rc.1, not %.80q", own)
	case version.IsFinal(release):
		return exact, true
	default:
		return chart.Prerelease(exact, release), false
	}
	return usual, false
}

// appVersion returns the images' tag that names this release, since most charts use appVersion as their default tag.
func (p *Project) appVersion(spec record.Spec, about chart.About) string {
	if len(spec.Components) == 0 { // the application is released elsewhere
		return about.AppVersion
	}
	var tags []string
	for _, c := range spec.Components {
		if c.Images() > 0 {
			tags = append(tags, c.Tags...)
		}
	}
	mayBeLeftOut := func(tag string) bool { return p.tagBranches[tag] != "" }
	tags = slices.DeleteFunc(tags, mayBeLeftOut)
	for _, names := range []func(tag, release string) bool{version.Spells, version.InTag, version.HeldBy} {
		if i := slices.IndexFunc(tags, func(tag string) bool { return names(tag, spec.Version) }); i >= 0 {
			return tags[i]
		}
	}
	if i := slices.IndexFunc(tags, spec.IsOwnTag); i >= 0 {
		return tags[i]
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
		if ok && full.chartRepository(theirs, source.About.Name) == ours.Repository {
			const cure = `give it another "repository"`
			p.problems.Add(keys.At, "profile %s cannot publish the full release's chart; %s", p.options.Profile, cure)
		}
	}
}
