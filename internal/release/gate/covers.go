package gate

import (
	"slices"

	"github.com/viaduct-build/viaduct/internal/oci/verify"
	"github.com/viaduct-build/viaduct/internal/record"
)

// CheckComplete fails with a mismatch for a record that is not that of a finished release.
func CheckComplete(release *record.Release) error {
	if !release.Complete {
		return verify.Mismatchf("its record is not complete: the run that claimed it is still going, or has failed")
	}
	if err := release.Check(); err != nil {
		return verify.Mismatchf("%v", err)
	}
	return nil
}

// covers checks the record against the spec, so that reading back the one proves the other.
func covers(spec record.Spec, release *record.Release) error {
	images := map[string][]record.Image{}
	for _, c := range release.Components {
		images[c.Name] = c.Images
	}
	files := map[string]bool{}
	for _, f := range release.Files {
		files[f.Name] = true
	}
	tested := map[record.Target]bool{}
	for _, outcome := range release.Smoke {
		tested[outcome.Target] = true
	}
	for _, c := range spec.Components {
		for _, t := range c.Targets {
			isForTarget := func(img record.Image) bool { return img.IsFor(t.Platform) }
			if t.Image && !slices.ContainsFunc(images[c.Name], isForTarget) {
				return verify.Mismatchf("%s has no image for %s", c.Name, t.Platform)
			}
			if t.Smoke && !tested[record.Target{Component: c.Name, Platform: t.Platform}] {
				return verify.Mismatchf("%s has no smoke test result for %s", c.Name, t.Platform)
			}
			for _, file := range record.Names(t.Outputs) {
				if !files[file] {
					return verify.Mismatchf("%s has no file %s", c.Name, file)
				}
			}
		}
	}
	for _, file := range record.Names(spec.SharedFiles()) {
		if !files[file] {
			return verify.Mismatchf("it has no file %s", file)
		}
	}
	for _, f := range spec.GitFiles() {
		if !files[f.Name] {
			return verify.Mismatchf("it has no file %s", f.Name)
		}
	}
	for _, registry := range append(spec.Extras(), spec.Registry) {
		if there := release.In(registry); there == nil || len(there.Artifacts) < spec.Templates.InRegistry() {
			return verify.Mismatchf("it is not whole in %s", registry)
		}
	}
	return nil
}
