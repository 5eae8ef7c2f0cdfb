package builder

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/viaduct-build/viaduct/internal/test/testenv"
)

// linkerArguments splits a value as "go help build" says, and fills in the variables as restoreArguments does.
func linkerArguments(value string, variables []string) (args []string) {
	word := regexp.MustCompile(`'([^']*)'|"([^"]*)"|([^ \t\r\n]+)`)
	for _, m := range word.FindAllStringSubmatch(value, -1) {
		arg := m[1] + m[2] + m[3]
		for _, variable := range variables {
			if name, content, _ := strings.Cut(variable, "="); name == arg {
				arg = content
			}
		}
		args = append(args, arg)
	}
	return args
}

func FuzzLdflags(f *testing.F) {
	f.Add("-X", `main.v=it's "a" b`)
	f.Add("", "'")
	f.Add("a\nb", `"x`)
	f.Fuzz(func(t *testing.T, first, second string) {
		args := []string{first, second}
		got := linkerArguments(ldflags(args))
		testenv.Equal(t, "what the linker gets", fmt.Sprintf("%q", got), fmt.Sprintf("%q", args))
	})
}
