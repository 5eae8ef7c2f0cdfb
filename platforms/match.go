package platforms

import (
	"strings"

	containerd "github.com/containerd/platforms"
)

// Runs reports whether a machine of platform p runs an image made for offer. A machine runs its own variant and lower
// ones, but never another architecture. Windows versions are compared in as many parts as p has.
func (p Platform) Runs(offer Platform) bool {
	if p.OS != offer.OS || p.Arch != offer.Arch {
		return false
	}
	if p.OSVersion != "" && !strings.HasPrefix(offer.OSVersion+".", p.OSVersion+".") {
		return false
	}
	return offer.Variant == "" || offer.Variant == p.Variant || p.matcher().Match(offer.cpu())
}

// Best returns the index of the offer that suits p best, or -1 if p runs none:
// the highest variant, and then the latest Windows revision.
func (p Platform) Best(offers []Platform) int {
	best := -1
	for i, offer := range offers {
		if p.Runs(offer) && (best < 0 || p.prefers(offer, offers[best])) {
			best = i
		}
	}
	return best
}

func (p Platform) prefers(a, b Platform) bool {
	if a.Variant == b.Variant {
		return compareVersions(a.OSVersion, b.OSVersion) > 0
	}
	return a.Variant == p.Variant || p.matcher().Less(a.cpu(), b.cpu())
}

func (p Platform) matcher() containerd.MatchComparer { return containerd.Only(p.cpu()) }

// cpu returns p as a Linux platform, so that containerd compares only the architecture and the variant. Runs has its
// own rule for Windows versions.
func (p Platform) cpu() containerd.Platform {
	return containerd.Platform{OS: "linux", Architecture: p.Arch, Variant: p.Variant}
}
