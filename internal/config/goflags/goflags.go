// Package goflags reads flags as the go command and the linker read them. It also finds settings of the Go
// environment that a program would silently lose.
package goflags

import (
	"regexp"
	"strings"
)

var (
	plainArgument    = regexp.MustCompile(`'([^']*)'|"([^"]*)"|(\S+)`)
	templateArgument = regexp.MustCompile(
		`(?s)'((?:\{\{.*?\}\}|[^'])*)'|"((?:\{\{.*?\}\}|[^"])*)"|((?:\{\{.*?\}\}|\S)+)`)
)

// Split splits s into arguments as the go command does: quotes count only around a whole argument.
func Split(s string) []string { return split(plainArgument, s) }

// SplitTemplate is like [Split], but never splits inside a template's {{action}}.
func SplitTemplate(s string) []string { return split(templateArgument, s) }

func split(argument *regexp.Regexp, s string) (args []string) {
	for _, m := range argument.FindAllStringSubmatch(s, -1) {
		args = append(args, m[1]+m[2]+m[3])
	}
	return args
}

// AwaitsValue reports whether args end in a flag that has no value yet.
func AwaitsValue(args []string) bool {
	if len(args) == 0 {
		return false
	}
	last := args[len(args)-1]
	return strings.HasPrefix(last, "-") && !strings.Contains(last, "=")
}

// Variables returns the values that the linker's -X flags set, by symbol.
// An -ldflags among the flags of "go build" replaces ldflags.
func Variables(ldflags, buildFlags []string) map[string]string {
	for _, value := range values("ldflags", buildFlags) {
		ldflags = Split(value)
	}
	variables := map[string]string{}
	for _, assignment := range values("X", ldflags) {
		symbol, value, _ := strings.Cut(assignment, "=")
		variables[symbol] = value
	}
	return variables
}

// values returns the value of each use of a flag, whether it is written "-flag=value" or "-flag value".
func values(flag string, args []string) (found []string) {
	for i, arg := range args {
		name, value, hasValue := strings.Cut(strings.TrimLeft(arg, "-"), "=")
		if name != flag {
			continue
		}
		if !hasValue && i+1 < len(args) {
			value = args[i+1]
		}
		found = append(found, value)
	}
	return found
}
