package yamlfile_test

import (
	"fmt"
	"iter"
	"strings"
	"testing"

	"go.yaml.in/yaml/v4"

	"github.com/viaduct-build/viaduct/internal/sys/yamlfile"
	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

func TestLargeListsReadAsTheWholeDoes(t *testing.T) {
	items := func(format, between string) string {
		var all []string
		for i := range 30 {
			all = append(all, fmt.Sprintf(format, i, strings.Repeat("x", 20_000)))
		}
		return strings.Join(all, between)
	}
	pods := items("- name: pod-%d\n  args: [a && b, 'http://x?a&b']\n\n  note: |\n    - %s\n", "")
	plain := "apiVersion: v1\nitems:\n" + pods + "kind: List\n"
	jsonPods := items("    {\n      \"name\": \"pod-%d\",\n      \"note\": %q\n    }", ",\n")
	asJSON := "{\n  \"items\": [\n" + jsonPods + "\n  ],\n  \"kind\": \"List\"\n}\n"
	cutInString := strings.NewReplacer("name: pod-13", `name: "pod-13`, "name: pod-14", `name: pod-14"`)
	anchor := strings.NewReplacer("name: pod-0", "name: &first pod-0", "name: pod-29", "name: *first")
	describe := func(docs iter.Seq2[*yaml.Node, *yamlfile.Error]) (all string, count int) {
		for doc, problem := range docs {
			count++
			if problem != nil {
				return problem.Error(), count
			}
			for _, item := range yamlfile.Items(doc, "items") {
				name, note := yamlfile.Text(item, "name"), yamlfile.Text(item, "note")
				all += fmt.Sprintln(yamlfile.Text(doc, "kind"), name, item.Line, len(note))
			}
		}
		return all, count
	}
	for name, test := range map[string]struct {
		text      string
		documents int
	}{
		"YAML":              {plain, 3},
		"CRLF":              {strings.ReplaceAll(plain, "\n", "\r\n"), 3},
		"JSON":              {asJSON, 3},
		"a syntax error":    {strings.Replace(plain, "name: pod-20", `name: "pod-20`, 1), 2},
		"a cut in a string": {cutInString.Replace(plain), 1},
		"an anchor":         {anchor.Replace(plain), 1},
		"a comment":         {strings.Replace(plain, "- name: pod-20", "# here\n- name: pod-20", 1), 3},
		"another document":  {plain + "---\nkind: List\nitems: [{name: last}]\n", 2},
		"no List":           {strings.Replace(plain, "kind: List", "kind: Fleet", 1), 1},
		"broken JSON":       {strings.Replace(asJSON, `"pod-20",`, `["pod-20",`, 1), 1},
	} {
		want, _ := describe(yamlfile.DocumentsOrJSON([]byte(test.text)))
		got, documents := describe(yamlfile.Objects([]byte(test.text)))
		Equal(t, name, got, want)
		Equal(t, name+": documents", documents, test.documents)
	}
}
