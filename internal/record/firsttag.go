package record

import (
	"slices"

	"github.com/viaduct-build/viaduct/internal/version"
)

// FirstTag returns the one of a component's tags in which a rerun without a record looks for an earlier run's images.
// That is the first tag that holds the version, which is written before all others, or else the first of all.
func FirstTag(tags []string, releaseVersion string) string {
	if len(tags) == 0 {
		return ""
	}
	holdsVersion := func(tag string) bool { return version.InTag(tag, releaseVersion) }
	return tags[max(slices.IndexFunc(tags, holdsVersion), 0)]
}
