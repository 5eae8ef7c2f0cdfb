package audit_test

import (
	"strings"
	"testing"

	"go.yaml.in/yaml/v4"

	"github.com/viaduct-build/viaduct/internal/audit"
	. "github.com/viaduct-build/viaduct/internal/test/testenv"
	"github.com/viaduct-build/viaduct/platforms"
)

func (s *stack) fix(text string) string {
	var patch strings.Builder
	Check(s.t, audit.NewAuditor(s.options).Fix(s.t.Context(), &patch, s.audit(text)))
	return patch.String()
}

// normal spells a YAML document in one way.
func normal(text string) string {
	var value map[string]any
	Must(0, yaml.Unmarshal([]byte(text), &value))
	return string(Must(yaml.Marshal(value)))
}

func TestFix(t *testing.T) {
	s := newStack(t)
	s.Push("wide:1", Index(Shell("linux/s390x"), Shell("linux/amd64/v3"), Shell("linux/amd64"), Shell("linux/386")))
	s.Push("narrow:1", Index(Shell("linux/s390x"), Shell("linux/amd64")))
	ours := arch("In", "amd64")
	zone, disk := expression("zone", "In", `"1"`), expression("disk", "In", "ssd")
	onNode := "{matchFields: [" + expression("metadata.name", "In", "n1") + "]"
	patched := func(terms ...string) string {
		return object("Pod", "namespace: shop, name: web", "{"+affinity(terms...)+"}")
	}

	for name, test := range map[string]struct{ input, want string }{
		"a gap":                  {pod("web", "", "both:1", "amd:1"), patched(term(ours))},
		"what all images run on": {pod("web", "", "wide:1", "narrow:1"), patched(term(arch("In", "amd64, s390x")))},
		"every term is narrowed": {
			pod("web", affinity(term(zone), "{}", term(disk)), "amd:1"), patched(term(zone, ours), term(disk, ours)),
		},
		"a term's fields stay": {
			pod("web", affinity(onNode+"}"), "amd:1"), patched(onNode + ", matchExpressions: [" + ours + "]}"),
		},
		"an alias is written out": {
			pod("web", "x: &zone "+zone+", "+affinity(term("*zone")), "amd:1"), patched(term(zone, ours)),
		},
		"a DaemonSet keeps the affinity that its pod has lost": {
			object("Pod", "name: log-x, ownerReferences: [{apiVersion: v1, kind: DaemonSet, name: log}]",
				podSpec(affinity(onNode+"}"), "amd:1")) +
				object("DaemonSet", "name: log", "{template: {spec: "+podSpec(affinity(term(zone)), "amd:1")+"}}"),
			object("DaemonSet", "name: log", "{template: {spec: {"+affinity(term(zone, ours))+"}}}"),
		},
	} {
		Equal(t, name, normal(s.fix(test.input)), normal(test.want))
	}

	s.question.Platforms = []platforms.Platform{amd64, {OS: "windows", Arch: "amd64"}}
	want := patched(term(ours, expression("kubernetes.io/os", "In", "linux")))
	Equal(t, "among two systems", normal(s.fix(pod("web", "", "amd:1"))), normal(want))
}

func TestFixWarnsOfGapsThatNoPatchCloses(t *testing.T) {
	s := newStack(t)
	for _, test := range []struct{ input, warning string }{
		{
			node("a", "amd64") + node("b", "arm64, pool: arm") + pod("held", "nodeSelector: {pool: arm}", "amd:1"),
			"and accepts its pods",
		},
		{pod("sound", "", "both:1"), ""},
		{pod("torn", "", "amd:1", "arm:1"), "no known architecture both runs all its images"},
		{pod("unsure", "", "amd:1", "gone:1"), "no known architecture both runs all its images"},
		{pod("operator", "args: [--image=example.test/amd:1]", "both:1"), "a gap in an inferred image"},
		{
			node("n1", "arm64") + object("Pod", "name: log-x, ownerReferences: [{kind: DaemonSet, name: log}]",
				podSpec("nodeName: n1", "amd:1")),
			"its pods do not show its affinity",
		},
		{object("Database", "name: db", "{image: example.test/amd:1}"), "no pod spec that a kustomize patch can address"},
	} {
		s.warnings.Reset()
		Equal(t, test.input, s.fix(test.input), "")
		Contains(t, s.warnings.String(), test.warning)
	}
}
