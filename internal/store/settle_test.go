package store_test

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/viaduct-build/viaduct/internal/store"
	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

func TestLostRacesBackOff(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start, attempts := time.Now(), 0
		err := store.Settle(t.Context(), func() error {
			attempts++
			return store.ErrChanged
		})
		Contains(t, fmt.Sprint(err), "refused 60 conditional writes")
		Equal(t, "attempts", attempts, 60)
		Equal(t, "they are spread over most of a minute, or more", time.Since(start) > 50*time.Second, true)
	})
}
