package forge

import (
	"fmt"
	"strings"
	"testing"

	"github.com/viaduct-build/viaduct/internal/record"
	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

func TestNoTokenGoesOutInPlainHTTP(t *testing.T) {
	_, err := New(record.Page{Repository: "http://x.test/a/b", Kind: KindGitea}, Options{Token: "t"})
	Contains(t, fmt.Sprint(err), "plain HTTP")
}

func TestAnEditOfTheNotesShows(t *testing.T) {
	notes := signed("one\ntwo")
	Equal(t, "as a browser saves them", isUnedited(strings.ReplaceAll(notes, "\n", "\r\n")), true)
	Equal(t, "edited", isUnedited("more "+notes), false)
	Equal(t, "a person's", isUnedited("one"), false)
}

func TestIsPrerelease(t *testing.T) {
	for tag, want := range map[string]bool{"v1.0.0": false, "v7": false, "a-2/v1.0.0": false, "a-v1.0.0-rc1": true} {
		Equal(t, tag, isPrerelease(tag), want)
	}
}
