package repocheck

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

var (
	link        = regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`)
	heading     = regexp.MustCompile(`(?m)^#+ (.*)$`)
	notInAnchor = regexp.MustCompile(`[^\w -]`)
)

func TestLinksLeadSomewhere(t *testing.T) {
	for _, page := range append(Must(filepath.Glob("../../../*.md")), Must(filepath.Glob("../../../docs/*.md"))...) {
		for _, m := range link.FindAllStringSubmatch(string(Must(os.ReadFile(page))), -1) {
			target, anchor := page, m[2]
			if m[1] != "" {
				target = filepath.Join(filepath.Dir(page), m[1])
			}
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s: %v", page, err)
			} else if anchor != "" && !slices.Contains(anchors(target), anchor) {
				t.Errorf("%s: %s has no heading #%s", page, target, anchor)
			}
		}
	}
}

// anchors spells a page's headings as GitHub does.
func anchors(page string) (all []string) {
	for _, m := range heading.FindAllStringSubmatch(string(Must(os.ReadFile(page))), -1) {
		plain := notInAnchor.ReplaceAllString(strings.ToLower(m[1]), "")
		all = append(all, strings.ReplaceAll(plain, " ", "-"))
	}
	return all
}

var (
	firstColumn = regexp.MustCompile("(?m)^\\| `(.*?)` \\|")
	formatVerb  = regexp.MustCompile(`%[\d.\[\]]*[a-z]`)
)

func TestTroubleshootingQuotesRealMessages(t *testing.T) {
	var code strings.Builder
	for file, content := range sources(t) {
		if !strings.HasSuffix(file, "_test.go") {
			code.WriteString(formatVerb.ReplaceAllString(string(content), "…"))
		}
	}
	rows := firstColumn.FindAllStringSubmatch(string(Must(os.ReadFile("../../../docs/troubleshooting.md"))), -1)
	Equal(t, "the page has rows", len(rows) > 0, true)
	for _, row := range rows {
		for message := range strings.SplitSeq(row[1], "`, `") {
			if !strings.Contains(code.String(), message) {
				t.Errorf("no code says %q", message)
			}
		}
	}
}
