// Package version reads a version from git, and puts releases in order.
package version

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Dev is the version of a build outside git.
const Dev = "dev"

// Version is a tag, and how far a build is past it.
type Version struct {
	Major, Minor, Patch uint64
	// Prerelease is the text between the numbers and any "+". It is empty only for a final release.
	// A commit after a tag has a Prerelease, and so does a dirty build.
	Prerelease string

	// The sort key.
	numbers []string // with no zeros at the end
	words   []string // the tag's own prerelease, split into runs of digits and of other characters
	commits int
	dirty   bool
}

var (
	// One number alone is not a version: it may be a hash or a build counter. The dash before a prerelease is optional.
	shape = regexp.MustCompile(`^v?(\d+(?:\.\d+)+)(?:-([0-9A-Za-z._-]+)|\.?([A-Za-z][0-9A-Za-z._-]*))?(?:\+.*)?$`)
	// Kubernetes' staging images put a date before git's description.
	dated = regexp.MustCompile(`^v?\d{8}-(v?\d+\.\d.*)$`)
	// Counts of commits: git's v1.2.3-4-gabc1234, and Kubernetes' v1.2.3-4+abc1234 and v1.2.3-rc.0.4+abc1234.
	afterTag = []*regexp.Regexp{
		regexp.MustCompile(`^([^+]+)-(\d+)-g[0-9a-f]{4,}$`),
		regexp.MustCompile(`^([^-]+)-(\d+)\+[0-9a-f]{7,}$`),
		regexp.MustCompile(`^([^-]+-[a-zA-Z]+\.\d+)\.(\d+)\+[0-9a-f]{7,}$`),
	}
	// Runs of digits, and runs of other characters. A dot separates runs, and belongs to none.
	runs = regexp.MustCompile(`\d+|[^\d.]+`)
)

// Parse parses a version. It reports false for other text, such as a commit hash.
func Parse(text string) (Version, bool) {
	if m := dated.FindStringSubmatch(text); m != nil {
		text = m[1]
	}
	whole := shape.FindStringSubmatch(text)
	if whole == nil {
		return Version{}, false
	}
	v := Version{Prerelease: whole[2] + whole[3]}
	text, v.dirty = strings.CutSuffix(text, "-dirty")
	if v.dirty {
		v.Prerelease = cmp.Or(v.Prerelease, "dirty")
	}
	// In v1.2.3+x-4-gabc1234, the count of commits is build metadata, so commit times decide the order.
	// Such a version is still not a final release.
	if m := described.FindStringSubmatch(text); m != nil {
		v.Prerelease = cmp.Or(v.Prerelease, strings.TrimPrefix(text, m[1]+"-"))
	}
	text, v.commits = cutCommits(text)
	tag := shape.FindStringSubmatch(text)
	if tag == nil {
		return Version{}, false
	}
	v.words = runs.FindAllString(tag[2]+tag[3], -1)
	v.numbers = strings.Split(tag[1], ".")
	for i, part := range []*uint64{&v.Major, &v.Minor, &v.Patch}[:min(3, len(v.numbers))] {
		number, err := strconv.ParseUint(v.numbers[i], 10, 64)
		if err != nil {
			return Version{}, false
		}
		*part = number
	}
	for len(v.numbers) > 0 && compareRuns(v.numbers[len(v.numbers)-1], "0") == 0 {
		v.numbers = v.numbers[:len(v.numbers)-1]
	}
	return v, true
}

func cutCommits(text string) (tag string, commits int) {
	for _, form := range afterTag {
		if m := form.FindStringSubmatch(text); m != nil {
			commits, _ = strconv.Atoi(m[2]) // digits; an overflow saturates
			return m[1], commits
		}
	}
	return text, 0
}

// Compare returns a negative number when v is older than w, and zero for a tie.
func (v Version) Compare(w Version) int {
	return cmp.Or(
		slices.CompareFunc(v.numbers, w.numbers, compareRuns),
		compareFlags(len(v.words) == 0, len(w.words) == 0), // a release comes after its prereleases
		slices.CompareFunc(v.words, w.words, compareRuns),
		cmp.Compare(v.commits, w.commits),
		compareFlags(v.dirty, w.dirty),
	)
}

// Rank is the parts by which Compare orders a version, for those who must spell that order in another syntax.
type Rank struct {
	Numbers []string // at least three
	Words   []string // of the tag's own prerelease
	Commits int      // since the tag
}

// Rank returns the version's parts.
func (v Version) Rank() Rank {
	numbers := slices.Clone(v.numbers)
	for len(numbers) < 3 {
		numbers = append(numbers, "0")
	}
	return Rank{Numbers: numbers, Words: slices.Clone(v.words), Commits: v.commits}
}

// compareRuns orders numbers before words. It compares numbers by value, however many digits they have.
func compareRuns(a, b string) int {
	aIsWord, bIsWord := a[0] < '0' || a[0] > '9', b[0] < '0' || b[0] > '9'
	if aIsWord || bIsWord {
		return cmp.Or(compareFlags(aIsWord, bIsWord), strings.Compare(a, b))
	}
	a, b = strings.TrimLeft(a, "0"), strings.TrimLeft(b, "0")
	return cmp.Or(cmp.Compare(len(a), len(b)), strings.Compare(a, b))
}

// compareFlags puts false first.
func compareFlags(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return 1
	}
	return -1
}

// Mutable reports whether a version may be built again with other content.
func Mutable(text string) bool { return text == Dev || IsDirty(text) }

// IsDirty reports whether a version says that it has uncommitted changes.
func IsDirty(text string) bool { return strings.HasSuffix(text, "-dirty") }

// IsFinal reports whether a version is a final release, rather than a prerelease, a commit after a tag, or a hash.
func IsFinal(text string) bool {
	v, proper := Parse(text)
	return proper && v.Prerelease == ""
}
