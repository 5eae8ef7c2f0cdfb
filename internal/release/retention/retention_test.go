package retention

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/viaduct-build/viaduct/internal/config"
	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/release/history"
	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

const (
	day        = 24 * time.Hour
	repository = "example.test/app"
)

var now = time.Unix(2e9, 0)

// build returns a whole CI build that is n days old.
func build(n int) history.Stored {
	commit := Sum(fmt.Sprint(n))
	release := &record.Release{Complete: true, Pushed: true, GitTagged: record.GitTagNo}
	release.Version = fmt.Sprintf("v1.0.0-%d-g%.7s", 100-n, commit)
	release.Commit = commit
	release.Created = now.Add(-time.Duration(n) * day)
	release.Components = []record.Component{{
		Name:       "app",
		Repository: repository,
		Digest:     v1.Hash{Algorithm: "sha256", Hex: commit},
		Tags:       []string{release.Version},
	}}
	stored := history.Stored{Key: release.RecordKey(), Release: release}
	stored.Info.Modified = release.Created
	return stored
}

func tagged(release history.Stored, tag string) map[record.Subject][]string {
	return map[record.Subject][]string{release.Manifests()[0]: {tag}}
}

func TestDecide(t *testing.T) {
	// Each case edits three builds of 2, 4 and 6 days, of which the rule keeps the first.
	type edit func(f *Facts, newest, oldest history.Stored)
	for name, c := range map[string]struct {
		edit edit
		want string
	}{
		"nothing":     {func(*Facts, history.Stored, history.Stored) {}, "keepLast - -"},
		"either rule": {func(f *Facts, _, _ history.Stored) { f.Rule.KeepFor = 5 * day }, "keepLast keepFor -"},
		"no rule": {
			func(f *Facts, _, _ history.Stored) { f.Rule = config.Retention{} },
			"keepFor keepFor keepFor",
		},
		"a git tag": {func(_ *Facts, _, o history.Stored) { o.GitTagged = record.GitTagYes }, "keepLast - gitTag"},
		"a later tag": {
			func(f *Facts, _, o history.Stored) { f.GitTags = []string{o.Version[1:]} },
			"keepLast - gitTag",
		},
		"a draft":      {func(_ *Facts, _, o history.Stored) { o.State = record.StateDraft }, "keepLast - draft"},
		"a new state":  {func(_ *Facts, _, o history.Stored) { o.State = "frozen" }, "keepLast - unsupported"},
		"not pushed":   {func(_ *Facts, _, o history.Stored) { o.Pushed = false }, "keepLast - unsupported"},
		"a preview":    {func(_ *Facts, n, _ history.Stored) { n.Preview = true }, "keepLast keepLast -"},
		"a profile":    {func(_ *Facts, n, _ history.Stored) { n.Profile = "fast" }, "keepLast keepLast -"},
		"a failed run": {func(_ *Facts, n, _ history.Stored) { n.Complete = false }, "keepLast keepLast -"},
		"a marked one": {func(_ *Facts, n, _ history.Stored) { n.State = record.StatePruning }, "- - -"},
		"an old record of a CI build": {
			func(_ *Facts, _, o history.Stored) { o.GitTagged = "" }, "keepLast - -",
		},
		"an old record of a final version": {
			func(_ *Facts, _, o history.Stored) {
				o.GitTagged = ""
				o.Version = "v1.0.0"
			}, "keepLast - gitTag",
		},
		"a yanked build": {
			func(f *Facts, _, _ history.Stored) { f.Releases[0].Yank = &record.Yank{Step: record.YankDone} },
			"keepLast keepLast -",
		},
		"an unfinished yank": {
			func(f *Facts, _, _ history.Stored) { f.Releases[2].Yank = &record.Yank{} }, "keepLast - running",
		},
		"a run of today": {
			func(f *Facts, _, o history.Stored) {
				o.Complete = false
				f.Releases[2].Info.Modified = now.Add(-time.Hour)
			}, "keepLast - running",
		},
		"a staged file of today": {
			func(f *Facts, _, o history.Stored) { f.Work = []Work{{Source: o.Source, Modified: now}} },
			"keepLast - running",
		},
		"only another profile": {
			func(f *Facts, _, _ history.Stored) { f.Profile = "fast" }, "otherProfile otherProfile otherProfile",
		},
		"a marker in another spelling": {
			func(f *Facts, _, o history.Stored) {
				f.Markers = map[string]history.Marker{"m": {Version: o.Version[1:]}}
			},
			"keepLast - marker",
		},
		"a damaged profile": {
			func(f *Facts, _, o history.Stored) {
				damaged := history.Stored{Key: o.Version + "/profiles/fast/release.json", Damage: errors.New("cut off")}
				f.Releases = append(f.Releases, damaged)
			}, "keepLast - damaged damaged",
		},
		"an unknown destination": {
			func(_ *Facts, _, o history.Stored) { o.Destinations = []record.Destination{{Kind: "ftp"}} },
			"keepLast - unsupported",
		},
		"a moving tag": {
			func(f *Facts, _, o history.Stored) { f.Survey.Tags = tagged(o, "stable") }, "keepLast - tag",
		},
		"a commit's tag": {
			func(f *Facts, _, o history.Stored) { f.Survey.Tags = tagged(o, "sha-"+o.Commit[:7]) }, "keepLast - -",
		},
		"unread tags": {
			func(f *Facts, _, _ history.Stored) { f.Survey.Unread = map[string]error{repository: errors.New("403")} },
			"keepLast unread unread",
		},
		"a tag that a kept release lists": {
			func(f *Facts, n, o history.Stored) {
				n.Components[0].Tags = append(n.Components[0].Tags, o.Version)
				f.Survey.Tags = tagged(o, o.Version)
			}, "keepLast - used",
		},
		"an unknown age": {
			func(f *Facts, _, o history.Stored) {
				o.Created = time.Time{}
				f.Releases[2].Info.Modified = time.Time{}
			}, "keepLast - keepFor",
		},
		"the base of a base": {
			func(f *Facts, n, o history.Stored) {
				middle := f.Releases[1]
				n.Bases = map[string]v1.Hash{"app": middle.Components[0].Digest}
				middle.Bases = map[string]v1.Hash{"app": o.Components[0].Digest}
			}, "keepLast used used",
		},
	} {
		builds := []history.Stored{build(2), build(4), build(6)}
		f := Facts{Rule: config.Retention{KeepLast: 1}, Now: now, Releases: builds}
		c.edit(&f, f.Releases[0], f.Releases[2])
		var reasons []string
		for _, v := range Decide(f) {
			reasons = append(reasons, cmp.Or(string(v.Why.Reason), "-"))
		}
		Equal(t, name, strings.Join(reasons, " "), c.want)
	}
}

func TestLeftovers(t *testing.T) {
	whole, draft := build(4), build(6)
	draft.Complete = false
	draft.State = record.StateDraft
	staged, shard := "/.staged/"+Sum(""), "/shards/"+Sum("")[:16]+".json"
	running := build(0)
	running.Complete = false
	f := Facts{Now: now, Releases: []history.Stored{whole, draft, running}}
	add := func(age time.Duration, keys ...string) {
		for _, key := range keys {
			if w, isWork := WorkAt(key); isWork {
				w.Modified = now.Add(-age)
				f.Work = append(f.Work, w)
			}
		}
	}
	goes := []string{"v2" + staged, "v2" + shard, "v2/profiles/fast" + shard, whole.Version + staged}
	add(2*day, goes...)
	add(2*day, whole.Version+shard, draft.Version+staged, "v2/shards/notes.json", "other/v2"+shard, "v3"+staged)
	add(2*day, running.Version+staged)
	add(time.Hour, "v3"+shard)
	Equal(t, "leftovers", fmt.Sprint(Leftovers(f)), fmt.Sprint(goes))
	f.Profile = "fast"
	Equal(t, "those of a profile", fmt.Sprint(Leftovers(f)), fmt.Sprint(goes[2:3]))
}
