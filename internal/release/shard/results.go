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

func sameResult(a, b record.Built) bool { return maps.Equal(identity(a), identity(b)) }

// identity returns what two builds of a target must agree on.
func identity(b record.Built) map[string]string {
	hasChanged := slices.ContainsFunc(b.Files, isChanged)
	hashes := map[string]string{}
	for _, f := range b.Files {
		if isChanged(f) || !hasChanged {
			hashes[f.Name] = cmp.Or(f.Input, f.SHA256)
		}
	}
	if b.Image != nil && !hasChanged {
		hashes[""] = b.Image.Digest.Hex
	}
	return hashes
}

// Adopt replaces the results of the user's commands with those that a version's record has for the same inputs.
func (j Joined) Adopt(first *record.Release) {
	isRecorded := func(f record.File) bool {
		theirs, found := first.File(f.Name)
		return found && theirs.Input == f.Input
	}
	for target, b := range j.Built {
		changed := slices.DeleteFunc(slices.Clone(b.Files), func(f record.File) bool { return !isChanged(f) })
		adoptsAll := len(changed) > 0 && len(slices.DeleteFunc(changed, isRecorded)) == 0
		b.Files = slices.Clone(b.Files)
		for i, f := range b.Files {
			if theirs, found := first.File(f.Name); found && (adoptsAll || f.Input != "" && isRecorded(f)) {
				b.Files[i] = theirs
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
