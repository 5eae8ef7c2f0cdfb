package exitcode_test

import (
	"errors"
	"fmt"
	"io"
	"testing"

	"github.com/viaduct-build/viaduct/internal/sys/exitcode"
	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

func TestARefusalSurvivesWrapping(t *testing.T) {
	refusal := exitcode.Refuse("%d gaps", 2)
	Equal(t, "message", refusal.Error(), "2 gaps")
	for err, want := range map[error]bool{
		refusal:                            true,
		fmt.Errorf("audit: %w", refusal):   true,
		errors.Join(io.EOF, refusal):       true,
		errors.New("audit: could not ask"): false,
		nil:                                false,
	} {
		Equal(t, fmt.Sprint(err), exitcode.IsRefusal(err), want)
	}
}
