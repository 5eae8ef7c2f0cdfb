package chart

import (
	"fmt"
	"strings"
	"testing"

	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

// edited returns the text with each key set to 1, or else the error.
func edited(text string, mayAdd bool, keys ...string) string {
	var settings []setting
	for _, key := range keys {
		settings = append(settings, setting{key: key, text: "1", isLiteral: true, mayAdd: mayAdd})
	}
	got, err := set([]byte(text), settings...)
	if err != nil {
		return "error: " + err.Error()
	}
	return string(got)
}

func TestSetChangesNothingButTheValue(t *testing.T) {
	for _, c := range []struct{ text, key, want string }{
		{"a: old # why\n\nb: 1\n", "a", "a: \"1\" # why\n\nb: 1\n"},
		{"a:\r\n  b: 'it''s'\r\n", "a.b", "a:\r\n  b: \"1\"\r\n"},
		{"a:\nb: 1\n", "a", "a: 1\nb: 1\n"},
		{"a: # none\n", "a", "a: 1 # none\n"},
		{"a: {é: \"x\\\"\", b: \"\"}\n", "a.b", "a: {é: \"x\\\"\", b: \"1\"}\n"},
		{"a: &x old\nb: *x\n", "a", "a: &x \"1\"\nb: *x\n"},
		{"a: &x old\nb: *x\n", "b", "a: &x old\nb: \"1\"\n"},
		{"a:\n  - b.c: 7\n", `a[0].b\.c`, "a:\n  - b.c: 1\n"},
		{"a: 7\n---\nb: 7\n---\na: 8\n", "a", "a: 1\n---\nb: 7\n---\na: 1\n"},
		{"---\n---\nb: 7\n", "b", "---\n---\nb: 1\n"},
		{`{"a": 22, "b": 33}`, "a b", `{"a": 1, "b": 1}`},
	} {
		Equal(t, c.text, edited(c.text, false, strings.Fields(c.key)...), c.want)
	}
	Equal(t, "a template's result", string(Must(set([]byte("a: 7"), setting{key: "a", text: "1"}))), `a: "1"`)
}

func TestAddedKeys(t *testing.T) {
	for _, c := range []struct{ text, keys, want string }{
		{"a:\n  # on b\n  b: 7\n", "a.c a.b", "a:\n  c: 1\n  # on b\n  b: 1\n"},
		{"a:\r\n  b: 7\r\n", "a.c.d", "a:\r\n  c:\r\n    d: 1\r\n  b: 7\r\n"},
		{"a: 7\n", "b.c b.on", "b:\n  c: 1\n  \"on\": 1\na: 7\n"},
		{"a: {} # none\n", "a.b", "a: {\"b\": 1} # none\n"},
		{`{"a": 7}`, "b.c a", `{"b": {"c": 1}, "a": 1}`},
		{"a:\n  # b: 7\nz: 0\n", "a.b a.c", "a: {\"b\": 1, \"c\": 1}\n  # b: 7\nz: 0\n"},
		{"a:\n- b: 7\n", "a[0].c", "a:\n- c: 1\n  b: 7\n"},
		{"# nothing", "a.b", "# nothing\na:\n  b: 1\n"},
		{"x: &x {b: 7}\na:\n  <<: *x\n", "a.b", "x: &x {b: 7}\na:\n  b: 1\n  <<: *x\n"},
	} {
		Equal(t, c.text, edited(c.text, true, strings.Fields(c.keys)...), c.want)
	}
}

func TestValuesThatCannotBeSet(t *testing.T) {
	Contains(t, edited("image: {tag: x}", false, "image.tga"), "image.tga: there is no such key; did you mean")
	Contains(t, edited("image: {tag: x}", false, "image.digest"), `"addValues" adds one`)
	for _, c := range []struct{ text, keys, want string }{
		{"a: {}\n", "a", "a is a map or a list"},
		{"a: |\n  text\n", "a", "write its value on one line"},
		{"a: one\n  two\n", "a", "write its value on one line"},
		{"a: 7\n", "a.b", "the value on line 1 is no map"},
		{"a: []\n", "a[0].b", "a new item in a list"},
		{"x: &x {b: 7}\na: *x\n", "a.c", "comes from an anchor"},
		{"x: &x {b: {c: 7}}\na:\n  <<: *x\n", "a.b.d", "comes from an anchor"},
		{"a:\n", "a a.b", "cannot both be set"},
		{"a:\n", "a.b a", "cannot both be set"},
		{"a: 7\n", "b b.c", "with keys inside it"},
		{"a: 7\n", ".", "no such key"},
	} {
		Contains(t, edited(c.text, true, strings.Fields(c.keys)...), "error: ", c.want)
	}
}

func BenchmarkSet200KeysIn10000Lines(b *testing.B) {
	var text strings.Builder
	var keys []string
	for i := range 5000 {
		fmt.Fprintf(&text, "key%d:\n  tag: old\n", i)
		if i%25 == 0 {
			keys = append(keys, fmt.Sprintf("key%d.tag", i))
		}
	}
	for b.Loop() {
		Equal(b, "values set", strings.Count(edited(text.String(), false, keys...), `"1"`), 200)
	}
}
