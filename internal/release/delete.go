package release

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/viaduct-build/viaduct/internal/release/history"
	"github.com/viaduct-build/viaduct/internal/release/publish"
	"github.com/viaduct-build/viaduct/internal/release/staging"
	"github.com/viaduct-build/viaduct/internal/store"
)

// deleteContent deletes a release's version tags, images, charts and files, and keeps its record. What another release
// uses stays. While a marker or another tag names the release, nothing is deleted. It is safe to repeat, and returns a
// line for each thing that should have gone and stays.
func deleteContent(
	ctx context.Context, s Services, in store.Store, inventory *history.Inventory, victim history.Stored,
) (stays []string, err error) {
	if victim.Release == nil {
		return nil, victim.Damage
	}
	access := s.deleting(in)
	survey, err := inventory.SurveyTags(ctx, access.Images, []history.Stored{victim}, s.Log)
	if err != nil {
		return nil, err
	}
	removal := publish.Removal{Release: victim.Release, Survey: survey, Others: inventory.Uses(survey)}
	removal.Others.Remove(victim)
	markers, err := markersStillOn(ctx, in, inventory, victim)
	if err != nil {
		return nil, err
	}
	reasons := slices.Concat(markers, tagsStillOn(removal, victim), damagedSiblings(inventory, victim))
	for _, reason := range reasons {
		stays = append(stays, fmt.Sprintf("all of %s: %s", victim.Folder(), reason))
	}
	if len(stays) > 0 {
		return stays, nil
	}
	return publish.DeleteContent(ctx, in, access, removal)
}

// deleting returns the access that deleting needs.
func (s Services) deleting(in store.Store) publish.Access {
	return publish.Access{
		Options:    publish.Options{Log: s.Log},
		Images:     staging.ToRegistry(s.Registry, in).Images,
		FromRecord: true,
	}
}

// markersStillOn reads the markers again, since the caller may have moved them after the inventory was made.
func markersStillOn(
	ctx context.Context, in store.Store, inventory *history.Inventory, victim history.Stored,
) (reasons []string, err error) {
	for _, name := range inventory.MarkersOn(victim) {
		now, err := history.Releases{Store: in}.Marker(ctx, name)
		if err != nil {
			return nil, err
		}
		if now.Version == victim.Version {
			reasons = append(reasons, "the marker "+name+" names it")
		}
	}
	return reasons, nil
}

// tagsStillOn passes over a manifest that another release uses, which stays in any case.
func tagsStillOn(removal publish.Removal, victim history.Stored) (reasons []string) {
	for _, subject := range victim.Manifests() {
		if removal.Others.HasManifest(subject) {
			continue
		}
		for _, name := range removal.Holding(subject) {
			reasons = append(reasons, "the tag "+name.String()+" names it")
		}
	}
	slices.Sort(reasons)
	return slices.Compact(reasons)
}

// damagedSiblings finds the records of the version's other profiles that cannot say which images they share.
func damagedSiblings(inventory *history.Inventory, victim history.Stored) (reasons []string) {
	for _, other := range inventory.Releases {
		if other.Damage != nil && strings.HasPrefix(other.Key, victim.Version+"/") {
			reasons = append(reasons, path.Dir(other.Key)+" has a damaged record, and may use the same images")
		}
	}
	return reasons
}
