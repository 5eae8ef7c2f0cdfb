package main

import (
	"strings"
	"testing"

	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

func TestSummaryFitsTheTerminal(t *testing.T) {
	t.Parallel()
	for width, want := range map[int]string{
		80: "app sha256:0123456789ab 2 953 kB v1.0.0",
		50: "app sha256:0123456789ab 953 kB v1.0.0",
		30: "app 953 kB v1.0.0",
		5:  "app v1.0.0",
	} {
		table := fitSummary([][]string{
			{"Component", "Digest", "Platforms", "Size", "Tags"},
			{"app", "sha256:0123456789ab", "2", "953 kB", "v1.0.0"},
		}, width)
		Equal(t, "the row", strings.Join(strings.Fields(strings.Split(table, "\n")[1]), " "), want)
	}
}
