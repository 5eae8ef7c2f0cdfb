package record

import (
	"path"
	"slices"

	"github.com/viaduct-build/viaduct/platforms"
)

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
