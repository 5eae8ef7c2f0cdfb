package main

import (
	"os"
	"regexp"
	"strings"
	"testing"

	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

func TestEveryCommandIsDocumented(t *testing.T) {
	t.Parallel()
	page := string(Must(os.ReadFile("../../docs/commands.md")))
	flagName := regexp.MustCompile(`(?m)^ +(?:-\w, )?(--[\w-]+)`)
	todo := new(app).root().Commands()
	for len(todo) > 0 {
		cmd := todo[0]
		todo = append(todo[1:], cmd.Commands()...)
		Contains(t, cmd.Example, cmd.CommandPath())
		Contains(t, page, "`"+strings.TrimPrefix(cmd.CommandPath(), "viaduct "))
		for _, flag := range flagName.FindAllStringSubmatch(cmd.LocalFlags().FlagUsages(), -1) {
			if !strings.Contains(page, flag[1]) {
				t.Errorf("docs/commands.md lacks %s of %s", flag[1], cmd.Name())
			}
		}
	}
}
