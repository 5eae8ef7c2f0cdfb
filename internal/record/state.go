package record

import (
	"strings"

	"github.com/viaduct-build/viaduct/internal/version"
)

// State says in one word where a release stands.
type State string

// The states. A record stores only StateDraft and StatePruning. The others follow from its fields, and from a Yank.
const (
	StateComplete   State = "complete"
	StateIncomplete State = "incomplete" // its run is still going, or has failed
	StatePreview    State = "preview"
	StateDraft      State = "draft" // it waits for a person to publish its page
	StatePruning    State = "pruning"
	StateYanked     State = "yanked"
)

// StateWith returns the release's state, given the note of its yank, or nil.
func (r *Release) StateWith(yank *Yank) State {
	switch {
	case yank != nil:
		return StateYanked
	case r.State != "":
		return r.State
	case !r.Complete:
		return StateIncomplete
	case r.IsPreview():
		return StatePreview
	}
	return StateComplete
}

// Size returns the bytes of the release's files and compressed layers. A layer counts for each image that has it.
func (r *Release) Size() (bytes int64) {
	for _, c := range r.Indexes() {
		for _, img := range c.Images {
			bytes += img.Bytes
		}
	}
	for _, f := range r.Files {
		bytes += f.Size
	}
	return bytes
}

// IsOwnTag reports whether a tag holds the release's version or its commit. Any other tag is a moving one.
func (s Source) IsOwnTag(tag string) bool { return version.HeldBy(tag, s.Version) || s.isCommitIn(tag) }

func (s Source) isCommitIn(tag string) bool {
	const shortest = 7
	return len(s.Commit) >= shortest && strings.Contains(tag, s.Commit[:shortest])
}
