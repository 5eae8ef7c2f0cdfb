// Package retention decides which releases prune deletes, and says why each other one stays. It does no I/O.
//
// Whatever is in doubt stays. A release goes only if no rule here finds a reason to keep it.
package retention

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/viaduct-build/viaduct/internal/config"
	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/release/history"
)

// Grace is how long after its last write a run may still be going.
const Grace = 24 * time.Hour

// Facts are all that a decision depends on.
type Facts struct {
	Rule     config.Retention
	Profile  string // if set, the releases of other profiles stay
	Now      time.Time
	Releases []history.Stored
	Markers  map[string]history.Marker
	Mentions map[string][]string // the words of small texts in the store, by the name of each
	Work     []Work
	GitTags  []string // those of a checkout, if there is one, without their prefix
	Survey   history.Survey
	// Committed is by the key of a record.
	Committed map[string]history.Committed
}

// Reason is why a release stays, in a word that scripts can rely on.
type Reason string

// The reasons.
const (
	Damaged      Reason = "damaged"
	OtherProfile Reason = "otherProfile"
	Unsupported  Reason = "unsupported"
	GitTag       Reason = "gitTag"
	Draft        Reason = "draft"
	Running      Reason = "running"
	Marker       Reason = "marker"
	KeepLast     Reason = "keepLast"
	KeepFor      Reason = "keepFor"
	Tag          Reason = "tag"
	Committed    Reason = "committed"
	Used         Reason = "used"
	Unread       Reason = "unread"
)

// Why says why a release stays. One that goes has no reason, but may have a detail.
type Why struct {
	Reason Reason `json:"reason,omitempty"`
	Detail string `json:"detail,omitempty"`
}

func because(reason Reason, format string, args ...any) Why {
	return Why{Reason: reason, Detail: fmt.Sprintf(format, args...)}
}

// Verdict is what becomes of one release.
type Verdict struct {
	history.Stored
	Why Why
}

// Goes reports whether the release is to be deleted.
func (v Verdict) Goes() bool { return v.Why.Reason == "" }

// Decide returns a verdict for each release, newest first. More facts never let more go, so a caller can decide without
// a survey first, and then survey only the repositories of what would go.
func Decide(f Facts) []Verdict {
	verdicts := make([]Verdict, len(f.Releases))
	for i, release := range f.Releases {
		verdicts[i].Stored = release
	}
	slices.SortFunc(verdicts, newestFirst)
	j := newJudge(f)
	newer := map[series]int{}
	for i, v := range verdicts {
		if v.Release == nil {
			verdicts[i].Why = because(Damaged, "%v", v.Damage)
			continue
		}
		in := series{profile: v.Profile, isPreview: v.IsPreview()}
		verdicts[i].Why = j.why(v.Stored, newer[in])
		if v.Complete && v.Yank == nil { // failed runs must not push the good builds out
			newer[in]++
		}
	}
	keepUsed(verdicts, f.Survey)
	return verdicts
}

// series is the builds that keepLast counts together.
type series struct {
	profile   string
	isPreview bool
}

func newestFirst(a, b Verdict) int {
	commitTime := func(v Verdict) time.Time {
		if v.Release == nil {
			return time.Time{}
		}
		return v.CommitTime
	}
	return cmp.Or(b.Date().Compare(a.Date()), commitTime(b).Compare(commitTime(a)), strings.Compare(b.Key, a.Key))
}

type judge struct {
	Facts
	// versions has the reasons that hold for every profile of a version. Profiles may share images, and a marker does
	// not say which profile it means.
	versions map[string]Why
	gitTags  map[string]string    // by plain
	isListed map[record.Name]bool // the tags that records list
}

func newJudge(f Facts) judge {
	j := judge{Facts: f, versions: map[string]Why{}, gitTags: map[string]string{}, isListed: map[record.Name]bool{}}
	keep := func(v string, why Why) {
		earlier, found := j.versions[plain(v)]
		if !found || why.Detail < earlier.Detail { // so that the order of a map does not show
			j.versions[plain(v)] = why
		}
	}
	for name, m := range f.Markers {
		keep(m.Version, because(Marker, "the marker %s names it", name))
	}
	for name, words := range f.Mentions {
		for _, word := range words {
			keep(word, because(Marker, "the text of %s mentions it", name))
		}
	}
	for _, release := range f.Releases {
		for _, t := range release.TagsEverywhere() {
			j.isListed[t.Name] = true
		}
		if release.Release == nil {
			v, _, _ := strings.Cut(release.Key, "/")
			keep(v, because(Damaged, "%s is damaged, and may list the same images", release.Key))
		} else if isRunning(release, f.Now) {
			keep(release.Version, because(Running, "the run of %s may still be going", release.Folder()))
		}
	}
	for _, w := range activeWork(f) {
		keep(w.Source.Version, because(Running, "a run of %s may still be going", w.Source.Folder()))
	}
	for _, tag := range f.GitTags {
		j.gitTags[plain(tag)] = tag
	}
	return j
}

// plain makes the spellings of one version alike, as a hand-written marker may use any of them.
func plain(v string) string {
	v = strings.TrimPrefix(strings.ToLower(v), "v")
	return strings.ReplaceAll(strings.ReplaceAll(v, "+", "-"), "_", "-")
}

func isRunning(release history.Stored, now time.Time) bool {
	return !release.Complete && release.State == "" && isWithin(release.Info.Modified, Grace, now)
}

// isWithin is true for a time that is not known, and for one in the future.
func isWithin(t time.Time, age time.Duration, now time.Time) bool {
	return t.IsZero() || now.Sub(t) < age
}

// why returns the first reason to keep a release.
func (j judge) why(release history.Stored, newer int) Why {
	byVersion := j.versions[plain(release.Version)]
	return cmp.Or(j.byRecord(release), byVersion, j.byRule(release, newer), j.byCommits(release), j.byTags(release))
}

func (j judge) byCommits(release history.Stored) Why {
	switch said := j.Committed[release.Key]; {
	case said.Unread != nil:
		return because(Unread, "%v", said.Unread)
	case said.NamedBy != "":
		return because(Committed, "%s names it", said.NamedBy)
	}
	return Why{}
}

func (j judge) byRecord(release history.Stored) Why {
	known := []string{record.KindRegistry, record.KindPage, record.KindGitRepo}
	isUnknown := func(d record.Destination) bool { return !slices.Contains(known, d.Kind) }
	switch {
	case j.Profile != "" && release.Profile != j.Profile:
		return because(OtherProfile, "it is not of the profile %s", j.Profile)
	case release.GitTagged == record.GitTagYes:
		return because(GitTag, "it had a git tag")
	case release.MayHaveHadGitTag():
		return because(GitTag, "it may have had a git tag")
	case j.gitTags[plain(release.Version)] != "":
		return because(GitTag, "the checkout has the git tag %s", j.gitTags[plain(release.Version)])
	case release.State == record.StateDraft:
		return because(Draft, "it is a draft")
	case release.State != "" && release.State != record.StatePruning:
		return because(Unsupported, "this Viaduct does not know the state %q", release.State)
	case slices.ContainsFunc(release.Destinations, isUnknown):
		return because(Unsupported, "it has a destination that prune cannot look into")
	case !release.Pushed:
		return because(Unsupported, "it was not pushed")
	case release.Yank != nil && release.Yank.Step != record.YankDone:
		return because(Running, "its yank is unfinished")
	}
	return Why{}
}

// byRule takes the number of whole builds in the release's series that are newer.
func (j judge) byRule(release history.Stored, newer int) Why {
	switch {
	case release.State == record.StatePruning: // part of it may be gone, so it is of no use to keep
		return Why{}
	case j.Rule.KeepLast <= 0 && j.Rule.KeepFor <= 0:
		return because(KeepFor, "no rule lets it go")
	case release.Date().IsZero():
		return because(KeepFor, "its age is not known")
	case newer < j.Rule.KeepLast:
		return because(KeepLast, "it is among the last %d", j.Rule.KeepLast)
	case j.Rule.KeepFor > 0 && isWithin(release.Date(), j.Rule.KeepFor, j.Now):
		return because(KeepFor, "it is younger than %s", inWords(j.Rule.KeepFor))
	}
	return Why{}
}

func inWords(age time.Duration) string {
	const day = 24 * time.Hour
	if age%day == 0 {
		return fmt.Sprintf("%dd", age/day)
	}
	return fmt.Sprintf("%dh", age/time.Hour)
}

func (j judge) byTags(release history.Stored) Why {
	if err := j.Survey.Lacks(release); err != nil {
		return because(Unread, "%v", err)
	}
	for _, subject := range release.Manifests() {
		if names := j.Survey.Holding(subject, release.IsOwnTag); len(names) > 0 {
			return because(Tag, "the tag %s names it", names[0])
		}
	}
	return j.noteOnHandMadeTags(release)
}

// noteOnHandMadeTags tells of a tag such as prod-VERSION, whose maker may expect it to keep the release.
func (j judge) noteOnHandMadeTags(release history.Stored) Why {
	for _, subject := range release.Manifests() {
		for _, tag := range j.Survey.Tags[subject] {
			name := record.Name{Repository: subject.Repository, Tag: tag}
			if !j.isListed[name] {
				const detail = "the tag %s does not keep it, since it holds the version or the commit"
				return Why{Detail: fmt.Sprintf(detail, name)}
			}
		}
	}
	return Why{}
}
