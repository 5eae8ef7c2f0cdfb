package shard

import (
	"cmp"
	"maps"
	"slices"

	"github.com/viaduct-build/viaduct/internal/record"
)

// Jobs that do not push cannot agree on the results of the user's commands, which may differ each time. So here a
// result counts by its input.

// isChanged reports whether a file is a program after go.after. All that the target yields then depends on it.
func isChanged(f record.File) bool { return f.Input != "" && !f.IsContent() }

// hasOtherResult reports whether go.after has made something else of one of a target's programs than others show.
func hasOtherResult(b record.Built, others []record.File) bool {
	for _, f := range b.Files {
		differs := func(other record.File) bool { return other.Input == f.Input && other.SHA256 != f.SHA256 }
		if isChanged(f) && slices.ContainsFunc(others, differs) {
			return true
		}
	}
	return false
}

func sameResult(a, b record.Built) bool {
	onlyInputs := hasOtherResult(a, b.Files)
	return maps.Equal(identity(a, onlyInputs), identity(b, onlyInputs))
}

// identity returns what two builds of a target must agree on. With onlyInputs, that is what go.after was given.
func identity(b record.Built, onlyInputs bool) map[string]string {
	hashes := map[string]string{}
	for _, f := range b.Files {
		if isChanged(f) || !onlyInputs {
			hashes[f.Name] = cmp.Or(f.Input, f.SHA256)
		}
	}
	if b.Image != nil && !onlyInputs {
		hashes[""] = b.Image.Digest.Hex
	}
	return hashes
}

// Adopt replaces the results of the user's commands with those that a version's record has for the same inputs.
func (j Joined) Adopt(first *record.Release) {
	isRecorded := func(f record.File) bool {
		theirs, found := first.File(f.Name)
		return found && f.Input != "" && theirs.Input == f.Input
	}
	hasOtherInput := func(f record.File) bool { return isChanged(f) && !isRecorded(f) }
	for target, b := range j.Built {
		adoptsAll := hasOtherResult(b, first.Files) && !slices.ContainsFunc(b.Files, hasOtherInput)
		b.Files = slices.Clone(b.Files)
		b.BuildInfo = maps.Clone(b.BuildInfo)
		for i, f := range b.Files {
			theirs, found := first.File(f.Name)
			if !found || !adoptsAll && !isRecorded(f) {
				continue
			}
			b.Files[i] = theirs
			if info, isProgram := b.BuildInfo[f.SHA256]; isProgram { // an SBOM looks it up by the digest
				b.BuildInfo[theirs.SHA256] = info
			}
		}
		if adoptsAll && b.Image != nil {
			b.Image = cmp.Or(imageOf(first, target), b.Image)
		}
		j.Built[target] = b
	}
}

func imageOf(release *record.Release, target record.Target) *record.Image {
	for _, c := range release.Components {
		for _, img := range c.Images {
			if c.Name == target.Component && img.IsFor(target.Platform) {
				return &img
			}
		}
	}
	return nil
}
