package retention

import (
	"slices"

	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/release/history"
)

// keepUsed keeps the releases that a kept release cannot do without. One that only shares a manifest with a kept
// release can go, since the manifest can stay alone. That is not so in two cases: a kept release was built on its
// image, or lists a tag that is on its image now.
func keepUsed(verdicts []Verdict, survey history.Survey) {
	going := map[string][]int{} // by each digest of a release, and by each tag on those
	var todo []int
	for i, v := range verdicts {
		if !v.Goes() {
			todo = append(todo, i)
			continue
		}
		for _, subject := range v.Manifests() {
			going[subject.Digest.String()] = append(going[subject.Digest.String()], i)
			for _, tag := range survey.Tags[subject] {
				name := record.Name{Repository: subject.Repository, Tag: tag}.String()
				going[name] = append(going[name], i)
			}
		}
	}
	for ; len(todo) > 0; todo = todo[1:] {
		kept := verdicts[todo[0]]
		for _, n := range needsOf(kept.Stored, survey) {
			for _, i := range going[n.reference] {
				if verdicts[i].Goes() {
					verdicts[i].Why = because(Used, "%s %s", kept.Folder(), n.how)
					todo = append(todo, i)
				}
			}
		}
	}
}

// need is a digest or a tag that a release depends on, beside its own manifests.
type need struct{ reference, how string }

func needsOf(release history.Stored, survey history.Survey) (needs []need) {
	if release.Release == nil {
		return nil
	}
	for _, digest := range release.Bases {
		needs = append(needs, need{reference: digest.String(), how: "has it as a base"})
	}
	for _, t := range release.TagsEverywhere() {
		onItsOwn := survey.Tags[record.Subject{Repository: t.Repository, Digest: t.Digest}]
		if !slices.Contains(onItsOwn, t.Tag) {
			needs = append(needs, need{reference: t.String(), how: "lists its tag " + t.String()})
		}
	}
	return needs
}
