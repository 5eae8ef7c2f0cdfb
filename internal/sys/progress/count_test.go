package progress

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestCountSpeaksOnlyOfLongWork(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out strings.Builder
		oneDone := New(&out, Options{}).Count("reading", 5)
		for range 5 {
			time.Sleep(time.Second)
			oneDone()
		}
		if want := "reading: 2 of 5\nreading: 4 of 5\n"; out.String() != want {
			t.Errorf("got %q, want %q", out.String(), want)
		}
	})
}
