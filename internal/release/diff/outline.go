package diff

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/viaduct-build/viaduct/internal/oci/verify"
	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/platforms"
)

// releaseChanges compares what the records say of each release as a whole.
func (c *comparison) releaseChanges() []Change {
	from, to := c.from.Release, c.to.Release
	changes := valueChanges(Release, extrasOf(from), extrasOf(to))
	// An older record does not say what is attached.
	bothSay := from.Attached != record.Attached{} && to.Attached != record.Attached{}
	if bothSay || from.Viaduct == to.Viaduct {
		changes = append(changes, valueChanges(Release, attachedTo(from), attachedTo(to))...)
	}
	if from.Go.Version != "" && to.Go.Version != "" { // else one of them compiled nothing
		changes = append(changes, valueChanges(Go, toolchainOf(from), toolchainOf(to))...)
	}
	return changes
}

const goVersion = "version"

func toolchainOf(r *record.Release) map[string]string {
	return withoutEmpty(map[string]string{
		goVersion:      r.Go.Version,
		"GOFLAGS":      r.Go.Flags,
		"GOEXPERIMENT": r.Go.Experiment,
		"GOFIPS140":    r.Go.FIPS140,
	})
}

// extrasOf lists what comes with a release.
func extrasOf(r *record.Release) map[string]string {
	extras := map[string]string{}
	if r.Payload != nil {
		extras["payload"] = ""
	}
	for _, f := range r.Files {
		if f.Attestation && f.Kind != "" {
			extras[string(f.Kind)+" files"] = ""
		}
	}
	return extras
}

func attachedTo(r *record.Release) map[string]string {
	attached := map[string]string{}
	for name, has := range map[string]bool{
		"images' SBOMs":      r.Attached.SBOMs,
		"images' provenance": r.Attached.Provenance,
		"images' signatures": r.Attached.Signatures,
	} {
		if has {
			attached[name] = ""
		}
	}
	return attached
}

func withoutEmpty(values map[string]string) map[string]string {
	maps.DeleteFunc(values, func(_, value string) bool { return value == "" })
	return values
}

// platformName leaves out the Windows revision, which each patch of a base raises.
func platformName(p platforms.Platform) string {
	if p.OS == "" {
		return ""
	}
	p.OSVersion = verify.WindowsBuild(p.OSVersion)
	return p.String()
}

// targetsOf returns each component and platform for which a release has an image or a file.
func targetsOf(r *record.Release) (targets []Place) {
	for _, c := range r.Components {
		for _, img := range c.Images {
			targets = append(targets, Place{Component: c.Name, Platform: platformName(img.Platform)})
		}
	}
	for _, f := range r.Files {
		if f.Platform.OS == "" {
			continue
		}
		for _, name := range append([]string{f.Component}, f.Components...) {
			if name != "" {
				targets = withPlaces(targets, []Place{{Component: name, Platform: platformName(f.Platform)}})
			}
		}
	}
	return targets
}

// outlineChanges lists the components, platforms and artifacts that only one release has.
func (c *comparison) outlineChanges() []Change {
	from, to := c.from.Release, c.to.Release
	return slices.Concat(onlyIn(to, from, Added), onlyIn(from, to, Removed))
}

func onlyIn(r, other *record.Release, action Action) (changes []Change) {
	theirs := targetsOf(other)
	for _, target := range targetsOf(r) {
		change := Change{Kind: Component, Name: target.Component, Action: action, Where: []Place{target}}
		if slices.ContainsFunc(theirs, func(p Place) bool { return p.Component == target.Component }) {
			change.Kind = Platform
			change.Name = target.Platform
		}
		if !slices.Contains(theirs, target) {
			changes = append(changes, change)
		}
	}
	for _, a := range r.Artifacts {
		if _, shared := artifactLike(other, a); !shared {
			changes = append(changes, Change{Kind: Kind(a.Kind), Name: a.Name, Action: action})
		}
	}
	return changes
}

func artifactLike(r *record.Release, a record.Artifact) (record.Artifact, bool) {
	i := slices.IndexFunc(r.Artifacts, func(b record.Artifact) bool { return b.Kind == a.Kind && b.Name == a.Name })
	if i < 0 {
		return record.Artifact{}, false
	}
	return r.Artifacts[i], true
}

// chartOf returns the name of the chart that a file holds, or "". A chart's file is <name>-<version>.tgz.
func chartOf(r *record.Release, f record.File) (name string) {
	for _, a := range r.Artifacts {
		isItsFile := a.IsChart() && f.Kind == record.KindChart && strings.HasPrefix(path.Base(f.Name), a.Name+"-")
		if isItsFile && len(a.Name) > len(name) {
			name = a.Name
		}
	}
	return name
}
