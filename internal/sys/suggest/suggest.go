// Package suggest finds the word that a typo was meant to be.
package suggest

import (
	"fmt"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Nearest returns the choice closest to word, or "" when none is close.
func Nearest(word string, choices []string) string {
	const longest = 100 // nothing longer is a typo, and distance is quadratic
	if len(word) > longest {
		return ""
	}
	best := ""
	limit := min(max(2, len(word)/3), len(word)-1)
	for _, choice := range choices {
		if d := levenshtein.ComputeDistance(strings.ToLower(word), strings.ToLower(choice)); d <= limit {
			best = choice
			limit = d - 1
		}
	}
	return best
}

// Hint returns a "did you mean" clause to end a message with, or "".
func Hint(word string, choices []string) string {
	if near := Nearest(word, choices); near != "" {
		return fmt.Sprintf("; did you mean %q?", near)
	}
	return ""
}

// Few returns the start of a list that may be too long to print, and then a count of the rest.
func Few(items []string) []string {
	const most = 20
	if len(items) <= most+1 {
		return items
	}
	return append(items[:most:most], fmt.Sprintf("and %d more", len(items)-most))
}
