package release

import (
	"fmt"

	"github.com/viaduct-build/viaduct/internal/version"
)

// action is what to do with a tag or a marker.
type action int

const (
	move    action = iota
	keep           // it names this release already
	leave          // it names a newer one
	overrun        // move, though it names a release that outranks ours
)

// rule is the one rule for tags and markers, given a name that holds other
// content than ours. now has no version where the name holds no release.
func (r *run) rule(name string, ours, now version.Release) (action, error) {
	if now.Version == "" {
		return move, nil
	}
	switch ours.Against(now) {
	case version.Older:
		return leave, nil
	case version.Unversioned:
		if r.Force {
			return overrun, nil
		}
		return leave, fmt.Errorf("%s names %s, and %s is no version, so it may come from an old branch\n"+
			"  fetch git's tags (git fetch --tags --unshallow), or pass --version or --force", name, now.Version, ours.Version)
	case version.Same:
		if !r.replaces(ours.Version) {
			return leave, fmt.Errorf("%s names %s already, with other content%s", name, now.Version, otherContentAdvice)
		}
	case version.Tied, version.Newer:
	}
	return move, nil
}
