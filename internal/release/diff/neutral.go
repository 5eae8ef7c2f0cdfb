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

// isNoNews reports whether two texts differ only where each names its own release. It goes line by line, since a line
// that is the same in both may hold one of the versions by chance.
func (c *comparison) isNoNews(from, to string) bool {
	was, now := strings.Split(from, "\n"), strings.Split(to, "\n")
	if c.isOneVersion() || len(was) != len(now) {
		return from == to
	}
	for i := range was {
		if was[i] != now[i] && c.neutralFrom.Replace(was[i]) != c.neutralTo.Replace(now[i]) {
			return false
		}
	}
	return true
}
