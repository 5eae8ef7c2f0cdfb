package network

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/viaduct-build/viaduct/internal/sys/progress"
)

// The defaults outlast an outage of a minute.
const (
	DefaultRetryFor = 2 * time.Minute
	DefaultStall    = 30 * time.Second
)

// Policy sets the timeouts and retries of network operations.
type Policy struct {
	RetryFor time.Duration // counted from an operation's first failure
	Stall    time.Duration // how long a connection may make no progress; 0 for no limit
	Log      *progress.Log
}

// TransientError marks a failure after which another attempt may succeed.
type TransientError struct {
	Err    error
	Status int           // the HTTP status, if there was a response
	After  time.Duration // the wait that the server asked for
}

func (e *TransientError) Error() string { return e.Err.Error() }
func (e *TransientError) Unwrap() error { return e.Err }

// Do runs op until it succeeds, fails for good or runs out of time. It retries
// whole operations, because half an upload cannot be sent again by itself.
func (p Policy) Do(ctx context.Context, what string, op func() error) error {
	pause := backoff.ExponentialBackOff{
		InitialInterval:     100 * time.Millisecond,
		RandomizationFactor: 0.5,
		Multiplier:          2,
		MaxInterval:         8 * time.Second,
	}
	var deadline time.Time
	for {
		err := op()
		var fault *TransientError
		switch {
		case err == nil:
			return nil
		case ctx.Err() != nil:
			return ctx.Err()
		case !errors.As(err, &fault):
			return redacted{error: err}
		case deadline.IsZero():
			deadline = time.Now().Add(p.RetryFor)
		}
		left := time.Until(deadline)
		cause := redacted{error: fault}.Error()
		// These errors do not wrap the transient error, because an enclosing Do would then retry again.
		if left <= 0 {
			return fmt.Errorf("%s\n  gave up after %s; --retry-for allows longer", cause, p.RetryFor)
		}
		if fault.After > left {
			asked := fault.After.Round(time.Second)
			return fmt.Errorf("%s\n  it asks for a wait of %s; --retry-for allows longer", cause, asked)
		}
		wait := min(max(fault.After, 0)+pause.NextBackOff(), left)
		p.Log.Info("%s: %s; retrying in %s", what, cause, wait.Round(10*time.Millisecond))
		if err := Sleep(ctx, wait); err != nil {
			return err
		}
	}
}

// Sleep waits for d, or until ctx ends.
func Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// redacted drops the query from URLs in a message: signed URLs carry credentials there.
type redacted struct{ error }

var query = regexp.MustCompile(`(https?://[^\s?"]+)\?[^\s"]*[^\s":]`)

func (e redacted) Error() string { return query.ReplaceAllString(e.error.Error(), "$1") }
func (e redacted) Unwrap() error { return e.error }
