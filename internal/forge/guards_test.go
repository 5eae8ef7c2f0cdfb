package forge

import (
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/viaduct-build/viaduct/internal/record"
	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

func TestAnUploadThatArrivesDamagedFails(t *testing.T) {
	for _, noDigests := range []bool{false, true} {
		g := NewGitHub(t)
		g.With(func(s *GitHubState) { s.NoDigests = noDigests })
		c := onGitHub(t, g, "v1.0.0", WriteToken)
		page := Must(c.Open(t.Context(), "notes"))
		f := record.File{PageName: "ctl", SHA256: Sum("one"), Size: 3}
		damaged := func() (io.ReadCloser, error) { return io.NopCloser(strings.NewReader("0ne")), nil }
		_, err := c.Put(t.Context(), page, nil, f, damaged)
		Contains(t, fmt.Sprint(err), "does not read back")
	}
}

func TestOnlyViaductsOwnSpareDraftsAreDeleted(t *testing.T) {
	g := NewGitHub(t)
	c := onGitHub(t, g, "v1.0.0", WriteToken)
	Must(c.Open(t.Context(), "notes"))
	g.Add(GitHubRelease{Tag: "v1.0.0", Draft: true, Body: signed("a racing run's")})
	g.Add(GitHubRelease{Tag: "v1.0.0", Draft: true, Body: "a person's"})

	Must(c.Open(t.Context(), "notes"))
	var left string
	for _, page := range g.Pages("v1.0.0") {
		left += page.Body + "\n"
	}
	Contains(t, left, "notes", "a person's")
	Lacks(t, left, "a racing run's")
}
