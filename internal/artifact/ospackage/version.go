package ospackage

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/viaduct-build/viaduct/internal/version"
)

var (
	// What follows the parts that order a version: git's hash, build metadata, and "dirty".
	trailer = regexp.MustCompile(`(-g[0-9a-f]{4,})?(\+.*)?(-dirty)?$`)
	word    = regexp.MustCompile(`[0-9A-Za-z]+`)
)

// Version spells a release's version so that a format's package manager orders it as Viaduct does.
func Version(format, release string) string {
	v, isProper := version.Parse(release)
	rank, rest := v.Rank(), trailer.FindString(release)
	if !isProper { // a hash is below every version
		rank.Words, rest = []string{release}, ""
	}
	spelt := strings.Join(rank.Numbers, ".")
	words := word.FindAllString(strings.Join(rank.Words, "."), -1)
	if format == APK {
		return spelt + apkSuffixes(words, rank.Commits)
	}
	if len(words) > 0 && format == RPM && isNumber(words[0]) { // rpm would put a number above a word
		spelt += "~"
	}
	if len(words) > 0 {
		spelt += "~" + strings.Join(words, ".")
	}
	if rank.Commits == 0 && rest == "" {
		return spelt
	}
	after := "+"
	if format == RPM { // where a plus is only a separator, like the dot
		after = "^"
	}
	parts := append([]string{fmt.Sprint(rank.Commits)}, word.FindAllString(rest, -1)...)
	return spelt + after + strings.Join(parts, ".")
}

// apkSuffixes keeps one word and one number of a prerelease. apk knows only four words, so any other becomes the one
// before it in the alphabet.
func apkSuffixes(words []string, commits int) (suffixes string) {
	if len(words) > 0 {
		stage := "alpha"
		for _, known := range []string{"beta", "pre", "rc"} {
			if strings.ToLower(words[0]) >= known {
				stage = known
			}
		}
		number := "0"
		if i := slices.IndexFunc(words, isNumber); i >= 0 {
			number = cmp.Or(strings.TrimLeft(words[i], "0"), "0")
		}
		suffixes = "_" + stage + number
	}
	if commits > 0 {
		suffixes += fmt.Sprint("_p", commits)
	}
	return suffixes
}

func isNumber(word string) bool { return strings.Trim(word, "0123456789") == "" }
