package audit_test

import (
	"strings"
	"testing"

	"go.yaml.in/yaml/v4"

	"github.com/viaduct-build/viaduct/internal/audit"
	"github.com/viaduct-build/viaduct/internal/audit/audittest"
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
		return audittest.Object("Pod", "namespace: shop, name: web", "{"+affinity(terms...)+"}")
	}

	for name, test := range map[string]struct{ input, want string }{
		"a gap": {audittest.Pod("web", "", "both:1", "amd:1"), patched(term(ours))},
		"what all images run on": {
			audittest.Pod("web", "", "wide:1", "narrow:1"),
			patched(term(arch("In", "amd64, s390x"))),
		},
		"every term is narrowed": {
			audittest.Pod("web", affinity(term(zone), "{}", term(disk)), "amd:1"),
			patched(term(zone, ours), term(disk, ours)),
		},
		"a term's fields stay": {
			audittest.Pod("web", affinity(onNode+"}"), "amd:1"),
			patched(onNode + ", matchExpressions: [" + ours + "]}"),
		},
		"an alias is written out": {
			audittest.Pod("web", "x: &zone "+zone+", "+affinity(term("*zone")), "amd:1"), patched(term(zone, ours)),
		},
		"a DaemonSet keeps the affinity that its pod has lost": {
			audittest.Object("Pod", "name: log-x, ownerReferences: [{apiVersion: v1, kind: DaemonSet, name: log}]",
				audittest.PodSpec(affinity(onNode+"}"), "amd:1")) +
				audittest.Object("DaemonSet", "name: log",
					"{template: {spec: "+audittest.PodSpec(affinity(term(zone)), "amd:1")+"}}"),
			audittest.Object("DaemonSet", "name: log", "{template: {spec: {"+affinity(term(zone, ours))+"}}}"),
		},
	} {
		Equal(t, name, normal(s.fix(test.input)), normal(test.want))
	}

	s.question.Platforms = []platforms.Platform{amd64, {OS: "windows", Arch: "amd64"}}
	want := patched(term(ours, expression("kubernetes.io/os", "In", "linux")))
	Equal(t, "among two systems", normal(s.fix(audittest.Pod("web", "", "amd:1"))), normal(want))
}

func TestFixWarnsOfGapsThatNoPatchCloses(t *testing.T) {
	s := newStack(t)
	for _, test := range []struct{ input, warning string }{
		{
			audittest.Node("a", "amd64") + audittest.Node("b", "arm64, pool: arm") +
				audittest.Pod("held", "nodeSelector: {pool: arm}", "amd:1"),
			"and accepts its pods",
		},
		{audittest.Pod("sound", "", "both:1"), ""},
		{audittest.Pod("torn", "", "amd:1", "arm:1"), "no known architecture both runs all its images"},
		{audittest.Pod("unsure", "", "amd:1", "gone:1"), "no known architecture both runs all its images"},
		{audittest.Pod("operator", "args: [--image=example.test/amd:1]", "both:1"), "a gap in an inferred image"},
		{
			audittest.Node("n1",
				"arm64") + audittest.Object("Pod", "name: log-x, ownerReferences: [{kind: DaemonSet, name: log}]",
				audittest.PodSpec("nodeName: n1", "amd:1")),
			"its pods do not show its affinity",
		},
		{
			audittest.Object("Database", "name: db", "{image: example.test/amd:1}"),
			"no pod spec that a kustomize patch can address",
		},
	} {
		s.warnings.Reset()
		Equal(t, test.input, s.fix(test.input), "")
		Contains(t, s.warnings.String(), test.warning)
	}
}
