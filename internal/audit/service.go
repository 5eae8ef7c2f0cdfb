package audit

import (
	"slices"

	"github.com/viaduct-build/viaduct/platforms"
)

// sumUp gives a service the worst verdict of the workloads that it needs on each platform.
func (s Service) sumUp() {
	for _, w := range s.Workloads {
		for p, verdict := range w.Verdicts {
			standsIn := func(other Workload) bool { return other.standsInFor(w, p) }
			if verdict != Restricted || !slices.ContainsFunc(s.Workloads, standsIn) {
				s.Verdicts.worsen(Verdicts{p: verdict})
			}
		}
	}
}

// standsInFor reports whether a service runs on p with w, and without a workload that is kept off p.
// That holds for a workload of another system, and for a DaemonSet with a twin for each architecture.
func (w Workload) standsInFor(absent Workload, p platforms.Platform) bool {
	if !w.from.Scheduling.Allows(p) || absent.from.Scheduling.Allows(p) {
		return false
	}
	var isOfThisSystem, areTwins bool
	for _, arch := range []string{"amd64", "arm64", "arm", "386", "ppc64le", "s390x", "riscv64", "loong64"} {
		other := platforms.Platform{OS: p.OS, Arch: arch}
		if absent.from.Scheduling.Allows(other) {
			isOfThisSystem = true
			areTwins = areTwins || !w.from.Scheduling.Allows(other)
		}
	}
	return !isOfThisSystem || areTwins && w.from.Kind == "DaemonSet" && absent.from.Kind == "DaemonSet"
}
