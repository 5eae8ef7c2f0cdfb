package gotool

import (
	"context"
	"regexp"
	"strings"
)

// Setting returns the effective value of one variable of "go env".
func (t Tool) Setting(ctx context.Context, name string) (string, error) {
	out, err := t.Run(ctx, "env", name)
	return strings.TrimSpace(string(out)), err
}

var word = regexp.MustCompile(`'([^']*)'|"([^"]*)"|(\S+)`)

// Split splits GOFLAGS, CC or the value of -ldflags as the go command does: quotes count only around a whole word.
func Split(value string) (words []string) {
	for _, match := range word.FindAllStringSubmatch(value, -1) {
		words = append(words, match[1]+match[2]+match[3])
	}
	return words
}
