package gocache

import (
	"context"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

func TestLatencyIsNoSlowLink(t *testing.T) {
	for _, c := range []struct {
		what  string
		every time.Duration
		moves int64
		lasts bool
	}{
		{what: "a store that takes long to answer", every: 20 * time.Second, moves: minProgress, lasts: true},
		{what: "a fast link", every: time.Second, moves: minProgress / 2, lasts: true},
		{what: "a slow link", every: time.Second, moves: minProgress / 10},
		{what: "a store that has stopped", every: time.Minute, moves: minProgress},
	} {
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			var moved atomic.Int64
			moving := (&Cache{options: Options{Patience: 3 * time.Second}}).whileMoving(ctx, &moved)
			for range 10 {
				time.Sleep(c.every + time.Millisecond)
				moved.Add(c.moves)
			}
			Equal(t, c.what+" is waited for", moving.Err() == nil, c.lasts)
		})
	}
}
