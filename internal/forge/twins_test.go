package forge

import (
	"io"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/viaduct-build/viaduct/internal/record"
	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

func TestATwinsUploadIsWaitedFor(t *testing.T) {
	g := NewGitHub(t)
	g.With(func(s *GitHubState) { s.UploadTime = 500 * time.Millisecond })
	first, second := onGitHub(t, g, "v1.0.0", WriteToken), onGitHub(t, g, "v1.0.0", WriteToken)
	second.options.Policy.Stall = time.Minute
	page := Must(first.Open(t.Context(), "notes"))
	var uploads sync.WaitGroup
	uploads.Go(func() { put(t, first, page, "ctl", "one") })
	for len(Must(second.Assets(t.Context(), page))) == 0 {
		time.Sleep(10 * time.Millisecond)
	}
	Equal(t, "the second run uploads", put(t, second, page, "ctl", "one"), false)
	uploads.Wait()
	Equal(t, "deletions", len(g.Proxy.Requests("^DELETE")), 0)
}

func TestOnlyATwinsSignatureStays(t *testing.T) {
	g := NewGitHub(t)
	start := func() *Client {
		c := onGitHub(t, g, "v1.0.0", WriteToken)
		Check(t, c.NoteLeftovers(t.Context()))
		return c
	}
	first, twin, forced := start(), start(), start()
	page := Must(first.Open(t.Context(), "notes"))
	sign := func(c *Client, content, signature string) string {
		put(t, c, page, "sums", content)
		f := record.File{PageName: "sig", SHA256: Sum(signature), Size: int64(len(signature)), Attestation: true}
		open := func() (io.ReadCloser, error) { return io.NopCloser(strings.NewReader(signature)), nil }
		Must(c.Put(t.Context(), page, Must(c.Assets(t.Context(), page)), f, open))
		return g.Pages("v1.0.0")[0].Files()["sig"]
	}
	Equal(t, "after the first run", sign(first, "one", "first"), "first")
	Equal(t, "after its twin", sign(twin, "one", "twin"), "first")
	Equal(t, "after a later run, which may have another key", sign(start(), "one", "later"), "later")
	Equal(t, "after a run with other content", sign(forced, "two", "forced"), "forced")
}
