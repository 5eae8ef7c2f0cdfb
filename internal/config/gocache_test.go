package config

import (
	"testing"

	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/test/testenv"
)

func TestOnlyCleanReleasesWriteTheConfigsGoCache(t *testing.T) {
	const place = "s3://cache"
	for what, c := range map[string]struct {
		source record.Source
		want   string
	}{
		"a release":           {want: place},
		"a preview":           {source: record.Source{Preview: true}},
		"an edited file":      {source: record.Source{Edits: "abc"}},
		"an uncommitted file": {source: record.Source{Dirty: true}},
	} {
		testenv.Equal(t, what, GoCache{To: place}.writtenBy(c.source).To, c.want)
		testenv.Equal(t, what+" with the flag", GoCache{To: place, IsForced: true}.writtenBy(c.source).To, place)
	}
}
