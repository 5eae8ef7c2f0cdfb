package parallel_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/viaduct-build/viaduct/internal/sys/network"
	"github.com/viaduct-build/viaduct/internal/sys/parallel"
	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

func TestMapKeepsTheOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		doubled, err := parallel.Map(t.Context(), []int{3, 1, 2}, func(_ context.Context, n int) (int, error) {
			time.Sleep(time.Duration(n))
			return 2 * n, nil
		})
		Check(t, err)
		Equal(t, "results", fmt.Sprint(doubled), "[6 2 4]")
	})
}

func TestEachStartsNothingAfterAnError(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var started atomic.Int32
		failure := errors.New("no")
		err := parallel.Each(t.Context(), make([]int, 1000), func(context.Context, int) error {
			started.Add(1)
			time.Sleep(time.Second)
			return failure
		})
		Equal(t, "error", err, failure)
		Equal(t, "items started", started.Load(), network.Connections)
	})
}

func TestDistinct(t *testing.T) {
	failures := []error{nil}
	for n := range 40 {
		failures = append(failures, errors.New(fmt.Sprint(n/2)))
	}
	Equal(t, "kept", strings.ReplaceAll(parallel.Distinct(failures).Error(), "\n", ""), "0123456789")
	Equal(t, "none", parallel.Distinct([]error{nil}), nil)
}
