package main

import (
	"os"
	"regexp"
	"strings"
	"testing"

	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

var (
	fencedBlock = regexp.MustCompile("(?ms)^```(\\w+)\n(.*?)^```$")
	blanks      = regexp.MustCompile(` +`)
)

// One shell runs the page's "sh" blocks. Each other block is output of the one before it.
func TestTutorial(t *testing.T) {
	t.Parallel()
	const divider = "-- next block --\n"
	page := string(Must(os.ReadFile("../../docs/tutorial.md")))
	page = strings.ReplaceAll(page, "127.0.0.1:5000", NewRegistry(t).Host)
	script := "exec 2>&1\n"
	var shown []string
	for _, block := range fencedBlock.FindAllStringSubmatch(page, -1) {
		if block[1] == "sh" {
			script += block[2] + "echo " + divider
			shown = append(shown, "")
		} else {
			shown[len(shown)-1] = block[2]
		}
	}
	out, err := emptyProject(t).command("sh", "-ec", script).Output()
	if err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	printed := strings.Split(string(out), divider)
	Equal(t, "blocks that ran", len(printed)-1, 10)
	for i, want := range shown {
		if !asPattern(want).MatchString(printed[i]) {
			t.Errorf("the page shows:\n%s\nand the commands print:\n%s", want, printed[i])
		}
	}
}

// asPattern lets … stand for any text, and columns have any width.
func asPattern(shown string) *regexp.Regexp {
	pattern := blanks.ReplaceAllString(regexp.QuoteMeta(shown), " +")
	return regexp.MustCompile("(?s)" + strings.ReplaceAll(pattern, "…", ".*"))
}
