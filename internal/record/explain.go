package record

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/viaduct-build/viaduct/platforms"
)

// Explain says, for each name that Differences lists, what the two records tell of how it differs.
func (r *Release) Explain(other *Release) (lines []string) {
	for _, name := range r.Differences(other) {
		ours, inOurs := r.component(name)
		theirs, inTheirs := other.component(name)
		if inOurs && inTheirs {
			lines = append(lines, ours.explain(theirs)...)
			continue
		}
		isItsChecksum := func(f File) bool { return "file "+f.Name == name && f.IsChecksum() }
		if slices.ContainsFunc(r.Files, isItsChecksum) || slices.ContainsFunc(other.Files, isItsChecksum) {
			continue
		}
		lines = append(lines, name+onlyIn(r.content()[name], other.content()[name]))
	}
	if len(lines) == 0 {
		return r.Differences(other)
	}
	return lines
}

func onlyIn(ours, theirs string) string {
	switch {
	case ours == "":
		return ", which this build lacks"
	case theirs == "":
		return ", which that release lacks"
	}
	return ""
}

func (r *Release) component(name string) (Component, bool) {
	i := slices.IndexFunc(r.Components, func(c Component) bool { return c.Name == name })
	if i < 0 {
		return Component{}, false
	}
	return r.Components[i], true
}

func (c Component) explain(other Component) (lines []string) {
	theirs := map[platforms.Platform]Image{}
	for _, img := range other.Images {
		theirs[img.Platform] = img
	}
	for _, img := range c.Images {
		twin, listed := theirs[img.Platform]
		delete(theirs, img.Platform)
		target := Target{Component: c.Name, Platform: img.Platform}.String()
		if !listed {
			lines = append(lines, target+", which that release lacks")
		} else if twin.Digest != img.Digest {
			lines = append(lines, target+": "+img.explain(twin))
		}
	}
	for _, p := range slices.SortedFunc(maps.Keys(theirs), platforms.Compare) {
		lines = append(lines, Target{Component: c.Name, Platform: p}.String()+", which this build lacks")
	}
	if len(lines) == 0 {
		return []string{c.Name + ": the index's annotations"}
	}
	return lines
}

func (img Image) explain(other Image) string {
	var parts []string
	if img.Base != other.Base {
		parts = append(parts, "the base")
	}
	for _, p := range img.Programs {
		same := func(theirs Program) bool { return theirs.Path == p.Path && theirs.Digest == p.Digest }
		if !slices.ContainsFunc(other.Programs, same) {
			parts = append(parts, "the program "+p.Path)
		}
	}
	return cmp.Or(strings.Join(parts, "; "), "its files or its config")
}

// Causes lists how r was made otherwise than an earlier release of its version.
func (r *Release) Causes(earlier *Release) (causes []string) {
	settings := []Setting{
		{Name: "commit", Want: r.Commit, Got: earlier.Commit},
		{Name: "working tree", Want: r.tree(), Got: earlier.tree()},
		{Name: "Viaduct", Want: r.Viaduct, Got: earlier.Viaduct},
	}
	for _, s := range settings {
		if s.Want != "" && s.Got != "" {
			causes = append(causes, FirstDifference(s))
		}
	}
	causes = append(causes, r.Go.Difference(earlier.Go))
	if r.Config != earlier.Config {
		causes = append(causes, "its build.yaml had other settings")
	}
	return slices.DeleteFunc(causes, func(cause string) bool { return cause == "" })
}

// Misfits says what is sure to differ between a release and any build of the spec.
func (s Spec) Misfits(r *Release) (lines []string) {
	ours := s.Sketch().outline()
	theirs := r.outline()
	for _, name := range ours {
		if !slices.Contains(theirs, name) {
			lines = append(lines, name+", which that release lacks")
		}
	}
	for _, name := range theirs {
		if !slices.Contains(ours, name) {
			lines = append(lines, name+", which this build lacks")
		}
	}
	return lines
}

func (r *Release) outline() (names []string) {
	for _, c := range r.Components {
		for _, img := range c.Images {
			names = append(names, imageName(c.Name, img.Platform))
		}
	}
	for _, f := range r.Files {
		if f.IsListed() {
			names = append(names, "file "+f.Name)
		}
	}
	return names
}

// imageName leaves out the Windows version, which a base makes longer.
func imageName(component string, p platforms.Platform) string {
	return component + " " + path.Join(p.OS, p.Arch, p.Variant)
}
