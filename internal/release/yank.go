package release

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/viaduct-build/viaduct/internal/config"
	"github.com/viaduct-build/viaduct/internal/oci/registry"
	"github.com/viaduct-build/viaduct/internal/oci/verify"
	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/release/gate"
	"github.com/viaduct-build/viaduct/internal/release/history"
	"github.com/viaduct-build/viaduct/internal/release/publish"
	"github.com/viaduct-build/viaduct/internal/release/staging"
	"github.com/viaduct-build/viaduct/internal/store"
	"github.com/viaduct-build/viaduct/internal/sys/exitcode"
	"github.com/viaduct-build/viaduct/internal/sys/progress"
	"github.com/viaduct-build/viaduct/internal/version"
)

// YankOptions say which release to withdraw or restore.
type YankOptions struct {
	Version string
	Reason  string
	Delete  bool     // also delete its version tags, charts and files
	Also    []string // registries that "promote" has copied it to without a store
	Own     record.Logins
}

// Yanked is what a yank, or its undoing, has done. Its JSON form is the output of "yank".
type Yanked struct {
	Version string         `json:"version"`
	Profile string         `json:"profile,omitempty"`
	State   record.State   `json:"state"`
	Moves   []publish.Move `json:"moves"`
	Deleted bool           `json:"deleted"`
	Stays   []string       `json:"stays,omitempty"` // what --delete could not delete, each with the reason
}

// LeftBehind returns a refusal that lists whatever still leads to the release, or nil.
func (y Yanked) LeftBehind() error {
	left := slices.Clone(y.Stays)
	for _, m := range y.Moves {
		if m.Outcome == publish.Stuck {
			left = append(left, m.Name+": "+m.Reason)
		}
	}
	if len(left) == 0 {
		return nil
	}
	return exitcode.Refuse("%s is yanked, but these are left behind:\n  %s", y.Version, strings.Join(left, "\n  "))
}

// ErrNoReason means that a release is to be yanked for the first time, without a reason.
var ErrNoReason = errors.New("say why the release is withdrawn with --reason")

// Yank withdraws a release everywhere. After a failure, the same call finishes the work.
func Yank(ctx context.Context, s Services, from history.Releases, o YankOptions) (Yanked, error) {
	stored, err := yankable(ctx, from, o.Version)
	if err != nil {
		return Yanked{}, err
	}
	if o.Reason == "" && stored.Yank == nil {
		return Yanked{}, ErrNoReason
	}
	y, err := s.yanker(from, stored.Release, o)
	if err != nil {
		return Yanked{}, err
	}
	note := record.Yank{
		Schema:  record.NoteSchema,
		Version: stored.Version,
		Profile: stored.Profile,
		Commit:  stored.Commit,
		Reason:  o.Reason,
		Time:    time.Now().UTC().Truncate(time.Second),
		Deleted: o.Delete,
	}
	moves, err := y.Yank(ctx, note)
	if err != nil {
		return Yanked{}, fmt.Errorf("%w\nthe yank is unfinished; run the same command again to finish it", err)
	}
	done := Yanked{Version: stored.Version, Profile: stored.Profile, State: record.StateYanked}
	done.Moves = append([]publish.Move{}, moves...)
	for _, prefix := range o.Also {
		if err := checkCopy(ctx, y.At.Images, stored.Release, prefix); err != nil {
			m := publish.Move{Kind: "registry", Name: prefix, Outcome: publish.Stuck, Reason: err.Error()}
			done.Moves = append(done.Moves, m)
		}
	}
	warnOfHigherHeirs(s.Log, done)
	warnOfOtherProfiles(ctx, s, from, stored.Version)
	if !o.Delete {
		warnOfCharts(s.Log, stored)
		return done, nil
	}
	done.Stays, err = deleteYanked(ctx, s, from, o)
	done.Deleted = err == nil && len(done.Stays) == 0
	return done, err
}

// checkCopy fails for a registry that has no copy of a release. That registry is likely misspelt, and then the
// real copy still has its moving tags.
func checkCopy(ctx context.Context, images staging.Images, release *record.Release, prefix string) error {
	const cure = `give --also what "promote --to" was given`
	if release.In(prefix) != nil {
		return nil
	}
	components := release.At(prefix).Components
	if len(components) == 0 {
		_, err := gate.Promoted(ctx, staging.Site{Images: images, Pushed: true}, release, prefix)
		if verify.IsMismatch(err) {
			return fmt.Errorf("it has no copy of %s: %s; %s", release.Version, err.Error(), cure)
		}
		return err
	}
	for _, c := range components {
		repo, err := images(c.Repository)
		if err != nil {
			return err
		}
		digest, err := registry.DigestOrZero(ctx, repo, c.Digest.String())
		if err != nil || digest == c.Digest {
			return err
		}
	}
	return fmt.Errorf("it has no copy of %s in %s; %s", release.Version, components[0].Repository, cure)
}

// yankable returns a release that has been pushed, whether or not its run has finished.
func yankable(ctx context.Context, from history.Releases, v string) (history.Stored, error) {
	if err := config.CheckVersion(v); err != nil {
		return history.Stored{}, err
	}
	if from.IsOutput(ctx) {
		const cure = `set "store" in build.yaml, or pass --store`
		const noHistory = "%s keeps only the last build, so it has nothing to go back to; %s"
		return history.Stored{}, exitcode.Refuse(noHistory, from.Store, cure)
	}
	stored, err := from.Stored(ctx, v)
	switch {
	case err != nil || stored.Damage != nil:
		return stored, cmp.Or(err, stored.Damage)
	case stored.Release == nil:
		return stored, exitcode.Refuse("%s has no release %s%s", from.Store, v, from.WhyMissing(ctx, v))
	case !stored.Pushed:
		return stored, exitcode.Refuse("%s was built without --push, so nothing of it is published", v)
	}
	return stored, nil
}

// yanker opens all the destinations of a stored release.
func (s Services) yanker(from history.Releases, release *record.Release, o YankOptions) (publish.Yanker, error) {
	access := s.accessTo(from.Store, o.Own)
	to, err := storedDestinations(access, release)
	for _, g := range release.FormerGitRepos {
		to.Destinations = append(to.Destinations, publish.FormerGitRepo(g, access))
	}
	for _, prefix := range o.Also {
		if release.In(prefix) == nil {
			to.Destinations = append(to.Destinations, publish.PromotedTags(prefix, access))
		}
	}
	at := staging.ToRegistry(s.Registry, from.Store)
	return publish.Yanker{At: at, Destinations: to.Destinations, Options: access.Options}, err
}

func deleteYanked(ctx context.Context, s Services, from history.Releases, o YankOptions) (stays []string, err error) {
	for _, prefix := range o.Also {
		stays = append(stays, "the copy in "+prefix+": no record says what else uses it, so delete it yourself")
	}
	inventory, err := history.Scan(ctx, from.Store, s.Log)
	if err != nil {
		return nil, err
	}
	stored, err := from.Stored(ctx, o.Version)
	if err != nil || stored.Release == nil {
		return stays, err
	}
	more, err := deleteContent(ctx, s, from.Store, inventory, stored)
	return append(stays, more...), err
}

func warnOfCharts(log *progress.Log, stored history.Stored) {
	if stored.Yank != nil && stored.Yank.Deleted {
		return
	}
	for _, c := range stored.Templates.Charts {
		if len(c.Tags) > 0 {
			const stays = "the chart %s %s can still be installed, and Helm chooses it while no version is higher\n" +
				"  release a higher one, or run this again with --delete"
			log.Warn(stays, c.Name, c.Version)
		}
	}
}

// warnOfHigherHeirs tells of a name that has returned to a release from which a person may have rolled it back.
func warnOfHigherHeirs(log *progress.Log, done Yanked) {
	yanked, isProper := version.Parse(done.Version)
	if !isProper {
		return
	}
	for _, m := range done.Moves {
		heir, isProper := version.Parse(m.To)
		if isProper && heir.Compare(yanked) > 0 {
			const warning = "%s now names %s, which is higher than %s\n" +
				"  if it was rolled back from that release, yank that one too"
			log.Warn(warning, m.Name, m.To, done.Version)
		}
	}
}

func warnOfOtherProfiles(ctx context.Context, s Services, from history.Releases, v string) {
	siblings, _ := from.AllProfilesOf(ctx, v) // only a warning hangs on it
	for _, other := range siblings {
		switch {
		case other.Release == nil || other.Yank != nil:
		case other.Profile == "":
			s.Log.Warn("the full release %s still stands; yank it too, without --profile", v)
		default:
			s.Log.Warn("profile %s of %s still stands; yank it too, with --profile %[1]s", other.Profile, v)
		}
	}
}

// UndoYank restores a yanked release, and gives it back each name that no newer release has.
func UndoYank(ctx context.Context, s Services, from history.Releases, o YankOptions) (Yanked, error) {
	stored, err := yankable(ctx, from, o.Version)
	if err != nil {
		return Yanked{}, err
	}
	done := Yanked{Version: stored.Version, Profile: stored.Profile, State: stored.StateWith(nil)}
	done.Moves = []publish.Move{}
	note, _, err := store.ReadRecord[record.Yank](ctx, from.Store, stored.YankKey())
	switch {
	case err != nil:
		return Yanked{}, err
	case note == nil:
		s.Log.Info("%s is not yanked", stored.Version)
		return done, nil
	}
	if err := publish.CheckRestorable(note); err != nil {
		return Yanked{}, err
	}
	y, err := s.yanker(from, stored.Release, o)
	if err != nil {
		return Yanked{}, err
	}
	// An unfinished release gets its names from the run that it waits for.
	giveNamesBack := func() error { return y.RestorePage(ctx) }
	if stored.Complete {
		giveNamesBack, err = s.prepareUndo(ctx, y, stored.Release, o, &done)
		if err != nil {
			return Yanked{}, err
		}
	}
	if err := y.Undo(ctx, *note, giveNamesBack); err != nil {
		return Yanked{}, err
	}
	for _, m := range done.Moves {
		if m.Kind == "tag" && (m.Outcome == publish.Create || m.Outcome == publish.Replace) {
			s.Log.Info("moved %s to %s", m.Name, stored.Version)
		}
	}
	s.Log.Info("restored %s", stored.Version)
	return done, nil
}

// prepareUndo reads a release back everywhere while it is still yanked, and returns the function that names it again.
func (s Services) prepareUndo(
	ctx context.Context, y publish.Yanker, release *record.Release, o YankOptions, done *Yanked,
) (func() error, error) {
	access := s.accessTo(y.At.Store, o.Own)
	passed, to, err := readAgain(ctx, s, access, release)
	if err != nil {
		return nil, err
	}
	var copies []gate.Passed
	for _, prefix := range o.Also {
		copied, err := gate.Promoted(ctx, y.At, release, prefix)
		if err != nil {
			return nil, fmt.Errorf("in %s: %w", prefix, verify.AsRefusal(err))
		}
		copies = append(copies, copied)
	}
	run := func(passed gate.Passed, to publish.To) error {
		result, err := publish.Run(ctx, passed, to)
		done.Moves = append(done.Moves, result.Moves...)
		return err
	}
	return func() error {
		if err := run(passed, to); err != nil {
			return err
		}
		for _, copied := range copies {
			tags := publish.SharedTags(y.At.Images, y.At.Store, y.Options)
			onlyTags := publish.To{Destinations: []publish.Destination{tags}, Ledger: publish.Unrecorded()}
			if err := run(copied, onlyTags); err != nil {
				return err
			}
		}
		moves, err := y.GiveMarkersBack(ctx, passed)
		done.Moves = append(done.Moves, moves...)
		return err
	}, nil
}
