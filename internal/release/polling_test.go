package release

import (
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/viaduct-build/viaduct/internal/sys/exitcode"
	"github.com/viaduct-build/viaduct/internal/sys/progress"
	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

func TestPoll(t *testing.T) {
	const second = time.Second
	for _, c := range []struct {
		polling Polling
		readyAt time.Duration
		want    string
	}{
		{Polling{Interval: second}, 0, "[0s] <nil>"},
		{Polling{Interval: second}, second, "[0s] gave up after 0s: more"},
		{Polling{Timeout: 6 * second, Interval: 2 * second}, time.Hour, "[0s 2s 5s 6s] gave up after 6s: more"},
		{Polling{Timeout: time.Hour, Interval: 20 * second}, time.Minute, "[0s 20s 50s 1m20s] <nil>"},
		{Polling{Timeout: time.Hour, Interval: time.Minute}, 2 * time.Minute, "[0s 1m0s 2m0s] <nil>"},
	} {
		synctest.Test(t, func(t *testing.T) {
			start := time.Now()
			var looks []time.Duration
			var said strings.Builder
			err := c.polling.poll(t.Context(), progress.New(&said, progress.Options{}), func() (string, error) {
				looks = append(looks, time.Since(start))
				if time.Since(start) < c.readyAt {
					return "more", nil
				}
				return "", nil
			})
			Equal(t, "looks", fmt.Sprint(looks, err), c.want)
			Equal(t, "times that it says what for", strings.Count(said.String(), "waiting: more"), min(len(looks)-1, 1))
			Equal(t, "giving up is an answer", exitcode.IsRefusal(err), err != nil)
		})
	}
}
