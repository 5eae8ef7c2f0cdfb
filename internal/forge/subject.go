package forge

import (
	"regexp"
	"strings"

	"github.com/viaduct-build/viaduct/internal/sys/progress"
)

var (
	backticks = regexp.MustCompile("`+")
	// A forge looks for mentions, URLs and mail addresses after it has removed the backslashes, but not in code.
	live = regexp.MustCompile(`\B@[A-Za-z0-9][A-Za-z0-9/_.-]*\w|\B@\w` +
		`|(?i:[a-z][a-z0-9+.-]*://|\bwww\.|\bmailto:)\S*[^\s.,;:)]|[\w.+-]+@[\w-]+(\.[\w-]+)+`)
)

// piece is a part of a subject.
type piece struct {
	text   string
	isCode bool
}

// asText returns a subject as Markdown. Its code spans show as code, and nothing else in it is markup or a link.
func asText(subject string) string {
	var out strings.Builder
	for _, p := range piecesOf(progress.Plain(strings.Join(strings.Fields(subject), " "))) {
		if p.isCode {
			out.WriteString(asCode(p.text))
			continue
		}
		trimmed := strings.TrimSpace(p.text) // which Markdown would do
		out.WriteString(strings.Replace(p.text, trimmed, progress.Markdown(trimmed), 1))
	}
	return out.String()
}

// piecesOf splits a subject into text and code. Two pieces of code are never neighbours, since their backticks would
// run together.
func piecesOf(subject string) (pieces []piece) {
	add := func(text string, isCode bool) {
		if last := len(pieces) - 1; last >= 0 && pieces[last].isCode == isCode {
			pieces[last].text += text
		} else if text != "" {
			pieces = append(pieces, piece{text: text, isCode: isCode})
		}
	}
	for subject != "" {
		var text, code string
		text, code, subject = cutCode(subject)
		start := 0
		for _, at := range live.FindAllStringIndex(text, -1) {
			add(text[start:at[0]], false)
			add(text[at[0]:at[1]], true)
			start = at[1]
		}
		add(text[start:], false)
		add(code, true)
	}
	return pieces
}

// cutCode cuts around the first code span, which ends with as many backticks as it starts with.
func cutCode(s string) (before, code, after string) {
	runs := backticks.FindAllStringIndex(s, -1)
	for i, open := range runs {
		for _, end := range runs[i+1:] {
			if end[1]-end[0] == open[1]-open[0] {
				return s[:open[0]], strings.TrimSpace(s[open[1]:end[0]]), s[end[1]:]
			}
		}
	}
	return s, "", ""
}

func asCode(text string) string {
	fence := "`"
	for strings.Contains(text, fence) {
		fence += "`"
	}
	if len(fence) > 1 {
		text = " " + text + " "
	}
	return fence + text + fence
}
