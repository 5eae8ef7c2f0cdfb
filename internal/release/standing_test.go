package release

import (
	"testing"

	"github.com/viaduct-build/viaduct/internal/record"
	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

func TestWhichEarlierRunCounts(t *testing.T) {
	release, preview := record.Source{Commit: "a"}, record.Source{Commit: "a", Preview: true}
	for name, c := range map[string]struct {
		ours, found record.Source
		want        bool
	}{
		"a release after a release": {ours: release, found: release, want: true},
		"a release after a preview": {ours: release, found: preview},
		"a preview after a release": {ours: preview, found: release, want: true},
		"a preview after itself":    {ours: preview, found: preview, want: true},
		"a preview after another":   {ours: preview, found: record.Source{Commit: "b", Preview: true}},
	} {
		Equal(t, name, earlierFor(record.Spec{Source: c.ours}, &record.Release{Source: c.found}) != nil, c.want)
	}
}
