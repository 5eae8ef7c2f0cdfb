package audit_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/viaduct-build/viaduct/internal/audit/audittest"
	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

func table(rows [][]string) string {
	var all []string
	for _, row := range rows {
		all = append(all, strings.Join(row, "|"))
	}
	return audittest.Lines(all...)
}

func TestFormats(t *testing.T) {
	report := newStack(t).audit(
		audittest.Pod("db", "nodeSelector: {kubernetes.io/arch: amd64}", "amd:1") +
			audittest.Pod("web", "args: [--image=example.test/amd:1]", "both:1") +
			audittest.Node("a", "amd64") + audittest.Node("b", "arm64") + audittest.Node("c", "arm64") +
			"---\n[example.test/gone:1]")

	Equal(t, "table", table(report.Rows(false)), audittest.Lines(
		"Service|Workload|Image|linux/amd64|linux/arm64|Comment",
		"-|-|example.test/gone:1|unknown|unknown|not found",
		"shop|shop/Pod/db|example.test/amd:1|supported|restricted|restricted to platforms other than linux/arm64",
		"shop|shop/Pod/web|example.test/both:1|supported|supported|",
		"shop|shop/Pod/web|example.test/amd:1|supported|missing|inferred; it offers linux/amd64",
	))
	Equal(t, "summary", audittest.Lines(report.Summary()...), audittest.Lines(
		"linux/amd64: 1 of 2 services supported, 1 unknown",
		"linux/arm64: 0 of 2 services supported, 1 unknown, 1 missing",
	))
	Contains(t, report.Markdown(),
		"| shop | shop/Pod/web | example.test/amd:1 | ✅ | ❌ | inferred; it offers linux/amd64 |\n",
		"\n- linux/amd64: 1 of 2 services supported, 1 unknown\n",
	)
	const series = `viaduct_workload_supported{service="shop",workload="shop/Pod/web",platform=`
	Contains(t, report.Prometheus(),
		series+`"linux/amd64",verdict="supported"} 1`,
		series+`"linux/arm64",verdict="missing"} 0`,
		`viaduct_nodes{os="linux",arch="arm64"} 2`,
		"viaduct_cluster_mixed 1\n",
	)
	Contains(t, string(Must(json.Marshal(report))),
		`"nodes":{"linux/amd64":1,"linux/arm64":2}`,
		`{"name":"shop/Pod/db","source":"standard input:2",`,
		`"inferred":true,"verdicts":{"linux/amd64":"supported","linux/arm64":"missing"}`,
		`"gaps":1,"unknowns":2,"accepted":0`,
	)
}

func TestANameStaysTextInEveryFormat(t *testing.T) {
	report := newStack(t).audit(audittest.Pod(`'<b>"|'`, "", "both:1"))
	var page strings.Builder
	Check(t, report.HTML(&page))
	Contains(t, page.String(), "shop/Pod/&lt;b&gt;&#34;|", `data-platform="linux/arm64" data-verdict="supported"`)
	Contains(t, report.Markdown(), `| shop/Pod/\<b\>"\| |`)
	Contains(t, report.Prometheus(), `workload="shop/Pod/<b>\"|"`)
}

func TestASeriesStandsOnce(t *testing.T) {
	restricted := audittest.Pod("web", "nodeSelector: {kubernetes.io/arch: amd64}", "amd:1")
	metrics := newStack(t).audit(audittest.Pod("web", "", "amd:1") + restricted).Prometheus()
	Equal(t, "series for arm64", strings.Count(metrics, `platform="linux/arm64"`), 1)
	Contains(t, metrics, `platform="linux/arm64",verdict="missing"} 0`)
}
