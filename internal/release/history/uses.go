package history

import (
	"slices"
	"strings"
	"sync"

	"github.com/viaduct-build/viaduct/internal/record"
)

// inRegistries returns the release as each of its registries holds it.
func (s Stored) inRegistries() []*record.Release {
	if s.Release == nil || !s.Pushed {
		return nil
	}
	return append(s.InExtraRegistries(), s.Release)
}

// Manifests returns every index, image and chart of the release, in each of its registries.
func (s Stored) Manifests() (subjects []record.Subject) {
	for _, there := range s.inRegistries() {
		for _, c := range there.Signed() {
			subjects = append(subjects, c.Subjects()...)
		}
	}
	return subjects
}

// TagsEverywhere returns the tags that the release's record lists, in each of its registries.
func (s Stored) TagsEverywhere() (tags []record.Tag) {
	for _, there := range s.inRegistries() {
		tags = append(tags, there.Tags()...)
	}
	return tags
}

// Uses counts the releases that use each manifest and each tag. It is safe for concurrent use.
type Uses struct {
	mu      sync.Mutex
	counts  map[string]int
	counted map[string]bool // by the key of a record
}

// Uses counts all the inventory's releases, but for those that a yank has deleted. A yank deletes nothing while
// somebody else's tag names the release, so such a release still counts.
func (inv *Inventory) Uses(survey Survey) *Uses {
	u := &Uses{counts: map[string]int{}, counted: map[string]bool{}}
	for _, release := range inv.Releases {
		if release.Yank == nil || !release.Yank.Deleted || survey.holdsPartOf(release) {
			u.Add(release)
		}
	}
	return u
}

func (s Survey) holdsPartOf(release Stored) bool {
	isHeld := func(c record.Component) bool { return len(s.Holding(c.Subjects()[0], release.IsOwnTag)) > 0 }
	hasOne := func(there *record.Release) bool { return slices.ContainsFunc(there.Movable(), isHeld) }
	return slices.ContainsFunc(release.inRegistries(), hasOne)
}

// Add counts a release, unless it is counted already.
func (u *Uses) Add(release Stored) { u.set(release, true, 1) }

// Remove stops counting a release.
func (u *Uses) Remove(release Stored) { u.set(release, false, -1) }

func (u *Uses) set(release Stored, counted bool, change int) {
	var used []string
	for _, subject := range release.Manifests() {
		used = append(used, subject.String())
	}
	for _, t := range release.TagsEverywhere() {
		used = append(used, t.String())
	}
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.counted[release.Key] == counted {
		return
	}
	u.counted[release.Key] = counted
	for _, reference := range used {
		u.counts[withoutHost(reference)] += change
	}
}

// HasManifest reports whether a counted release uses a manifest.
func (u *Uses) HasManifest(subject record.Subject) bool { return u.has(subject.String()) }

// HasTag reports whether a counted release lists a tag.
func (u *Uses) HasTag(name record.Name) bool { return u.has(name.String()) }

func (u *Uses) has(reference string) bool {
	u.mu.Lock()
	defer u.mu.Unlock()
	return u.counts[withoutHost(reference)] > 0
}

// withoutHost makes two references alike that may be one, since a registry can have several names.
func withoutHost(reference string) string {
	host, rest, nested := strings.Cut(reference, "/")
	if nested && (strings.ContainsAny(host, ".:") || host == "localhost") {
		return rest
	}
	return reference
}

// Below returns the keys of the listing that lie below a folder.
func (inv *Inventory) Below(folder string) []string {
	start, _ := slices.BinarySearch(inv.Keys, folder+"/")
	end, _ := slices.BinarySearch(inv.Keys, folder+"0") // the character after the slash
	return inv.Keys[start:end:end]
}
