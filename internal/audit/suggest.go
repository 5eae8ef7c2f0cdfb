package audit

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/viaduct-build/viaduct/internal/oci/registry"
	"github.com/viaduct-build/viaduct/platforms"
)

const (
	maxTags  = 20_000
	maxExact = 24 // versions that are tried one by one; later ones are bisected
)

// release is a tag that is a version.
type release struct {
	tag        string
	numbers    []int
	prerelease string
	flavour    string // its shape: what stands around the numbers, with any digits there blanked
	suffix     string // such as -jdk8, without the number of a rebuild
}

var (
	releaseTag = regexp.MustCompile(`^((?:[a-zA-Z]+-)*[a-zA-Z]*)` + // a prefix,
		`(\d{1,9}(?:\.\d{1,9})*)` + // the numbers,
		`([-._]?(?i:alpha|beta|rc|pre|dev)[-.]?[\d.]*)?` + // a prerelease,
		`([-_].*)?$`) // and a suffix
	digits    = regexp.MustCompile(`\d+`)
	numbering = regexp.MustCompile(`\d[\d.]*`)
	rebuild   = regexp.MustCompile(`[-_]r\d+$|^[-_]\d+$`)
	minors    = regexp.MustCompile(`(\d)\.[\d.]*`)
)

func parseRelease(tag string) (release, bool) {
	m := releaseTag.FindStringSubmatch(tag)
	if at := archInName.FindStringIndex(tag); m == nil || at != nil && at[0] < len(m[1]) {
		return release{}, false
	}
	r := release{tag: tag, prerelease: m[3], suffix: rebuild.ReplaceAllString(m[4], "")}
	for part := range strings.SplitSeq(m[2], ".") {
		n, _ := strconv.Atoi(part)
		r.numbers = append(r.numbers, n)
	}
	r.flavour = fmt.Sprint(strings.TrimPrefix(m[1], "v"), len(r.numbers), numbering.ReplaceAllString(m[4], "#"))
	return r, true
}

// majors returns the suffix with only the first number of each version in it.
func (r release) majors() string { return minors.ReplaceAllString(r.suffix, "$1") }

func compareReleases(a, b release) int {
	final := func(r release) string { return cmp.Or(padded(r.prerelease), "~") }
	return cmp.Or(
		slices.Compare(a.numbers, b.numbers),
		cmp.Compare(final(a), final(b)),
		cmp.Compare(padded(a.tag), padded(b.tag)),
	)
}

// padded makes the numbers in s sort as text.
func padded(s string) string {
	s = strings.TrimPrefix(s, "v")
	return digits.ReplaceAllStringFunc(s, func(n string) string { return fmt.Sprintf("%012s", n) })
}

// later returns the tags of the same flavour that come after now, in order.
func later(now release, tags []string) (found []release) {
	for _, tag := range tags {
		if r, ok := parseRelease(tag); ok && r.flavour == now.flavour && compareReleases(r, now) > 0 {
			found = append(found, r)
		}
	}
	slices.SortFunc(found, compareReleases)
	return found
}

// lowest returns the first release that passes. It returns a prerelease only if no final release passes. Backports make
// support come and go, so it tries each of the first oneByOne releases, and bisects the rest. exact is false if
// bisection may have missed an earlier release.
func lowest(releases []release, oneByOne int, passes func(release) bool) (found release, exact, ok bool) {
	for _, final := range []bool{true, false} {
		list := slices.DeleteFunc(slices.Clone(releases), func(r release) bool { return (r.prerelease == "") != final })
		near, far := list[:min(oneByOne, len(list))], list[min(oneByOne, len(list)):]
		if i := slices.IndexFunc(near, passes); i >= 0 {
			return near[i], true, true
		}
		if len(far) > 0 && passes(far[len(far)-1]) {
			i, _ := slices.BinarySearchFunc(far, true, func(r release, _ bool) int {
				if passes(r) {
					return 1
				}
				return -1
			})
			return far[i], i == 0, true
		}
	}
	return release{}, false, false
}

// caveats says what is notable about moving from now to next.
func caveats(now, next release, exact bool) string {
	var notes []string
	if next.numbers[0] != now.numbers[0] {
		notes = append(notes, "a new major version")
	}
	if next.majors() != now.majors() {
		was, is := strings.TrimLeft(now.suffix, "-_"), strings.TrimLeft(next.suffix, "-_")
		notes = append(notes, fmt.Sprintf("a new major version: %s in place of %s", is, was))
	}
	if next.prerelease != "" {
		notes = append(notes, "a prerelease")
	}
	if !exact {
		notes = append(notes, "found by bisection, so an earlier backport may exist")
	}
	if len(notes) == 0 {
		return ""
	}
	return " (" + strings.Join(notes, ", ") + ")"
}

func (a *Auditor) listTags(ctx context.Context, ref registry.Reference) ([]string, error) {
	return a.tags.Get(ref.Repository, func() ([]string, error) {
		tags, more, err := a.client.Tags(ctx, ref, maxTags)
		if more {
			a.log.Warn("%s has more than %d tags; the rest were not read", ref.Repository, maxTags)
		}
		return tags, err
	})
}

// suggest looks for a replacement that runs on p: a later version of the image, or a separate image for that
// architecture.
func (a *Auditor) suggest(ctx context.Context, image string, p platforms.Platform) (suggestions []string) {
	ref, err := registry.ParseReference(image, "")
	if err != nil || ref.Repository == "" || ref.Tag == "" && ref.Digest != "" {
		return nil
	}
	tag := cmp.Or(ref.Tag, "latest")
	tags, err := a.listTags(ctx, ref)
	if err != nil {
		suggestions = append(suggestions, "its tags cannot be listed: "+unknown(err).detail)
	} else if now, ok := parseRelease(tag); ok {
		suggestions = append(suggestions, a.suggestVersion(ctx, ref.Repository, now, tags, p))
	}
	for _, sibling := range archSiblings(ref.Repository, tag, tags, p) {
		if sibling != ref.Repository+":"+tag && a.supports(ctx, sibling, p) {
			return append(suggestions, fmt.Sprintf("a separate %s image exists: %s", p, sibling))
		}
	}
	return suggestions
}

func (a *Auditor) suggestVersion(
	ctx context.Context, repository string, now release, tags []string, p platforms.Platform,
) string {
	passes := func(r release) bool { return a.supports(ctx, repository+":"+r.tag, p) }
	// Prefer the same suffix, then a suffix with the same major versions, and then any suffix of the same shape.
	for _, differs := range []func(release) bool{
		func(r release) bool { return r.suffix != now.suffix },
		func(r release) bool { return r.majors() != now.majors() },
		func(release) bool { return false },
	} {
		if next, exact, ok := lowest(slices.DeleteFunc(later(now, tags), differs), maxExact, passes); ok {
			return fmt.Sprintf("%s since %s%s", p, next.tag, caveats(now, next, exact))
		}
	}
	return fmt.Sprintf("no later version has %s yet", p)
}

var archSpellings = map[string][]string{
	"amd64": {"amd64", "x86_64"},
	"arm64": {"arm64", "aarch64", "arm64v8"},
	"arm":   {"arm", "armv7", "armhf", "arm32v7"},
}

var archInName = regexp.MustCompile(`\b(amd64|x86_64|arm64v8|arm64|aarch64)\b`)

func archSiblings(repository, tag string, tags []string, p platforms.Platform) (images []string) {
	spellings := archSpellings[p.Arch]
	if spellings == nil {
		spellings = []string{p.Arch}
	}
	for _, arch := range spellings {
		forms := []string{
			tag + "-" + arch,
			arch + "-" + tag,
			tag + "-" + p.OS + "-" + arch,
			tag + "_" + arch,
			archInName.ReplaceAllString(tag, arch),
		}
		for _, other := range forms {
			if slices.Contains(tags, other) {
				images = append(images, repository+":"+other)
			}
		}
	}
	for _, arch := range spellings[:min(2, len(spellings))] {
		if archInName.MatchString(repository) {
			images = append(images, archInName.ReplaceAllString(repository, arch)+":"+tag)
		} else {
			images = append(images, repository+"-"+arch+":"+tag)
		}
	}
	return images
}
