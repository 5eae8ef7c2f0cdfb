package version

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// countingTag matches a tag, without its prefix, that can be a version. It excludes the tags of nested modules, which
// hold a slash.
var countingTag = regexp.MustCompile(`^v?\d[A-Za-z0-9._+-]*$`)

// describe works out the commit's version.
func (c checkout) describe(ctx context.Context, g *Git, prefix string) error {
	commits, err := c.taggedCommits(ctx, prefix)
	if err != nil {
		return err
	}
	here := tagsOn(commits, g.Commit)
	g.Tags = slices.Sorted(slices.Values(here))
	started := below(prefix, g.Run.Tag)
	_, fetched := commits[started]
	switch {
	case slices.Contains(here, started), g.Run.vouched && !fetched && countingTag.MatchString(started):
		g.Tag = bestTag(spelledOut(started, here))
	case len(here) > 0:
		g.Tag = bestTag(here)
	default:
		last, err := c.lastTag(ctx, g.Commit, commits)
		if err != nil {
			return err
		}
		g.LastTag = last.name
		g.Describe = g.ShortCommit
		if last.name != "" {
			g.Describe = fmt.Sprintf("%s-%d-g%s", last.name, last.distance, g.ShortCommit)
		}
	}
	if g.Tag != "" {
		g.LastTag = g.Tag
		g.Describe = g.Tag
	}
	if g.Dirty {
		g.Describe += "-dirty"
	}
	return nil
}

// taggedCommits returns the commit of each version tag, by the tag's name without the prefix.
func (c checkout) taggedCommits(ctx context.Context, prefix string) (map[string]string, error) {
	// Without --head, git would fail where there is no tag. --dereference follows a tag of a tag to its end.
	out, err := c.output(ctx, "show-ref", "--head", "--tags", "--dereference")
	commits := map[string]string{}
	for line := range strings.Lines(out) {
		object, ref, _ := strings.Cut(strings.TrimSpace(line), " ")
		// An annotated tag has a second line, with its commit.
		if tag := below("refs/tags/"+prefix, strings.TrimSuffix(ref, "^{}")); countingTag.MatchString(tag) {
			commits[tag] = object
		}
	}
	return commits, err
}

func tagsOn(commits map[string]string, commit string) (tags []string) {
	for tag, tagged := range commits {
		if tagged == commit {
			tags = append(tags, tag)
		}
	}
	return tags
}

// spelledOut returns the tags that tag abbreviates, as v1 abbreviates v1.2.3. If there are none, it returns tag itself.
func spelledOut(tag string, tags []string) []string {
	longer := slices.DeleteFunc(slices.Clone(tags), func(other string) bool { return !isShortFor(tag, other) })
	if len(longer) == 0 {
		return []string{tag}
	}
	return longer
}

var floating = regexp.MustCompile(`^v?\d+(\.\d+)?$`)

func isShortFor(short, long string) bool {
	start := strings.TrimPrefix(short, "v") + "."
	return floating.MatchString(short) && strings.HasPrefix(strings.TrimPrefix(long, "v"), start)
}

// bestTag chooses the tag that gives a commit its version. It returns "" if there are no tags.
func bestTag(tags []string) string {
	full := slices.DeleteFunc(slices.Clone(tags), func(tag string) bool {
		return slices.ContainsFunc(tags, func(other string) bool { return isShortFor(tag, other) })
	})
	if len(full) == 0 {
		return ""
	}
	return slices.MaxFunc(full, compareTags)
}

// compareTags orders the tags of one commit. A final release is highest, then a prerelease, then a tag such as
// 20260101.
func compareTags(a, b string) int {
	_, properA := Parse(a)
	_, properB := Parse(b)
	return cmp.Or(compareFlags(properA, properB), compareFlags(IsFinal(a), IsFinal(b)), compareHeights(a, b))
}

// compareHeights orders tags by version alone, so v2.0.0-rc.1 is above v1.0.1. A date such as 2026.01.01 ranks below
// other versions despite its high number, since it more likely marks a nightly build than a release.
func compareHeights(a, b string) int {
	const firstYear = 1970
	versionA, properA := Parse(a)
	versionB, properB := Parse(b)
	return cmp.Or(
		compareFlags(properA, properB),
		compareFlags(versionA.Major < firstYear, versionB.Major < firstYear),
		versionA.Compare(versionB),
		slices.CompareFunc(runs.FindAllString(a, -1), runs.FindAllString(b, -1), compareRuns),
		strings.Compare(a, b),
	)
}
