package diff

import (
	"strings"
	"time"

	"github.com/viaduct-build/viaduct/internal/record"
)

const versionMark = "{version}"

// versionPairs returns, for a strings.Replacer, each way in which a name or a tag spells a version.
func versionPairs(version string) (pairs []string) {
	for _, plus := range []string{"+", "-", "_"} {
		spelled := strings.ReplaceAll(version, "+", plus)
		for _, spelling := range []string{spelled, strings.TrimPrefix(spelled, "v")} {
			if spelling != "" {
				pairs = append(pairs, spelling, versionMark)
			}
		}
	}
	return pairs
}

// neutralizer replaces all that a release writes of itself into a label or a chart: its version, commit and digests.
func neutralizer(r *record.Release) *strings.Replacer {
	var pairs []string
	add := func(text, mark string) {
		if text != "" {
			pairs = append(pairs, text, mark)
		}
	}
	for _, c := range r.Signed() {
		add(c.Digest.Hex, "{"+c.Name+"}")
		for _, img := range c.Images {
			add(img.Digest.Hex, "{"+c.Name+" "+platformName(img.Platform)+"}")
		}
	}
	for _, f := range r.Files {
		add(f.SHA256, "{file}")
	}
	pairs = append(pairs, versionPairs(r.Version)...)
	add(r.Commit, "{commit}")
	const shortCommit = 7
	add(r.Commit[:min(shortCommit, len(r.Commit))], "{commit}")
	add(r.CommitTime.Format(time.RFC3339), "{date}")
	return strings.NewReplacer(pairs...)
}

// edit is a line, or a whole text, as each release has it.
type edit struct{ from, to string }

// news returns the lines of two texts that differ in more than where each names its own release. It goes line by line,
// since a line that is the same in both may hold one of the versions by chance. Texts of different lengths count as
// changed throughout.
func (c *comparison) news(from, to string) (edits []edit) {
	was, now := strings.Split(from, "\n"), strings.Split(to, "\n")
	for i := range max(len(was), len(now)) {
		switch {
		case i >= len(was) || i >= len(now):
			return append(edits, edit{from: from}, edit{to: to})
		case was[i] == now[i]:
		case c.isOneVersion(), c.neutralFrom.Replace(was[i]) != c.neutralTo.Replace(now[i]):
			edits = append(edits, edit{from: was[i], to: now[i]})
		}
	}
	return edits
}

func (c *comparison) isNoNews(from, to string) bool { return len(c.news(from, to)) == 0 }
