package yamlfile

import (
	"cmp"
	"regexp"
	"slices"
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

// Edit is one change to the text of a YAML file.
type Edit struct {
	Node *yaml.Node
	// Text takes the place of a scalar or an alias. For a map, it is entries to put before the first: lines without
	// indentation, or for a map in braces a list without braces.
	Text string
}

// Apply makes edits, and leaves every other byte as it is. It returns any node that it cannot locate on one line.
func Apply(text []byte, edits []Edit) (edited []byte, failed *yaml.Node) {
	lines := strings.Split(string(text), "\n")
	lastFirst := func(a, b Edit) int {
		x, y := placeOf(a.Node), placeOf(b.Node)
		return cmp.Or(y.Line-x.Line, y.Column-x.Column, int(b.Node.Kind)-int(a.Node.Kind))
	}
	for _, e := range slices.SortedStableFunc(slices.Values(edits), lastFirst) {
		at := placeOf(e.Node)
		if at.Line > len(lines) {
			return nil, e.Node
		}
		letters := []rune(lines[at.Line-1])
		column := min(at.Column-1, len(letters))
		before, rest := string(letters[:column]), string(letters[column:])
		if at != e.Node {
			prepend(lines[:at.Line], before, rest, e.Text)
			continue
		}
		line, isFound := replace(before, rest, e)
		if !isFound {
			return nil, e.Node
		}
		lines[at.Line-1] = line
	}
	return []byte(strings.Join(lines, "\n")), nil
}

// placeOf returns the node at which an edit is made. For a map without braces, that is its first key.
func placeOf(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.MappingNode && n.Style&yaml.FlowStyle == 0 {
		return n.Content[0]
	}
	return n
}

// prepend puts entries before the key in the last of the lines, and above any comment on that key.
func prepend(lines []string, before, rest, entries string) {
	newline := "\n"
	if strings.HasSuffix(rest, "\r") {
		newline = "\r\n"
	}
	indent := strings.Repeat(" ", len(before))
	entries = strings.ReplaceAll(entries, "\n", newline+indent) + newline
	i := len(lines) - 1
	if before != indent { // the map is a list's item
		lines[i] = before + entries + indent + rest
		return
	}
	for i > 0 && strings.HasPrefix(strings.TrimSpace(lines[i-1]), "#") {
		i--
	}
	lines[i] = indent + entries + lines[i]
}

// replace returns a line with one edit made. The line is given as the text before the edit's node, and the rest.
func replace(before, rest string, e Edit) (line string, isFound bool) {
	rest, hadCR := strings.CutSuffix(rest, "\r")
	kept := properties.FindString(rest)
	before, rest = before+kept, rest[len(kept):]
	was, written := e.Node.Value, e.Text
	switch inQuotes := quoted.FindString(rest); {
	case e.Node.Kind == yaml.MappingNode && len(e.Node.Content) > 0:
		was, written = "{", "{"+written+", "
	case e.Node.Kind == yaml.MappingNode:
		was, written = "{", "{"+written
	case e.Node.Kind == yaml.AliasNode:
		was = "*" + was
	case inQuotes != "":
		was = inQuotes
	}
	after, isFound := strings.CutPrefix(rest, was)
	if was == "" && !strings.HasSuffix(before, " ") {
		before += " "
	}
	if strings.HasPrefix(after, "#") {
		after = " " + after
	}
	if hadCR {
		after += "\r"
	}
	return before + written + after, isFound && e.Node.Style&(yaml.LiteralStyle|yaml.FoldedStyle) == 0
}
