package forge

import (
	"io"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/sys/network"
	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

func TestATwinsUploadIsWaitedFor(t *testing.T) {
	for _, isListed := range []bool{true, false} { // if not, the second run learns of it from a refusal
		g := NewGitHub(t)
		g.With(func(s *GitHubState) { s.UploadTime = 500 * time.Millisecond })
		first, second := onGitHub(t, g, "v1.0.0", WriteToken), onGitHub(t, g, "v1.0.0", WriteToken)
		second.options.Policy = network.Policy{Stall: time.Minute, RetryFor: time.Minute}
		page := Must(first.Open(t.Context(), "notes"))
		var uploads sync.WaitGroup
		uploads.Go(func() { put(t, first, page, "ctl", "one") })
		for len(Must(second.Assets(t.Context(), page))) == 0 {
			time.Sleep(10 * time.Millisecond)
		}
		if isListed {
			Equal(t, "the second run uploads", put(t, second, page, "ctl", "one"), false)
		} else {
			open := func() (io.ReadCloser, error) { return io.NopCloser(strings.NewReader("one")), nil }
			Must(second.Put(t.Context(), page, nil, record.File{PageName: "ctl", SHA256: Sum("one"), Size: 3}, open))
		}
		uploads.Wait()
		Equal(t, "deletions", len(g.Proxy.Requests("^DELETE")), 0)
	}
}

func TestAnOldUploadIsNotWaitedFor(t *testing.T) {
	g := NewGitHub(t)
	c := onGitHub(t, g, "v1.0.0", WriteToken)
	c.options.Policy.Stall = 3 * time.Second
	page := Must(c.Open(t.Context(), "notes"))
	old := &GitHubAsset{ID: 99, Name: "ctl", State: "starter", Created: time.Now().Add(-time.Hour)}
	g.With(func(s *GitHubState) { s.Releases[0].Assets = []*GitHubAsset{old} })
	put(t, c, page, "ctl", "one")
	Equal(t, "listings", len(g.Proxy.Requests(`^GET .*/assets\?`)), 1)
}

func TestOnlyATwinsSignatureStays(t *testing.T) {
	g := NewGitHub(t)
	start := func() *Client {
		c := onGitHub(t, g, "v1.0.0", WriteToken)
		Check(t, c.NoteLeftovers(t.Context()))
		return c
	}
	first, twin, forced, late := start(), start(), start(), start()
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
	Must(first.Publish(t.Context(), page))
	Equal(t, "on a public page, where the caller decides", sign(late, "two", "late"), "late")
}

func TestTheWaitForAnUploadGrowsWithItsSizeUpToALimit(t *testing.T) {
	Equal(t, "for 1 MiB", uploadPatience(1<<20, 30*time.Second), 14*time.Second)
	Equal(t, "for 1 GiB", uploadPatience(1<<30, 30*time.Second), 5*time.Minute)
}
