package publish_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/release/publish"
	"github.com/viaduct-build/viaduct/internal/test/fixture"
	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

func TestADryRunSaysWhatHappens(t *testing.T) {
	otherCommit := fixture.SpecAt("v1.1.0", time.Unix(2e9, 0).UTC())
	otherRegistry := fixture.Spec("v1.1.0")
	otherRegistry.Registry = "other.test"
	for _, c := range []struct {
		spec    record.Spec
		options publish.Options
		want    string // for the version's tag, "latest", the record and the marker
	}{
		{spec: fixture.Spec("v1.2.0"), want: "create move create move"},
		{spec: fixture.Spec("v1.1.0"), want: "keep keep keep keep"},
		{spec: fixture.Spec("v1.0.0"), want: "create leave create leave"},
		{spec: fixture.Spec("abc1234"), want: "create conflict create conflict"},
		{spec: fixture.Spec("abc1234"), options: force, want: "create move create move"},
		{spec: otherCommit, want: "conflict conflict keep keep"},
		{spec: otherCommit, options: force, want: "move move move keep"},
		{spec: otherRegistry, want: "create create conflict keep"},
	} {
		w, at := released(t, true, "v1.1.0")
		moves := Must(everywhere(at, c.options).DryRun(t.Context(), c.spec))
		Equal(t, "writes", fmt.Sprint(w.writes), "[]")
		var outcomes []string
		for _, m := range moves[2:] { // the first component's are the same
			outcomes = append(outcomes, string(m.Outcome))
		}
		Equal(t, c.spec.Version, strings.Join(outcomes, " "), c.want)

		_, err := publish.Run(t.Context(), pass(t, at, c.spec, "content"), everywhere(at, c.options))
		Equal(t, c.want+": the run fails", err != nil, strings.Contains(c.want, "conflict"))
		for _, m := range moves {
			writes := m.Outcome == publish.Create || m.Outcome == publish.Replace
			Equal(t, c.want+": "+m.Name+" is written", slices.Contains(w.writes, m.Name), writes && err == nil)
		}
	}
}
