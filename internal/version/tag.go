package version

import "strings"

// Spells reports whether an image tag equals the version. It ignores a leading "v", and accepts any replacement for
// "+".
func Spells(tag, version string) bool {
	before, after, hasPlus := strings.Cut(strings.TrimPrefix(version, "v"), "+")
	rest, ok := strings.CutPrefix(strings.TrimPrefix(tag, "v"), before)
	if !ok {
		return false
	}
	if hasPlus {
		return strings.HasSuffix(rest, after)
	}
	return rest == ""
}

// InTag reports whether a registry's tag spells the version, alone or before a suffix such as -alpine.
func InTag(tag, version string) bool {
	for i, c := range tag + "-" {
		if c == '-' && Spells(tag[:i], version) {
			return true
		}
	}
	return false
}

// HeldBy reports whether a registry's tag holds the version anywhere, as debug-v1.2.3 and 1.2.3-alpine do.
func HeldBy(tag, version string) bool {
	for i := range tag {
		startsAWord := i == 0 || strings.ContainsRune("-_", rune(tag[i-1]))
		if startsAWord && (InTag(tag[i:], version) || InTag(strings.ReplaceAll(tag[i:], "_", "-"), version)) {
			return true
		}
	}
	return false
}
