package parallel_test

import (
	"errors"
	"fmt"
	"maps"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/viaduct-build/viaduct/internal/sys/parallel"
	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

func TestMemoComputesEachKeyOnce(t *testing.T) {
	var memo parallel.Memo[int, int]
	var calls atomic.Int32
	var callers sync.WaitGroup
	got := make([]int, 20)
	for i := range got {
		callers.Go(func() {
			got[i] = Must(memo.Get(i%2, func() (int, error) {
				calls.Add(1)
				return i % 2, nil
			}))
		})
	}
	callers.Wait()
	Equal(t, "computations", calls.Load(), 2)
	for i, value := range got {
		Equal(t, "value", value, i%2)
	}
}

func TestMemoKeepsAnErrorAndHidesItsKey(t *testing.T) {
	var memo parallel.Memo[string, int]
	failure := errors.New("failed")
	succeed := func() (int, error) { return 1, nil }
	_, _ = memo.Get("bad", func() (int, error) { return 0, failure })
	_, err := memo.Get("bad", succeed)
	Equal(t, "the second call's error", err, failure)

	Must(memo.Get("good", succeed))
	for key, want := range map[string]bool{"good": true, "bad": false, "unknown": false} {
		_, ok := memo.Peek(key)
		Equal(t, "Peek finds "+key, ok, want)
	}
	Equal(t, "all", fmt.Sprint(maps.Collect(memo.All())), "map[good:1]")
}

func TestAComputationMayAskForAnotherKey(t *testing.T) {
	var memo parallel.Memo[string, int]
	inner := func() (int, error) { return 7, nil }
	outer := func() (int, error) { return memo.Get("inner", inner) }
	Equal(t, "value", Must(memo.Get("outer", outer)), 7)
}
