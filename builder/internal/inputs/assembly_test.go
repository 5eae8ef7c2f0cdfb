package inputs

import (
	"slices"
	"testing"
)

func TestIncludedNames(t *testing.T) {
	source := "#include \"a.h\"\r\n" +
		"// an include of \"prose.h\"\n" +
		"\t# include /* why */ \"b.h\"\n" +
		"/* a comment\nends */ #include \"c.h\"\n" +
		"#include \"d.h\""
	got := IncludedNames([]byte(source))
	if want := []string{"a.h", "b.h", "c.h", "d.h"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
