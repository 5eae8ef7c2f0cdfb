package audit_test

import (
	"testing"

	"github.com/viaduct-build/viaduct/internal/audit/audittest"
	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

func TestAServiceNeedsOnlyTheWorkloadsOfAPlatform(t *testing.T) {
	s := newStack(t)
	s.Push("app:1", both)
	on := func(kind, label, value string) string {
		spec := audittest.PodSpec("nodeSelector: {kubernetes.io/"+label+": "+value+"}", "app:1")
		return audittest.Object(kind, "namespace: shop, name: "+value, "{template: {spec: "+spec+"}}")
	}
	const supported, restricted = "linux/arm64: 1 of 1 services supported", "linux/arm64: 0 of 1 services supported, 1"
	for text, want := range map[string]string{
		on("DaemonSet", "os", "linux") + on("DaemonSet", "os", "windows"):     supported,
		on("Deployment", "os", "linux") + on("Deployment", "os", "windows"):   supported,
		on("DaemonSet", "arch", "amd64") + on("DaemonSet", "arch", "arm64"):   supported,
		on("DaemonSet", "arch", "amd64") + on("DaemonSet", "os", "linux"):     restricted,
		on("Deployment", "arch", "amd64") + on("Deployment", "arch", "arm64"): restricted,
		on("DaemonSet", "os", "windows"):                                      restricted,
	} {
		Contains(t, audittest.Lines(s.audit(text).Summary()...), want)
	}
}
