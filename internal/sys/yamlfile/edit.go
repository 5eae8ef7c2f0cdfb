package yamlfile

import (
	"regexp"
	"strings"

	"go.yaml.in/yaml/v4"
)

var (
	step       = regexp.MustCompile(`\[\d+\]|(?:\\.|[^.\[\\])+`)
	properties = regexp.MustCompile(`^(?:[&!]\S*(?:[ \t]+|$))*`) // an anchor and a tag
	quoted     = regexp.MustCompile(`^(?:"(?:\\.|[^"\\])*"|'(?:''|[^'])*')`)
	typed      = regexp.MustCompile(`^(?:true|false|0|-?[1-9]\d*)$`)
)

// IsTyped reports whether text is a plain whole number or a boolean.
func IsTyped(text string) bool { return typed.MatchString(text) }

// Steps splits a key as "helm --set" does: a.b[0].c, with \. for a dot in a name. An index keeps its brackets.
func Steps(key string) []string {
	steps := step.FindAllString(key, -1)
	for i, name := range steps {
		steps[i] = strings.ReplaceAll(name, `\`, "")
	}
	return steps
}

// Replace returns text with the node old replaced by written. It returns text unchanged if it cannot locate the node on
// one line, so the caller must check the result.
func Replace(text []byte, old *yaml.Node, written string) []byte {
	lines := strings.Split(string(text), "\n")
	if old.Line > len(lines) {
		return text
	}
	line, hadCR := strings.CutSuffix(lines[old.Line-1], "\r")
	letters := []rune(line)
	column := min(old.Column-1, len(letters))
	before, rest := string(letters[:column]), string(letters[column:])
	kept := properties.FindString(rest)
	before, rest = before+kept, rest[len(kept):]
	was := old.Value
	if old.Kind == yaml.AliasNode {
		was = "*" + was
	} else if inQuotes := quoted.FindString(rest); inQuotes != "" {
		was = inQuotes
	}
	after, found := strings.CutPrefix(rest, was)
	if !found || old.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0 {
		return text
	}
	if was == "" && !strings.HasSuffix(before, " ") {
		before += " "
	}
	if strings.HasPrefix(after, "#") {
		after = " " + after
	}
	lines[old.Line-1] = before + written + after
	if hadCR {
		lines[old.Line-1] += "\r"
	}
	return []byte(strings.Join(lines, "\n"))
}
