package progress

import (
	"strings"
	"unicode"
)

// Plain makes text from a file, a compiler or a server safe to print. It replaces control characters, which a terminal
// would act on, and breaks up commands such as "::add-mask::", which a CI runner would obey.
func Plain(text string) string {
	lines := strings.Split(strings.ReplaceAll(text, "\r\n", "\n"), "\n")
	for i, line := range lines {
		line = strings.Map(func(r rune) rune {
			if unicode.IsControl(r) && r != '\t' {
				return unicode.ReplacementChar
			}
			return r
		}, line)
		if strings.HasPrefix(strings.TrimSpace(line), "::") {
			line = strings.Replace(line, "::", ": :", 1)
		}
		lines[i] = strings.NewReplacer("##[", "## [", "##vso[", "## vso[").Replace(line)
	}
	return strings.Join(lines, "\n")
}

type color string

const (
	faint  color = "2"
	green  color = "32"
	yellow color = "33"
	cyan   color = "36"
)

func (l *Log) paint(c color, text string) string {
	if !l.Color {
		return text
	}
	return "\x1b[" + string(c) + "m" + text + "\x1b[0m"
}
