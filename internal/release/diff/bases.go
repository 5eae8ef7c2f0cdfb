package diff

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/viaduct-build/viaduct/internal/config"
	"github.com/viaduct-build/viaduct/internal/oci/registry"
	"github.com/viaduct-build/viaduct/internal/record"
)

// baseChanges compares an image's base, and the other images that went into it.
func (c *comparison) baseChanges(was, now image) (changes []Change) {
	from, to := c.from.Release, c.to.Release
	if was.Base != now.Base {
		changes = append(changes, c.baseChange(was, now))
	}
	fromReads, toReads := readsOf(from, was), readsOf(to, now)
	if was.Base == config.FromDockerfile && (was.Reads == nil || now.Reads == nil) {
		// An older record does not say which image read what.
		fromReads = pinsOf(from, slices.Collect(maps.Keys(from.Bases)))
		toReads = pinsOf(to, slices.Collect(maps.Keys(to.Bases)))
	} else if was.Reads == nil && listsNoReads(from) || now.Reads == nil && listsNoReads(to) {
		return changes
	}
	return append(changes, valueChanges(Base, fromReads, toReads)...)
}

// baseChange has the form of a change to any other image that was read, so that the two fold into one.
func (c *comparison) baseChange(was, now image) Change {
	from, to := baseName(c.from.Release, was), baseName(c.to.Release, now)
	if from == to { // one index has given them different images
		from = shortened(was.Base)
		to = shortened(now.Base)
	}
	name, _, _ := strings.Cut(from, "@")
	change := Change{Kind: Base, Name: name, Action: Changed, group: baseKey(was)}
	change.From = strings.TrimPrefix(from, name+"@")
	change.To = strings.TrimPrefix(to, name+"@")
	return change
}

// listsNoReads reports whether a record is too old to say which image read which reference.
func listsNoReads(r *record.Release) bool {
	for _, img := range imagesOf(r) {
		if len(img.Reads) > 0 {
			return false
		}
	}
	return len(r.Bases) > 0
}

// baseKey returns the key of an image's base in its record's Bases, if the base is named by a tag.
func baseKey(img image) string {
	name, _, _ := strings.Cut(img.Base, "@")
	ref, err := registry.ParseReference(name, "")
	if err != nil || ref.Layout != "" {
		return name
	}
	return ref.Canonical()
}

// baseName prefers the digest of the base's index, which is the same for every platform.
func baseName(r *record.Release, img image) string {
	name, _, isPinned := strings.Cut(img.Base, "@")
	if !isPinned {
		return name
	}
	for _, key := range append([]string{baseKey(img)}, img.Reads...) {
		if digest, ok := r.Bases[key]; ok && isBaseKey(img, key) {
			return shortened(name + "@" + digest.String())
		}
	}
	return shortened(img.Base)
}

// isBaseKey reports whether a key of Bases is that of the image's base, by its tag or by a digest.
func isBaseKey(img image, key string) bool {
	repository, _, isPinned := strings.Cut(key, "@")
	return key == baseKey(img) || isPinned && strings.HasPrefix(baseKey(img), repository+":")
}

// readsOf returns the pins of the images that went into an image beside its base.
func readsOf(r *record.Release, img image) map[string]string {
	return pinsOf(r, slices.DeleteFunc(slices.Clone(img.Reads), func(key string) bool { return isBaseKey(img, key) }))
}

func pinsOf(r *record.Release, keys []string) map[string]string {
	pins := map[string]string{}
	for _, key := range keys {
		name, _, _ := strings.Cut(key, "@")
		pins[name] = strings.TrimSpace(pins[name] + " " + shortened(r.Bases[key].String()))
	}
	return pins
}

// shortened cuts the digest at the end of a reference down to 12 digits.
func shortened(reference string) string {
	before, digits, hasDigest := strings.Cut(reference, "sha256:")
	if !hasDigest {
		return reference
	}
	return fmt.Sprintf("%ssha256:%.12s", before, digits)
}
