package chart

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"
)

// additions are the new entries of one map, by key.
type additions map[string]addition

// addition is either the YAML text of a value, or a map.
type addition struct {
	written string
	inside  additions
}

// add reports false if the place is taken.
func (a additions) add(steps []string, written string) bool {
	entry, isTaken := a[steps[0]]
	switch {
	case len(steps) == 1:
		a[steps[0]] = addition{written: written}
		return !isTaken
	case !isTaken:
		entry.inside = additions{}
		a[steps[0]] = entry
	}
	return entry.inside != nil && entry.inside.add(steps[1:], written)
}

// into returns the text of the edit that adds the entries to a map, or that puts them in place of an empty value.
func (a additions) into(node *yaml.Node) string {
	switch {
	case node.Kind != yaml.MappingNode:
		return "{" + a.flow() + "}"
	case node.Style&yaml.FlowStyle != 0:
		return a.flow()
	}
	return a.block()
}

func (a additions) flow() string {
	var entries []string
	for _, key := range slices.Sorted(maps.Keys(a)) {
		value := a[key].written
		if a[key].inside != nil {
			value = "{" + a[key].inside.flow() + "}"
		}
		entries = append(entries, quote(key)+": "+value)
	}
	return strings.Join(entries, ", ")
}

func (a additions) block() string {
	var entries []string
	for _, key := range slices.Sorted(maps.Keys(a)) {
		value := " " + a[key].written
		if a[key].inside != nil {
			value = strings.ReplaceAll("\n"+a[key].inside.block(), "\n", "\n  ")
		}
		entries = append(entries, asKey(key)+":"+value)
	}
	return strings.Join(entries, "\n")
}

var (
	word = regexp.MustCompile(`^[A-Za-z][\w-]*$`)
	// Helm reads YAML 1.1, in which these words are no text.
	keyword = regexp.MustCompile(`(?i)^(y|n|yes|no|on|off|true|false|null)$`)
)

func asKey(key string) string {
	if word.MatchString(key) && !keyword.MatchString(key) {
		return key
	}
	return quote(key)
}
