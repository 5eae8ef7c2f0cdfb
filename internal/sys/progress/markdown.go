package progress

import (
	"regexp"
	"strings"
)

var markdownSyntax = regexp.MustCompile("[\\\\`*_\\[\\]<>#|~&$]|://")

// Markdown keeps text from being read as markup, or as a link.
func Markdown(text string) string {
	text = Plain(strings.Join(strings.Fields(text), " "))
	return strings.ReplaceAll(markdownSyntax.ReplaceAllString(text, `\$0`), "www.", `www\.`)
}

// MarkdownTable returns a table whose first row is its heading. Every cell is escaped with Markdown.
func MarkdownTable(rows [][]string) string {
	var out strings.Builder
	for i, row := range rows {
		for _, cell := range row {
			out.WriteString("| " + Markdown(cell) + " ")
		}
		out.WriteString("|\n")
		if i == 0 {
			out.WriteString(strings.Repeat("|---", len(row)) + "|\n")
		}
	}
	return out.String()
}
