package audit_test

import (
	"testing"

	"github.com/viaduct-build/viaduct/internal/audit/audittest"
	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

func TestTheClustersNodesDecide(t *testing.T) {
	s := newStack(t)
	amd, arm := audittest.Node("a", "amd64"), audittest.Node("b", "arm64")
	tainted := func(key, effect string) string {
		const metadata = "name: b, labels: {kubernetes.io/arch: arm64}"
		return amd + audittest.Object("Node", metadata, "{taints: [{key: "+key+", value: x, effect: "+effect+"}]}")
	}
	web := func(fields string) string { return audittest.Pod("web", fields, "amd:1") }
	onA := affinity("{matchFields: [" + expression("metadata.name", "In", "a") + "]}")
	agent := audittest.Object("Pod", "name: log-x, ownerReferences: [{kind: DaemonSet, name: log}]",
		audittest.PodSpec(onA, "amd:1"))
	pools := audittest.Node("a", "amd64, pool: x86") + audittest.Node("b", "arm64, pool: arm")
	torn := web("nodeSelector: {pool: arm, kubernetes.io/arch: amd64}")
	const restricted, gap = "supported pinned", "supported missing"

	for name, test := range map[string]struct{ input, want string }{
		"a selector of no node": {arm + web("nodeSelector: {kubernetes.io/arch: s390x}"), "missing missing"},
		"a taint":               {tainted("arm", "NoSchedule") + web(""), restricted},
		"one that only prefers": {tainted("arm", "PreferNoSchedule") + web(""), gap},
		"one that will pass":    {tainted("node.kubernetes.io/not-ready", "NoSchedule") + web(""), gap},
		"a toleration":          {tainted("arm", "NoSchedule") + web("tolerations: [{key: arm, value: x}]"), gap},
		"one of everything":     {tainted("arm", "NoExecute") + web("tolerations: [{operator: Exists}]"), gap},
		"one of other value": {
			tainted("arm", "NoSchedule") + web("tolerations: [{key: arm, value: y}]"),
			restricted,
		},
		"one untainted node":     {tainted("arm", "NoSchedule") + audittest.Node("c", "arm64") + web(""), gap},
		"a pool of amd64":        {pools + web("nodeSelector: {pool: x86}"), restricted},
		"a pool with no node":    {pools + web("nodeSelector: {pool: gpu}"), gap},
		"a pool by affinity":     {pools + web(affinity(term(expression("pool", "NotIn", "arm")))), restricted},
		"a pool against an arch": {pools + torn, "missing missing"},
		"os.name is ignored":     {web("os: {name: windows}"), gap},
		"a DaemonSet's pods":     {amd + arm + agent, restricted},
		"without their nodes":    {agent, "supported unknown"},
	} {
		Equal(t, name, verdicts(firstImage(s.audit(test.input)).Verdicts), test.want)
	}
}

func TestComposesPlatformMeansEmulation(t *testing.T) {
	img := firstImage(newStack(t).audit("services: {db: {image: example.test/both:1, platform: linux/amd64}}"))
	Equal(t, "verdicts", verdicts(img.Verdicts), "supported missing")
	Contains(t, img.Details[arm64], "it would be emulated")
}
