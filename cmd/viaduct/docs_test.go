package main

import (
	"os"
	"regexp"
	"strings"
	"testing"

	. "github.com/viaduct-build/viaduct/internal/testenv"
)

func TestEveryCommandIsDocumented(t *testing.T) {
	t.Parallel()
	page := string(Must(os.ReadFile("../../docs/commands.md")))
	for todo := new(app).root().Commands(); len(todo) > 0; todo = append(todo[1:], todo[0].Commands()...) {
		Contains(t, todo[0].Example, todo[0].CommandPath())
		Contains(t, page, "`"+strings.TrimPrefix(todo[0].CommandPath(), "viaduct "))
		for _, flag := range regexp.MustCompile(`(?m)^ +(?:-\w, )?(--[\w-]+)`).FindAllStringSubmatch(todo[0].LocalFlags().FlagUsages(), -1) {
			if !strings.Contains(page, flag[1]) {
				t.Errorf("docs/commands.md lacks %s of %s", flag[1], todo[0].Name())
			}
		}
	}
}
