package network

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/viaduct-build/viaduct/internal/sys/progress"
	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

var errDown = &TransientError{Err: errors.New("down")}

func TestDefaultOutlastsAMinute(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log strings.Builder
		p := Policy{RetryFor: DefaultRetryFor, Log: progress.New(&log, progress.Options{})}
		start := time.Now()
		attempts := 0
		Check(t, p.Do(t.Context(), "writing", func() error {
			attempts++
			if time.Since(start) <= time.Minute {
				return errDown
			}
			return nil
		}))
		Equal(t, "waits logged", strings.Count(log.String(), "writing: down; retrying in "), attempts-1)
		Equal(t, "few attempts", attempts < 30, true)
	})
}

func TestRetriesDoNotMultiply(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := Policy{RetryFor: time.Minute}
		start := time.Now()
		err := p.Do(t.Context(), "outer", func() error {
			return p.Do(t.Context(), "inner", func() error { return errDown })
		})
		Contains(t, fmt.Sprint(err), "gave up after 1m0s")
		Equal(t, "time taken", time.Since(start), time.Minute)
	})
}

func TestRetryAfter(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		inSeconds := func() string { return "40" }
		asDate := func() string { return time.Now().Add(41 * time.Second).UTC().Format(http.TimeFormat) }
		for _, value := range []func() string{inSeconds, asDate} {
			var attempts []time.Time
			err := Policy{RetryFor: time.Minute}.Do(t.Context(), "", func() error {
				attempts = append(attempts, time.Now())
				return &TransientError{Err: errDown, After: AskedWait(http.Header{"Retry-After": {value()}})}
			})
			Equal(t, "it waited", attempts[1].Sub(attempts[0]) >= 40*time.Second, true)
			Equal(t, "attempts", len(attempts), 2)
			Contains(t, err.Error(), "it asks for a wait of")
		}
	})
}

func TestSignedURLsStayOutOfErrors(t *testing.T) {
	refused := errors.New(`Put "https://example.com/a?sig=secret&b=1": refused`)
	err := Policy{}.Do(t.Context(), "", func() error { return refused })
	Equal(t, "message", err.Error(), `Put "https://example.com/a": refused`)
}

func TestStallInABody(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.WriteString(w, "half")
		w.(http.Flusher).Flush()
		<-r.Context().Done()
	}))
	defer server.Close()
	request := Must(http.NewRequestWithContext(t.Context(), http.MethodGet, server.URL, nil))
	resp, err := Policy{Stall: time.Second}.Transport().RoundTrip(request)
	Check(t, err)
	defer resp.Body.Close()
	_, err = io.ReadAll(resp.Body)
	Equal(t, "worth retrying", errors.As(err, new(*TransientError)), true)
}
