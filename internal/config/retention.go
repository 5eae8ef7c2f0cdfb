package config

import (
	"context"
	"fmt"
	"regexp"
	"strconv"
	"time"

	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/version"
)

// Retention says which builds prune keeps. A build stays if either field holds. A field that is zero is not set.
type Retention struct {
	KeepLast int
	KeepFor  time.Duration
}

// Retention returns the rule in build.yaml, which is the same for every profile.
func (p *Project) Retention() (Retention, error) { return p.retention, p.err() }

func (p *Project) readRetention(keys retentionSettings) (r Retention) {
	var err error
	if keys.KeepLast.set() {
		r.KeepLast, err = ParseKeepLast(keys.KeepLast.Value)
		if err != nil {
			p.problems.Add(keys.KeepLast.At, "%v", err)
		}
	}
	if keys.KeepFor.set() {
		r.KeepFor, err = ParseKeepFor(keys.KeepFor.Value)
		if err != nil {
			p.problems.Add(keys.KeepFor.At, "%v", err)
		}
	}
	return r
}

// ParseKeepLast reads a number of builds. It refuses 0, which would keep nothing.
func ParseKeepLast(text string) (int, error) {
	n, err := strconv.Atoi(text)
	if err != nil || n < 1 {
		return 0, fmt.Errorf("%q is not a number of builds to keep; give 1 or more", text)
	}
	return n, nil
}

var age = regexp.MustCompile(`^([1-9]\d{0,5})([hdw])$`)

// ParseKeepFor reads an age. It refuses "6m", which could be meant as months and be read as minutes.
func ParseKeepFor(text string) (time.Duration, error) {
	const longest = 100 * 365 * 24 // hours; a Duration overflows at three times that
	m := age.FindStringSubmatch(text)
	if m == nil {
		return 0, fmt.Errorf("%q is not an age in hours, days or weeks, such as 12h, 30d or 8w", text)
	}
	n, _ := strconv.Atoi(m[1]) // digits
	hours := n * map[string]int{"h": 1, "d": 24, "w": 7 * 24}[m[2]]
	return time.Duration(min(hours, longest)) * time.Hour, nil
}

// gitTagged says whether a version has a git tag. A release of a tagged commit counts under any version, since a
// template may have made the version from the tag.
func (p *Project) gitTagged(g version.Git, source record.Source) record.GitTagged {
	isCommitTagged := g.Tag != "" || len(g.Tags) > 0 || g.Run.Tag != ""
	switch {
	case p.gitTagFor(source.Version) != "", isCommitTagged && !source.IsPreview():
		return record.GitTagYes
	case g.Commit == "":
		return ""
	}
	return record.GitTagNo
}

// GitTags returns the checkout's tags, without the config's prefix.
func (p *Project) GitTags(ctx context.Context) ([]string, error) {
	return version.AllTags(ctx, p.Dir, p.settings.GitTagPrefix.Value, p.options.Environ)
}
