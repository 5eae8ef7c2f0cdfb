package ospackage

import (
	"fmt"
	"regexp"
	"strings"
)

var (
	// A name, which in an rpm may hold brackets, and perhaps a version, which in a deb is in brackets.
	relation = regexp.MustCompile(`^([^\s<>=()|]+(?:\([^\s<>=()]*\))*)\s*` +
		`(?:\(?\s*(<<|>>|<=|>=|==|<|>|=)\s*([^\s<>=()|]+)\s*\)?)?$`)
	debRelated = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9+._-]*(:[a-z0-9-]+)?$`)
)

// Relations spells one item of a list such as "depends" in a format's syntax. The item may be written as for any of
// the formats: "git (>= 2)", "git >= 2" and "git>=2" are the same.
func Relations(format, item string) (spelt []string, err error) {
	if format == RPM && strings.HasPrefix(item, "(") && strings.HasSuffix(item, ")") { // such as (a or b)
		return []string{item}, nil
	}
	for part := range strings.SplitSeq(item, ",") {
		choices := strings.Split(part, "|")
		for i, choice := range choices {
			choices[i] = spellRelation(format, strings.TrimSpace(choice))
			if choices[i] == "" || i > 0 && format != Deb {
				const cure = `write it as "git" or "git >= 2.0", or put it under "overrides" for its own format`
				return nil, fmt.Errorf("%s cannot read %.80q; %s", format, item, cure)
			}
		}
		spelt = append(spelt, strings.Join(choices, " | "))
	}
	return spelt, nil
}

// spellRelation returns "" for what the format's package manager would refuse.
func spellRelation(format, text string) string {
	m := relation.FindStringSubmatch(text)
	if m == nil {
		return ""
	}
	name, version := m[1], m[3]
	operator := strings.NewReplacer("<<", "<", ">>", ">", "==", "=").Replace(m[2])
	switch {
	case format == Deb && !debRelated.MatchString(name):
		return ""
	case version == "":
		return name
	case format == RPM:
		return name + " " + operator + " " + version
	case !isNumber(version[:1]):
		return ""
	case format == APK:
		return name + operator + version
	case operator == "<" || operator == ">": // dpkg reads a single one as "or equal"
		operator += operator
	}
	return fmt.Sprintf("%s (%s %s)", name, operator, version)
}
