package record

import (
	"slices"
	"strings"

	"github.com/viaduct-build/viaduct/internal/sys/exitcode"
	"github.com/viaduct-build/viaduct/internal/sys/suggest"
	"github.com/viaduct-build/viaduct/internal/version"
)

// Standing holds the facts about a run that decide, together with its Source, whether it may push and which names it
// gets.
type Standing struct {
	// PreviewTags are those that a preview may write though they do not hold its version:
	// the tags from the command line, and those with "preview: true".
	PreviewTags []string `json:"previewTags,omitempty"`
	PullRequest bool     `json:"pullRequest,omitempty"` // the CI run is for one, or for a merge queue
	GitTag      string   `json:"gitTag,omitempty"`      // that the CI run is for
	// Uncommitted lists the files that make the build differ from its commit's, each with what is wrong with it.
	Uncommitted     []string `json:"uncommitted,omitempty"`
	DirtiedByBefore bool     `json:"dirtiedByBefore,omitempty"` // the tree was clean until "before" ran
	AllowDirty      bool     `json:"allowDirty,omitempty"`
}

// IsPreview reports whether this is a build that nobody has reviewed, and so no release.
func (s Source) IsPreview() bool { return s.Preview || version.IsDirty(s.Version) }

// IsDirty reports whether anything went into the build that its commit lacks.
func (s Source) IsDirty() bool { return s.Dirty || s.Edits != "" }

// WhyPreview returns the reason why a push of the spec is a preview, or "" for a release.
func (s Spec) WhyPreview() string {
	switch {
	case version.IsDirty(s.Version):
		return "it has uncommitted changes"
	case s.PullRequest:
		return "it is built for a pull request or a merge queue"
	}
	return ""
}

// Refusal says why the spec must not be pushed, as a release or as a preview. It is nil if it may.
func (s Spec) Refusal() error {
	files := ""
	if len(s.Uncommitted) > 0 {
		files = "\n  " + strings.Join(suggest.Few(s.Uncommitted), "\n  ")
	}
	isMeantAsRelease := !s.IsPreview() || s.DirtiedByBefore && !s.PullRequest
	switch {
	case s.GitTag != "" && version.IsDirty(s.Version):
		const cure = "commit or undo the changes; to release them all the same, pass --version and --allow-dirty"
		const dirtyTag = "this CI run is for the tag %s, but the tree is dirty, so it could make only a preview%s\n%s"
		return exitcode.Refuse(dirtyTag, s.GitTag, files, cure)
	case s.PullRequest && version.IsFinal(s.Version):
		const cure = "give it a version of its own with --version, or pass --as-release if it is to be released"
		const final = "this CI run is for a pull request or a merge queue, and %s is a final version\n  %s"
		return exitcode.Refuse(final, s.Version, cure)
	case s.IsDirty() && isMeantAsRelease && !s.AllowDirty:
		const cure = "commit these files, remove them, or have .gitignore list those that are generated; " +
			"--allow-dirty releases them as they are"
		return exitcode.Refuse("%s would not be made from its commit%s\n%s", s.Version, files, cure)
	}
	return nil
}

// asPreview returns the spec with only the names and places that a preview writes, and lists the others.
func (s Spec) asPreview() (kept Spec, left []string) {
	hasDirtyVersion := version.IsDirty(s.Version)
	isItsCommit := !hasDirtyVersion && !s.IsDirty()
	isForReleases := func(tag string) bool {
		holdsCommit := s.isCommitIn(tag)
		if version.HeldBy(tag, s.Version) || slices.Contains(s.PreviewTags, tag) || holdsCommit && isItsCommit {
			return false
		}
		if name := "the tag " + tag; !slices.Contains(left, name) {
			left = append(left, name)
		}
		return true
	}
	kept = s.withoutTags(isForReleases)
	kept.Markers = []Marker{}
	for _, m := range s.Markers {
		if m.Preview {
			kept.Markers = append(kept.Markers, m)
		} else {
			left = append(left, m.Name)
		}
	}
	if hasDirtyVersion && len(s.Templates.Charts) > 0 {
		left = append(left, "the charts' tags")
		kept.Templates = kept.Templates.clone()
		for i := range kept.Templates.Charts {
			kept.Templates.Charts[i].Tags = []string{}
		}
	}
	left = append(left, s.Extras()...)
	if s.Page != nil {
		left = append(left, "the release page")
	}
	for _, g := range s.GitRepos {
		left = append(left, g.Address())
	}
	kept.Places = Places{DownloadURL: s.DownloadURL, Home: s.Home}
	return kept, left
}
