package release

import (
	"fmt"
	"strings"
	"time"

	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/release/retention"
	"github.com/viaduct-build/viaduct/internal/sys/exitcode"
	"github.com/viaduct-build/viaduct/internal/sys/suggest"
)

// PruneReport says what prune has done, or would do. Its JSON form is the output of "prune".
type PruneReport struct {
	Store     string   `json:"store"`
	DryRun    bool     `json:"dryRun"`
	Releases  []Pruned `json:"releases"`        // newest first
	Leftovers []string `json:"leftovers"`       // the keys of what failed runs have left
	Stays     []string `json:"stays,omitempty"` // the leftovers that the store has refused to delete
}

// Pruned is what becomes of one release.
type Pruned struct {
	Version string      `json:"version"`
	Profile string      `json:"profile,omitempty"`
	Created time.Time   `json:"created,omitzero"`
	Bytes   int64       `json:"bytes"`
	Action  PruneAction `json:"action"`
	retention.Why
	Stays []string `json:"stays,omitempty"`
}

// Folder returns the release's folder in the store.
func (p Pruned) Folder() string {
	return record.Source{Version: p.Version, Profile: p.Profile}.Folder()
}

// PruneAction is what prune does with a release.
type PruneAction string

// The actions.
const (
	PruneKeep       PruneAction = "keep"
	PruneDelete     PruneAction = "delete" // it would, with --yes
	PruneDeleted    PruneAction = "deleted"
	PruneUnfinished PruneAction = "unfinished" // its record stays, so that a later run can finish
)

func (p *pruner) report(l look) PruneReport {
	report := PruneReport{
		Store:     p.store.String(),
		DryRun:    !p.Delete,
		Releases:  []Pruned{},
		Leftovers: append([]string{}, retention.Leftovers(l.facts)...),
		Stays:     p.stays,
	}
	for _, v := range l.verdicts {
		report.Releases = append(report.Releases, p.describe(v))
	}
	return report
}

func (p *pruner) describe(v retention.Verdict) Pruned {
	outcome := p.outcomes[v.Key]
	pruned := Pruned{Created: v.Date().UTC().Truncate(time.Second), Why: v.Why, Stays: outcome.stays}
	folder := strings.TrimSuffix(v.Key, "/"+record.FileName) // a damaged record has only its key
	pruned.Version, pruned.Profile, _ = strings.Cut(folder, "/"+record.ProfilesDir+"/")
	if v.Release != nil {
		pruned.Bytes = v.Size()
	}
	switch {
	case outcome.isDeleted:
		pruned.Action = PruneDeleted
	case outcome.isChanged:
		pruned.Action = PruneKeep
		pruned.Why = retention.Why{Reason: retention.Running, Detail: "another run has changed the store meanwhile"}
	case len(outcome.stays) > 0, v.Goes() && p.Delete:
		pruned.Action = PruneUnfinished
	case v.Goes():
		pruned.Action = PruneDelete
	default:
		pruned.Action = PruneKeep
	}
	return pruned
}

// Refusal says what should have gone and stays, or could not be judged. It is nil if there is no such thing.
func (r PruneReport) Refusal() error {
	var lines []string
	said := map[string]bool{}
	for _, release := range r.Releases {
		for _, stays := range release.Stays {
			lines = append(lines, fmt.Sprintf("%s: %s", release.Folder(), stays))
		}
		if release.Reason == retention.Unread && !said[release.Detail] {
			said[release.Detail] = true
			lines = append(lines, release.Detail)
		}
	}
	lines = append(lines, r.Stays...)
	if len(lines) == 0 {
		return nil
	}
	const cure = "their records stay, so a later prune can finish; --json lists everything"
	return exitcode.Refuse("some builds cannot be deleted:\n  %s\n%s", strings.Join(suggest.Few(lines), "\n  "), cure)
}
