package forge

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/version"
)

// Group is a heading in the list of changes.
type Group struct {
	Title string
	Match *regexp.Regexp // nil for the group of the commits that match no other
}

// Changes lists commits as Markdown, in which their subjects stay text.
func Changes(h version.History, groups []Group) string {
	if len(h.Commits) == 0 {
		return ""
	}
	var notes strings.Builder
	notes.WriteString("## Changes")
	if h.Since != "" {
		notes.WriteString(" since " + asText(h.Since))
	}
	notes.WriteString("\n")
	if !slices.ContainsFunc(groups, isRest) {
		groups = append(slices.Clip(groups), Group{Title: "Other changes"})
	}
	lines := make([]string, len(groups))
	for _, c := range h.Commits {
		i := slices.IndexFunc(groups, func(g Group) bool { return !isRest(g) && g.Match.MatchString(c.Subject) })
		if i < 0 {
			i = slices.IndexFunc(groups, isRest)
		}
		lines[i] += fmt.Sprintf("- %s %s\n", c.Hash, shortSubject(c.Subject))
	}
	for i, g := range groups {
		if lines[i] != "" && len(groups) > 1 {
			notes.WriteString("\n### " + g.Title + "\n")
		}
		if lines[i] != "" {
			notes.WriteString("\n" + lines[i])
		}
	}
	if h.More {
		notes.WriteString("- and earlier ones\n")
	}
	return notes.String()
}

// shortSubject returns a subject as Markdown, with an ellipsis if it is cut.
func shortSubject(subject string) string {
	short := fmt.Sprintf("%.150s", subject)
	if short == subject {
		return asText(subject)
	}
	return asText(short) + "…"
}

func isRest(g Group) bool { return g.Match == nil }

// WithImages adds a release's images and charts to its notes, as far as there is room.
func WithImages(notes string, release *record.Release) string {
	var lines strings.Builder
	for _, c := range release.Signed() {
		if len(notes)+lines.Len() < LongestNotes-1000 {
			fmt.Fprintf(&lines, "- `%s`\n", c.Reference())
		}
	}
	if lines.Len() == 0 {
		return notes
	}
	return strings.TrimLeft(notes+"\n## Images\n\n"+lines.String(), "\n")
}

var digestInNotes = regexp.MustCompile(`@sha256:[0-9a-f]{64}`)

// ListsOtherImages reports whether the new notes name a digest that the page's notes lack.
func ListsOtherImages(body, notes string) bool {
	isMissing := func(digest string) bool { return !strings.Contains(body, digest) }
	return slices.ContainsFunc(digestInNotes.FindAllString(notes, -1), isMissing)
}

const markStart = "<!-- viaduct "

// signed ends notes with a comment that tells a later run whether a person has edited them.
func signed(notes string) string {
	notes = strings.TrimSpace(strings.ReplaceAll(notes, "\r\n", "\n"))
	return strings.TrimSpace(fmt.Sprintf("%s\n\n%s%.6x -->", notes, markStart, sha256.Sum256([]byte(notes))))
}

func isUnedited(body string) bool {
	body = strings.TrimSpace(strings.ReplaceAll(body, "\r\n", "\n"))
	i := strings.LastIndex(body, markStart)
	return i >= 0 && signed(body[:i]) == body
}
