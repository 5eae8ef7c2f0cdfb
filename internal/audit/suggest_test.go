package audit_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/viaduct-build/viaduct/internal/audit"
	"github.com/viaduct-build/viaduct/internal/audit/audittest"
	"github.com/viaduct-build/viaduct/internal/audit/input"
	"github.com/viaduct-build/viaduct/internal/audit/inventory"
	"github.com/viaduct-build/viaduct/internal/oci/registry"
	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

// tag pushes a repository's tags. Those that end in "+" have arm64 too.
func (s *stack) tag(repository, tags string) {
	for tag := range strings.FieldsSeq(tags) {
		content := amdOnly
		if strings.HasSuffix(tag, "+") {
			content = both
		}
		s.Push(repository+":"+strings.TrimSuffix(tag, "+"), content)
	}
}

func TestSuggestions(t *testing.T) {
	s := newStack(t)
	s.question.Suggest = true
	var many string
	for minor := 1; minor <= 27; minor++ {
		many += fmt.Sprint(" 1.", minor)
	}
	s.tag("twin-arm64", "latest+")

	// The first tag is the one that is deployed.
	for _, test := range []struct{ repository, tags, want string }{
		{"numbers", "1.8 1.7+ 1.9 1.10+ 1.11+", "linux/arm64 since 1.10"},
		{"backport", "1.0.0 1.0.1+ 1.1.0 1.2.0+", "linux/arm64 since 1.0.1"},
		{"flavour", "1.0-alpine3.18 1.1+ 1.1.1-alpine3.18+ 1.2-alpine3.19+", "linux/arm64 since 1.2-alpine3.19"},
		{"jdk", "1.0-jdk8 1.0-jdk21+ 1.1-jdk21+ 1.1-jdk8+", "linux/arm64 since 1.1-jdk8"},
		{
			"only-jdk", "1.0-jdk8 1.1-jdk21+",
			"linux/arm64 since 1.1-jdk21 (a new major version: jdk21 in place of jdk8)",
		},
		{"kafka", "kafka-3.9.0 kafka-4.0.0+", "linux/arm64 since kafka-4.0.0 (a new major version)"},
		{"major", "v1.0 v1.1-rc.1+ v2.0+", "linux/arm64 since v2.0 (a new major version)"},
		{"prerelease", "1.0 1.1-rc.10+ 1.1-rc.2+", "linux/arm64 since 1.1-rc.2 (a prerelease)"},
		{"none", "1.0 1.1 latest+", "no later version has linux/arm64 yet"},
		{
			"many", "1.0" + many + " 1.28+ 1.29+",
			"linux/arm64 since 1.28 (found by bisection, so an earlier backport may exist)",
		},
		{"suffix", "edge edge-aarch64+", "a separate linux/arm64 image exists: example.test/suffix:edge-aarch64"},
		{"swap", "edge-amd64 edge-arm64+", "a separate linux/arm64 image exists: example.test/swap:edge-arm64"},
		{"twin", "latest", "a separate linux/arm64 image exists: example.test/twin-arm64:latest"},
		{"pretender", "edge edge-arm64", ""},
	} {
		s.tag(test.repository, test.tags)
		report := s.audit("example.test/" + test.repository + ":" + strings.Fields(test.tags)[0])
		Equal(t, test.repository, audittest.Lines(firstImage(report).Suggestions...), test.want)
	}
}

func TestSuggestionsForAChart(t *testing.T) {
	// Each version of the chart deploys the image of that version.
	audittest.Install(t, Files{"helm": `for arg; do case $arg in --version=*) v=${arg#*=};; esac; done
[ "$v" != 1.1.0 ] && echo "{kind: Pod, spec: {containers: [{image: example.test/app:$v}]}}"`})
	charts := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, "entries: {app: [{version: 3.0.0}, {version: 2.0.0}, {version: 1.2.0}, {version: 1.1.0}]}")
	}))
	defer charts.Close()
	s := newStack(t)
	s.tag("app", "1.0.0 1.2.0 2.0.0+ 3.0.0")
	s.question.Suggest = true

	for version, advice := range map[string]string{
		"1.0.0": "all images pass from chart version 2.0.0 (a new major version); " +
			"1 version(s) could not be rendered or checked",
		"3.0.0": "no later chart version passes yet",
	} {
		chart := charts.URL + "/app:" + version
		inv := Must(input.Options{}.Read(t.Context(), []string{chart}))
		report := Must(audit.NewAuditor(s.options).Audit(t.Context(), inv, s.question))
		Equal(t, version, audittest.Lines(report.Charts...), chart+": "+advice)
	}
}

func TestVersions(t *testing.T) {
	s := newStack(t)
	s.tag("app", "1.9.0 1.9.1-rc.1+ 1.10.0 1.10.1+ 1.10.2+ 2.0.0-rc.1+ 1.9-slim+ latest")
	versions := func(name string) ([]audit.Line, error) {
		ref := Must(registry.ParseReference("example.test/"+name, ""))
		return audit.NewAuditor(s.options).Versions(t.Context(), ref, inventory.UsualPlatforms())
	}
	for name, want := range map[string]string{
		"app": audittest.Lines(
			"Line|Latest|linux/amd64|linux/arm64",
			"2.0|2.0.0-rc.1|supported since 2.0.0-rc.1|supported since 2.0.0-rc.1",
			"1.10|1.10.2|supported since 1.10.0|supported since 1.10.1",
			"1.9|1.9.0|supported since 1.9.0|missing",
		),
		"app:5.0-slim": audittest.Lines(
			"Line|Latest|linux/amd64|linux/arm64",
			"1.9|1.9-slim|supported since 1.9-slim|supported since 1.9-slim",
		),
	} {
		Equal(t, name, table(audit.LineRows(Must(versions(name)), inventory.UsualPlatforms(), false)), want)
	}
	_, err := versions("both")
	Contains(t, fmt.Sprint(err), "example.test/both has no tags such as 1.2.3")
}
