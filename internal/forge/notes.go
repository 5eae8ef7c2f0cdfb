package forge

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/sys/progress"
	"github.com/viaduct-build/viaduct/internal/version"
)

// A forge notifies a user who is mentioned even after a backslash, so mentions go into code spans.
var mention = regexp.MustCompile(`\B@[A-Za-z0-9][A-Za-z0-9/-]*`)

func asText(text string) string {
	return mention.ReplaceAllString(progress.Markdown(text), "`$0`")
}

// Changes lists commits as Markdown, in which their subjects stay text.
func Changes(h version.History) string {
	if len(h.Commits) == 0 {
		return ""
	}
	var notes strings.Builder
	notes.WriteString("## Changes")
	if h.Since != "" {
		notes.WriteString(" since " + asText(h.Since))
	}
	notes.WriteString("\n\n")
	for _, c := range h.Commits {
		fmt.Fprintf(&notes, "- %s %s\n", c.Hash, asText(fmt.Sprintf("%.150s", c.Subject)))
	}
	if h.More {
		notes.WriteString("- and earlier ones\n")
	}
	return notes.String()
}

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
